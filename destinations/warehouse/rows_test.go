package warehouse

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/destinations"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
	"github.com/spillway/spillway/protocol/record/recordtest"
)

// uniformDialect gives every kind one type.
func uniformDialect(t Type) *Dialect {
	t.Reported = []string{"any"}
	d := &Dialect{Name: func(name string) string { return name }, Types: map[protocol.Kind][]*Type{}, RawID: &t, Meta: &t, Data: &t}
	for kind := range protocol.Union + 1 {
		d.Types[kind] = []*Type{&t}
	}
	return d
}

func newEncoder(tb testing.TB, d *Dialect, options Options, stream *protocol.Stream) buffer.RowEncoder {
	r := &run{dialect: d, options: options, sync: &destinations.Sync{}, catalogue: &catalogue{}}
	t, err := r.newTable(stream, nil)
	if r.tables = []*table{t}; err == nil {
		err = r.assignNames(nil)
	}
	if err != nil {
		tb.Fatal(err)
	}
	t.encoded = t.columns
	return r.newFormat().NewRowEncoder()
}

func outcomes(r *record.Record) (all []record.Outcome) {
	for _, noted := range r.Noted() {
		all = append(all, noted.Outcome)
	}
	return all
}

func TestCSVCells(t *testing.T) {
	const text, object, moment = `"type":"string"`, `"type":"object"`, `"type":"string","format":"date-time"`
	for _, c := range []struct {
		schema      string
		typ         Type
		value, want string
		outcome     record.Outcome
	}{
		{text, Type{Null: "NIL"}, `null`, `NIL`, record.Exact},
		{text, Type{}, `""`, `""`, record.Exact},
		{text, Type{}, `"x\\\"\n"`, "\"x\\\"\"\n\"", record.Exact},
		{text, Type{}, `{"a":1}`, `"{""a"":1}"`, record.Exact},
		{text, Type{NoNUL: true}, `"a\u0000b"`, `"ab"`, record.Truncated},
		{text, Type{MaxBytes: 6}, `"€\u20ac"`, `"€€"`, record.Exact},
		{text, Type{MaxBytes: 5, Null: "NIL"}, `"€€"`, `NIL`, record.TooLarge},
		{`"type":"integer"`, Type{}, `9223372036854775808`, ``, record.TooLarge},
		{`"type":"integer"`, Type{IntegerDigits: 38}, `9223372036854775808`, `9223372036854775808`, record.Exact},
		{`"type":"number"`, Type{IntegerDigits: 2, Scale: 1}, `1.25`, `1.3`, record.Truncated},
		{`"type":"number"`, Type{}, `20000000000.000000003`, `2e+10`, record.Truncated},
		{moment, Type{}, `"2030-05-06 07:08:09.123456789-03"`, `2030-05-06T07:08:09.123456-03:00`, record.Truncated},
		{moment, Type{Nanoseconds: true}, `"2030-05-06T07:08:09.123456789Z"`, `2030-05-06T07:08:09.123456789Z`, record.Exact},
		{moment, Type{}, `"2030-05-06T07:00:00+18:00"`, `2030-05-05T13:00:00Z`, record.Exact},
		{moment, Type{}, `"9999-12-31T23:00:00-03:00"`, ``, record.TooLarge},
		{moment, Type{}, `"soon"`, ``, record.Invalid},
		{`"type":"string","format":"time"`, Type{NoZulu: true}, `"07:08:09Z"`, `07:08:09+00:00`, record.Exact},
		{object, Type{}, `[1]`, ``, record.Invalid},
		{object, Type{MaxNestedBytes: 3}, `{"a":["\n\u0001\\"]}`, `"{""a"":[""\n\u0001\\""]}"`, record.Exact},
		{object, Type{MaxNestedBytes: 3}, `{"a":[{"four":1}]}`, ``, record.TooLarge},
		{object, Type{UniqueKeys: true}, `{"a":{"a":"a"},"b":{"a":2}}`, `"{""a"":{""a"":""a""},""b"":{""a"":2}}"`, record.Exact},
		{object, Type{UniqueKeys: true}, `{"a":{"b":1,"b":2},"c":[{"d":1,"d":2,"d":3}],"\u0061":2}`, `"{""c"":[{""d"":3}],""a"":2}"`, record.Truncated},
		{object, Type{FiniteNumbers: true}, `{"k":[1,-1e309]}`, ``, record.TooLarge},
		{object, Type{FiniteNumbers: true}, `{"1e999":1.797e308}`, `"{""1e999"":1.797e308}"`, record.Exact},
		{object, Type{BoundedNumbers: true}, `{"1e99999":1e-99999}`, ``, record.TooLarge},
		{`"type":["string","integer"]`, Type{}, `"a"`, `"""a"""`, record.Exact},
		{`"type":["string","integer"]`, Type{BareStrings: true}, `"a"`, `"a"`, record.Exact},
	} {
		stream := recordtest.Stream(`{"properties":{"v":{` + c.schema + `}}}`)
		r := recordtest.New(t, stream, `{"v":`+c.value+`}`)
		cell, _, _ := strings.Cut(string(newEncoder(t, uniformDialect(c.typ), Options{}, stream).AppendRow(nil, r)), ","+recordtest.RawID)
		if outcome := slices.Max(append(outcomes(r), record.Exact)); cell != c.want || outcome != c.outcome {
			t.Errorf("%s as %+v: got %s (outcome %d), want %s (%d)", c.value, c.typ, cell, outcome, c.want, c.outcome)
		}
	}
}

