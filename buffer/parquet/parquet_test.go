package parquet_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	meta "github.com/xitongsys/parquet-go/parquet"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/buffer/internal/formattest"
	"github.com/spillway/spillway/buffer/parquet"
	"github.com/spillway/spillway/internal/spec/spectest"
	"github.com/spillway/spillway/internal/testenv/filereader"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record/recordtest"
)

const metaLeaves = 7

var oneText = recordtest.Stream(`{"properties":{"v":{"type":"string"}}}`)

func newFormat(config parquet.Config) buffer.Format { return formattest.Must(parquet.New(config)) }

func footer(t *testing.T, file []byte) *meta.FileMetaData {
	t.Helper()
	footer, err := filereader.ParquetFooter(file)
	if err != nil {
		t.Fatal(err)
	}
	return footer
}

// pages returns the headers of the last column's pages, and checks the sizes of its chunks.
func pages(t *testing.T, file []byte) (headers []*meta.PageHeader) {
	t.Helper()
	for _, group := range footer(t, file).RowGroups {
		chunk := group.Columns[len(group.Columns)-1].MetaData
		start := chunk.DataPageOffset
		if chunk.IsSetDictionaryPageOffset() {
			start = *chunk.DictionaryPageOffset
		}
		rest, rawSize := &thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(file[start:][:chunk.TotalCompressedSize])}, 0
		for rest.Len() > 0 {
			header, before := meta.NewPageHeader(), rest.Len()
			if err := header.Read(context.Background(), thrift.NewTCompactProtocolConf(rest, nil)); err != nil {
				t.Fatal(err)
			}
			headers, rawSize = append(headers, header), rawSize+before-rest.Len()+int(header.UncompressedPageSize)
			rest.Next(int(header.CompressedPageSize))
		}
		if int64(rawSize) != chunk.TotalUncompressedSize {
			t.Errorf("the pages have %d bytes, and the footer says %d", rawSize, chunk.TotalUncompressedSize)
		}
	}
	return headers
}

// layout names the kinds of page in their order, without repeats.
func layout(headers []*meta.PageHeader) string {
	var kinds []string
	for _, header := range headers {
		if header.DataPageHeader != nil {
			kinds = append(kinds, header.DataPageHeader.Encoding.String())
		} else {
			kinds = append(kinds, header.Type.String())
		}
	}
	return strings.Join(slices.Compact(kinds), " ")
}

func texts(count int, text func(i int) string) []string {
	data := make([]string, count)
	for i := range data {
		data[i] = `{"v":"` + text(i) + `"}`
	}
	return data
}

func noise(random *rand.Rand, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = 'a' + byte(random.IntN(26))
	}
	return string(text)
}

func TestSchema(t *testing.T) {
	stream := recordtest.Stream(formattest.EveryType)
	var listing strings.Builder
	for _, e := range footer(t, formattest.Write(t, newFormat(parquet.Config{}), stream, 1, `{}`)).Schema {
		listing.WriteString(e.Name)
		if e.IsSetRepetitionType() {
			fmt.Fprint(&listing, " ", e.RepetitionType)
		}
		if e.IsSetType() {
			fmt.Fprint(&listing, " ", e.Type)
		} else {
			fmt.Fprint(&listing, " group of ", e.GetNumChildren())
		}
		if e.IsSetConvertedType() && e.IsSetLogicalType() {
			fmt.Fprint(&listing, " ", e.ConvertedType)
		}
		listing.WriteByte('\n')
	}
	spectest.Golden(t, "testdata/schema.txt", listing.String())
}

func TestLZOIsRefused(t *testing.T) {
	_, err := parquet.New(parquet.Config{Codec: "LZO"})
	if err == nil || protocol.TypeOf(err) != protocol.ConfigFailure || !strings.Contains(err.Error(), "LZO") {
		t.Errorf("got %v", err)
	}
}

