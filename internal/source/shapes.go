package source

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
)

const (
	stringType    = `{"type":["null","string"]}`
	integerType   = `{"type":["null","integer"]}`
	numberType    = `{"type":["null","number"]}`
	booleanType   = `{"type":["null","boolean"]}`
	dateType      = `{"type":["null","string"],"format":"date"}`
	timestampType = `{"type":["null","string"],"format":"date-time","airbyte_type":"timestamp_with_timezone"}`

	keyColumn       = "id"
	updatedAtColumn = "updated_at"
	logColumn       = "_ab_cdc_lsn"
	filesShape      = "files"
)

type column struct {
	name   string
	schema string
	value  value
}

// shape is a kind of row. Its first column is the primary key.
type shape struct {
	columns []column
	// arrange appends the places of the columns that a row holds, in their order
	// on the wire. If it is nil, every row holds them all.
	arrange func(places []int, r *row, columns int) []int
	// spaced puts a space after each comma and colon, as Python's json module does.
	spaced bool
}

var (
	key       = column{keyColumn, integerType, keyValue}
	updatedAt = column{updatedAtColumn, timestampType, updatedAtValue}
	status    = oneOf(`"delivered"`, `"shipped"`, `"paid"`, `"pending"`, `"cancelled"`, `"refunded"`)

	cdcColumns = []column{
		{logColumn, integerType, positionValue},
		{"_ab_cdc_updated_at", stringType, updatedAtValue},
		{"_ab_cdc_deleted_at", stringType, deletedAtValue},
	}
)

var shapes = map[string]func(payloadSize int) shape{
	"rows":     func(int) shape { return shape{columns: orderColumns(latin())} },
	"text":     func(size int) shape { return documents(cmp.Or(size, 10_300)) },
	"wide":     func(int) shape { return shape{columns: wideColumns(), arrange: aQuarter} },
	"tiny":     func(int) shape { return shape{columns: []column{key, {"value", integerType, integerBelow(1000)}}} },
	"nested":   func(int) shape { return shape{columns: []column{key, updatedAt, nestedColumn(12)}} },
	"unions":   func(int) shape { return shape{columns: unionColumns()} },
	"doubles":  func(int) shape { return shape{columns: doubleColumns()} },
	"escapes":  func(int) shape { return shape{columns: orderColumns(escaped())} },
	"unicode":  func(int) shape { return shape{columns: orderColumns(world())} },
	"shuffled": func(int) shape { return shape{columns: orderColumns(latin()), arrange: shuffled} },
	"spaced":   func(int) shape { return shape{columns: orderColumns(ascii()), spaced: true} },
	"invalid":  func(int) shape { return shape{columns: invalidColumns()} },
	"huge":     func(size int) shape { return documents(cmp.Or(size, 20_000_000)) },
	filesShape: func(int) shape {
		return shape{columns: []column{key, updatedAt, {"title", stringType, nameValue(latin())}}}
	},
}

// Shapes returns the names of the row shapes.
func Shapes() []string { return slices.Sorted(maps.Keys(shapes)) }

func orderColumns(words *vocabulary) []column {
	return []column{
		key,
		{"customer", stringType, nameValue(words)},
		{"email", stringType, emailValue(words)},
		{"status", stringType, status},
		{"quantity", integerType, integerBelow(50)},
		{"amount", numberType, amountValue},
		{"in_stock", booleanType, booleanValue},
		{"ordered_on", dateType, dateValue},
		updatedAt,
		{"note", stringType, sometimesNull(10, textValue(words, 30, 125))},
	}
}

func documents(size int) shape {
	return shape{columns: []column{key, updatedAt, {"body", stringType, textValue(latin(), size, size)}}}
}

func wideColumns() []column {
	kinds := []column{
		{"label", stringType, nameValue(latin())},
		{"count", integerType, integerBelow(100)},
		{"state", stringType, status},
		{"amount", numberType, amountValue},
		{"comment", stringType, textValue(latin(), 1, 1)},
		{"enabled", booleanType, booleanValue},
		{"reference", stringType, referenceValue},
		{"total", integerType, integerBelow(1_000_000)},
		{"due_on", dateType, dateValue},
		{"seen_at", timestampType, timestampValue},
	}
	columns := []column{key}
	for i := 1; i < 300; i++ {
		c := kinds[i%len(kinds)]
		c.name = fmt.Sprintf("field_%03d_%s", i, c.name)
		columns = append(columns, c)
	}
	return columns
}

// aQuarter keeps about a quarter of the columns: an eighth that every row
// holds, and a random eighth of the rest.
func aQuarter(places []int, r *row, columns int) []int {
	const always = 0x8042_0811_0208_4020
	places = append(places, 0)
	for first := 1; first < columns; first += 64 {
		a, b, c := r.random(), r.random(), r.random()
		for present := (always | a&b&c) >> max(0, first+64-columns); present != 0; present &= present - 1 {
			places = append(places, first+bits.TrailingZeros64(present))
		}
	}
	return places
}

func shuffled(places []int, r *row, columns int) []int {
	for i := range columns {
		places = append(places, i)
		other := r.below(i + 1)
		places[i], places[other] = places[other], places[i]
	}
	return places
}

func nestedColumn(depth int) column {
	members := []column{
		{"name", stringType, nameValue(latin())},
		{"scores", `{"type":"array","items":` + integerType + `}`, listValue(4, integerBelow(1000))},
	}
	if depth > 1 {
		members = append(members, nestedColumn(depth-1))
	}
	return objectColumn("child", members)
}

func objectColumn(name string, members []column) column {
	object := newLayout(shape{columns: members})
	return column{name, objectSchema(members), func(dst []byte, r *row) []byte {
		return object.appendObject(dst, r, object.all)
	}}
}

func objectSchema(columns []column) string {
	properties := make([]string, len(columns))
	for i, c := range columns {
		properties[i] = `"` + c.name + `":` + c.schema
	}
	return `{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`
}

func unionColumns() []column {
	name, count := nameValue(latin()), integerBelow(100_000)
	price := objectColumn("price", []column{{"amount", numberType, amountValue}, {"state", stringType, status}})
	columns := []column{key, updatedAt}
	for i := range 3 {
		columns = append(columns,
			column{fmt.Sprint("code_", i), `{"type":["null","string","integer"]}`, sometimesNull(10, anyOf(name, count))},
			column{fmt.Sprint("price_", i), `{"oneOf":[{"type":"number"},` + price.schema + `]}`, anyOf(amountValue, price.value)},
			column{fmt.Sprint("tags_", i), `{"anyOf":[{"type":"boolean"},{"type":"array","items":{"type":"string"}}]}`, anyOf(booleanValue, listValue(4, name))},
		)
	}
	return columns
}

func doubleColumns() []column {
	columns := []column{key, updatedAt}
	for i := range 12 {
		columns = append(columns, column{fmt.Sprint("score_", i), numberType, doubleValue})
	}
	return columns
}

// invalidColumns hold, but for the key, values that their types do not accept.
func invalidColumns() []column {
	columns := []column{key}
	for i, schema := range slices.Repeat([]string{integerType, numberType, booleanType, dateType, timestampType}, 2)[:9] {
		columns = append(columns, column{fmt.Sprint("wrong_", i), schema, emailValue(latin())})
	}
	return columns
}