func TestLongestValuesLeaveAnOversizedRow(t *testing.T) {
	stream := recordtest.Stream(`{"properties":{"a":{"type":"string"},"b":{"type":"string"},"c":{"type":"string"},"d":{"type":"string"}}}`)
	d := uniformDialect(Type{Null: "NIL"})
	d.MaxRowBytes = metaAllowance + 40
	r := recordtest.New(t, stream, fmt.Sprintf(`{"a":" 1 ","b":"%030d","c":"%015d","d":"%040d"}`, 2, 3, 4))
	row, err := csv.NewReader(bytes.NewReader(newEncoder(t, d, Options{TrimSpace: true}, stream).AppendRow(nil, r))).Read()
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"1", "NIL", "000000000000003", "NIL", recordtest.RawID, "2023-11-14T22:13:20.123Z", "7"}
	if !slices.Equal(row[:7], want) || !json.Valid([]byte(row[7])) ||
		!slices.Equal(outcomes(r), []record.Outcome{record.Truncated, record.TooLarge, record.TooLarge}) {
		t.Errorf("got %q", row)
	}
}

const mixedSchema = `{"properties":{"id":{"type":"integer"},"s":{"type":"string"},"n":{"type":"number"},"b":{"type":"boolean"},` +
	`"d":{"type":"string","format":"date"},"t":{"type":"string","format":"date-time"},"o":{"type":"object"}}}`

func TestRowsAllocateNothing(t *testing.T) {
	stream := recordtest.Stream(mixedSchema)
	stream.Mode, stream.PrimaryKey = protocol.Dedup, [][]string{{"id"}}
	r := recordtest.New(t, stream, `{"id":1,"s":"a\"b","n":1.5,"b":true,"d":"2030-01-02","t":"2030-01-02T03:04:05Z","o":{"k":[1.5,"x"]}}`)
	for _, files := range []FileFormat{GzipCSV, PostgresTuples, DuckDBCells} {
		d := uniformDialect(Type{IntegerDigits: 29, Scale: 9, NoNUL: true, UniqueKeys: true, BoundedNumbers: true, MaxNestedBytes: 5})
		d.Files, d.MaxRowBytes = files, 1<<20
		encoder, row := newEncoder(t, d, Options{}, stream), make([]byte, 0, 1024)
		if allocations := testing.AllocsPerRun(10, func() { encoder.AppendRow(row, r) }); allocations > 0 {
			t.Errorf("format %d allocates %v times for each row", files, allocations)
		}
	}
}

func TestChangesAreNotedInTheCatalogsOrder(t *testing.T) {
	stream := recordtest.Stream(mixedSchema)
	for _, files := range []FileFormat{GzipCSV, PostgresTuples, DuckDBCells} {
		d, r := uniformDialect(Type{}), recordtest.New(t, stream, `{"d":"x","id":"x","b":"x"}`)
		d.Files = files
		newEncoder(t, d, Options{}, stream).AppendRow(nil, r)
		if got := each(r.Noted(), func(n record.Noted) string { return stream.Schema.Fields[n.Field].Name }); !slices.Equal(got, []string{"id", "b", "d"}) {
			t.Errorf("format %d notes %v", files, got)
		}
	}
}