func TestDictionaries(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	among := func(count int) func(int) string {
		return func(int) string { return fmt.Sprintf("value %09d", random.IntN(count)) }
	}
	const indexed, plain = "DICTIONARY_PAGE RLE_DICTIONARY", "PLAIN"
	cases := []struct {
		name      string
		config    parquet.Config
		blockRows int
		text      func(int) string
		want      string
	}{
		{"one value", parquet.Config{}, 2000, among(1), indexed},
		{"few values", parquet.Config{}, 2000, among(5), indexed},
		{"more values than a block has rows", parquet.Config{}, 2000, among(6000), indexed},
		{"short blocks", parquet.Config{}, 20, among(500), indexed},
		{"no repeats", parquet.Config{}, 2000, among(1e9), plain},
		{"no repeats in short blocks", parquet.Config{}, 20, among(1e9), plain},
		{"turned off", parquet.Config{DictionaryEncoding: new(false)}, 2000, among(5), plain},
		{"outgrown", parquet.Config{DictionaryPageSizeKB: 1}, 2000, func(i int) string { return fmt.Sprint("value ", i/100) }, indexed + " " + plain},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			data := texts(20_000, c.text)
			file := formattest.Write(t, newFormat(c.config), oneText, c.blockRows, data...)
			formattest.CheckRoundTrip(t, file, data)
			headers := pages(t, file)
			if got := layout(headers); got != c.want {
				t.Errorf("got pages %s, want %s", got, c.want)
			}
			if limit := c.config.DictionaryPageSizeKB << 10; limit > 0 && int(headers[0].UncompressedPageSize) > limit {
				t.Errorf("the dictionary has %d bytes", headers[0].UncompressedPageSize)
			}
			if len(headers) > 10 {
				t.Errorf("the blocks were not joined: %d pages", len(headers))
			}
		})
	}
}

func TestValuesThatCycleGetADictionaryInAShortFile(t *testing.T) {
	for _, rows := range []int{600, 2400} {
		data := texts(rows, func(i int) string { return fmt.Sprintf("value %09d", i%(rows/4)) })
		file := formattest.Write(t, newFormat(parquet.Config{}), oneText, rows, data...)
		formattest.CheckRoundTrip(t, file, data)
		if got := layout(pages(t, file)); got != "DICTIONARY_PAGE RLE_DICTIONARY" {
			t.Errorf("%d rows have pages %s", rows, got)
		}
	}
}

func TestSizesOfPagesAndRowGroups(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	data := texts(3500, func(int) string { return noise(random, 1000) })
	for _, blockRows := range []int{1, 100} {
		file := formattest.Write(t, newFormat(parquet.Config{BlockSizeMB: 1, PageSizeKB: 8}), oneText, blockRows, data...)
		formattest.CheckRoundTrip(t, file, data)
		const levels = 32
		for _, header := range pages(t, file) {
			if header.UncompressedPageSize > 8<<10+levels {
				t.Fatalf("a page has %d bytes", header.UncompressedPageSize)
			}
		}
		groups := footer(t, file).RowGroups
		for _, group := range groups[:len(groups)-1] {
			if size := group.GetTotalCompressedSize(); size < 1<<19 || size > 5<<18 {
				t.Errorf("a row group has %d bytes", size)
			}
		}
		if len(groups) < 4 {
			t.Errorf("got %d row groups", len(groups))
		}
	}
}