func TestRoutingSplitsRowsByKey(t *testing.T) {
	stream := recordtest.Stream(`{"properties":{"id":{"type":"integer"},"s":{"type":"string"},"_ab_cdc_deleted_at":{"type":"string"}}}`)
	stream.Mode, stream.PrimaryKey = protocol.Dedup, [][]string{{"id"}}
	d := uniformDialect(Type{})
	d.Files = PostgresTuples
	encoder := newEncoder(t, d, Options{}, stream)
	var file, ascending, others []byte
	for _, c := range []struct {
		data    string
		ascends bool
	}{
		{`{"id":5}`, false}, {`{"id":6,"s":"` + strings.Repeat("long", 5000) + `"}`, true}, {`{"id":6}`, false}, {`{"id":"x"}`, false},
		{`{}`, false}, {`{"id":9,"_ab_cdc_deleted_at":"now"}`, false}, {`{"id":8}`, true}, {`{"id":7}`, false},
	} {
		row := encoder.AppendRow(nil, recordtest.New(t, stream, c.data))
		if file = append(file, row...); c.ascends {
			ascending = append(ascending, row[routeBytes:]...)
		} else {
			others = append(others, row[routeBytes:]...)
		}
	}
	for choice, want := range map[routing][]byte{{5, true}: ascending, {5, false}: others} {
		var got bytes.Buffer
		to := bufio.NewWriter(&got)
		if err := choice.copy(to, bufio.NewReader(bytes.NewReader(file))); err != nil || to.Flush() != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%+v: got %d bytes, want %d (%v)", choice, got.Len(), len(want), err)
		}
	}
}

// FuzzJSONInspection compares the inspector and the removal of NULs with encoding/json's tokens.
func FuzzJSONInspection(f *testing.F) {
	for _, seed := range []string{`"abcd"`, `{"a":1,"a":2}`, `[{"a":"\\"},{"a":"\\\"\u0000"}]`, `{"\\u0000":[1e5,-0.5,true]}`, `{"a":{"b":"€€"}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		if len(input) > 900 || !json.Valid([]byte(input)) {
			t.Skip()
		}
		text := recordtest.Value(t, input).AppendJSON(nil)
		texts, repeatsKey := jsonStrings(t, text)
		tooLong := slices.ContainsFunc(texts, func(s string) bool { return len(s) > 4 })
		var inspector jsonInspector
		if got := inspector.inspect(text, &Type{MaxNestedBytes: 4}); got.Kept() == tooLong {
			t.Errorf("%s: outcome %d for long strings", text, got)
		}
		unique, got := inspector.fit(slices.Clone(text), 0, &Type{UniqueKeys: true})
		if _, stillRepeats := jsonStrings(t, unique); stillRepeats || (got == record.Truncated) != repeatsKey || lastValues(t, unique) != lastValues(t, text) {
			t.Errorf("%s: %s and outcome %d for repeated keys", text, unique, got)
		}
		cleaned, _ := jsonStrings(t, withoutEscapedNUL(text, 0))
		if want := each(texts, func(s string) string { return strings.ReplaceAll(s, "\x00", "") }); !slices.Equal(cleaned, want) {
			t.Errorf("%s: got %q, want %q", input, cleaned, want)
		}
	})
}

// lastValues spells JSON as encoding/json reads it, which lets the last value of a key win.
func lastValues(t *testing.T, text []byte) string {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return fmt.Sprintf("%#v", value)
}

func jsonStrings(t *testing.T, text []byte) (texts []string, repeatsKey bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value func()
	value = func() {
		token, err := decoder.Token()
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		switch token := token.(type) {
		case string:
			texts = append(texts, token)
		case json.Delim:
			for keys := map[string]bool{}; decoder.More(); value() {
				if token == '{' {
					value()
					key := texts[len(texts)-1]
					repeatsKey, keys[key] = repeatsKey || keys[key], true
				}
			}
			_, _ = decoder.Token()
		}
	}
	value()
	return texts, repeatsKey
}