func TestStatistics(t *testing.T) {
	number := func(bits uint64) string { return string(binary.LittleEndian.AppendUint64(nil, bits)) }
	long := strings.Repeat
	cases := []struct {
		schema          string
		values          []string
		least, greatest string
	}{
		{`"integer"`, []string{"3", "-2", "7", "0"}, number(math.MaxUint64 - 1), number(7)},
		{`"number"`, []string{"-1.5", "-7", "-0.0"}, number(math.Float64bits(-7)), number(0)},
		{`"number"`, []string{"0", "2"}, number(1 << 63), number(math.Float64bits(2))},
		{`"boolean"`, []string{"true", "true"}, "\x01", "\x01"},
		{`"boolean"`, []string{"true", "false"}, "\x00", "\x01"},
		{`"string","format":"date"`, []string{`"1970-01-03"`, `"1969-12-31"`}, "\xff\xff\xff\xff", "\x02\x00\x00\x00"},
		{`"string"`, []string{`"m"`, `""`, `"é"`, `"z"`}, "", "é"},
		{`"string"`, []string{`"` + long("b", 64) + `"`}, long("b", 64), long("b", 64)},
		{`"string"`, []string{`"` + long("b", 99) + `"`}, long("b", 64), long("b", 62) + "c"},
		{`"string"`, []string{`"x` + long("é", 99) + `"`}, "x" + long("é", 31), "x" + long("é", 30) + "ê"},
		{`"string"`, []string{`"a` + long("\U0010ffff", 99) + `"`}, "a" + long("\U0010ffff", 15), "b"},
	}
	for _, c := range cases {
		data := []string{`{}`, `{}`}
		for _, value := range c.values {
			data = append(data, `{"v":`+value+`}`)
		}
		for _, blockRows := range []int{1, len(data)} {
			stream := recordtest.Stream(`{"properties":{"v":{"type":` + c.schema + `}}}`)
			metadata := footer(t, formattest.Write(t, newFormat(parquet.Config{}), stream, blockRows, data...))
			got := metadata.RowGroups[0].Columns[metaLeaves].MetaData.Statistics
			if got.MinValue == nil || string(got.MinValue) != c.least || string(got.MaxValue) != c.greatest || got.GetNullCount() != 2 {
				t.Errorf("%.40s: got %q to %q with %d nulls", c.values, got.MinValue, got.MaxValue, got.GetNullCount())
			}
			if len(metadata.ColumnOrders) != metaLeaves+1 {
				t.Errorf("got %d column orders", len(metadata.ColumnOrders))
			}
		}
	}
}

func TestBlocksOfSeveralBatches(t *testing.T) {
	stream := recordtest.Stream(`{"properties":{"a":{"type":"integer"},"z":{"type":"string"},
		"list":{"type":"array","items":{"properties":{"n":{"type":"integer"},"s":{"type":"string"}}}}}}`)
	row := func(a, z, list string) string { return `{"a":` + a + `,"z":` + z + `,"list":` + list + `}` }
	short, empty := row("1", `"x"`, `[{"n":2,"s":null}]`), row("null", "null", "null")
	long := `"` + noise(rand.New(rand.NewPCG(1, 2)), 600<<10) + `"`
	cases := map[string][]string{
		"many rows":    slices.Repeat([]string{empty, short, empty}, 23_000),
		"a long array": {short, empty, row("3", `"y"`, "["+strings.Repeat(`{"n":1,"s":"t"},null,{"n":null,"s":null},`, 70_000)+"null]"), empty, short},
		"long values":  {empty, row("null", long, "[]"), empty, row("4", long, `[{"n":1,"s":`+long+`},null,{"n":2,"s":`+long+`}]`), short, row("5", long, "null")},
	}
	for name, data := range cases {
		t.Run(name, func(t *testing.T) {
			file := formattest.Write(t, newFormat(parquet.Config{Codec: "SNAPPY"}), stream, len(data), data...)
			formattest.CheckRoundTrip(t, file, data)
			pages(t, file)
		})
	}
}

func TestAssembleWritesNoMoreThanItsBlocksDeclare(t *testing.T) {
	// Each block is tiny, but together they outgrow the dictionary.
	format := newFormat(parquet.Config{DictionaryPageSizeKB: 1})
	encoder := format.NewBlockEncoder()
	var blocks []buffer.Block
	var declared int64
	for block := range 20 {
		data := texts(500, func(int) string { return fmt.Sprintf("%0200d", block) })
		blocks = append(blocks, formattest.Encode(t, encoder, oneText, formattest.Rows(t, format, oneText, data...), len(data)))
		declared += encoder.(buffer.Rewriter).Rewritten()
	}
	file := formattest.Assemble(t, format, oneText, blocks)
	if written := file.Size() - file.Included; written > declared || written < declared/2 {
		t.Errorf("wrote %d bytes and declared %d", written, declared)
	}
}
