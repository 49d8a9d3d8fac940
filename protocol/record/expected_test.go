package record_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/protocol/record"
)

var orderlyKeys = []string{"id", "name", "n", strings.Repeat("k", 32), strings.Repeat("k", 33), "", "last"}

func orderlyIndex(tb testing.TB) *record.Index {
	schema := `"json_schema":{"properties":{"` + strings.Join(orderlyKeys, `":{},"`) + `":{}}}`
	stream := func(id string) string {
		return `{"destination_sync_mode":"append","stream":{` + id + "," + schema + "}}"
	}
	return record.NewIndex(readCatalog(tb, `{"streams":[`+stream(`"name":"a"`)+","+stream(`"name":"b"`)+","+
		stream(`"name":"a","namespace":"n"`)+`,{"destination_sync_mode":"append","stream":{"name":"c","json_schema":{}}}]}`))
}

// orderlyLine has mostly the expected keys and simple values, in one of a few envelopes.
func (g generator) orderlyLine(envelope int) string {
	var members []string
	space := g.pick("", "", " ")
	for _, key := range orderlyKeys {
		value := g.pick(`"`+strings.Repeat("x", g.IntN(70))+`"`, "null", "true", "false", g.value(1),
			g.pick("", "-")+g.pick("0", strings.Repeat("9", 1+g.IntN(34)))+g.pick("", "."+strings.Repeat("0", 1+g.IntN(34))))
		if g.IntN(40) == 0 {
			value = g.pick("01", "-00", "1.", "-", ".5", "1.2.3", "+1", "nul", "nulll", "tru", "talse", "frue", "fals", `"a`, "\"\t\"")
		}
		for range []int{1, 1, 1, 1, 1, 1, 0, 2}[g.IntN(8)] {
			members = append(members, `"`+key+`":`+space+value)
		}
	}
	if envelope%3 == 0 {
		g.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	}
	return fmt.Sprintf([]string{
		`{"type":"RECORD","record":{"stream":%s,"data":%s,"emitted_at":1}}`,
		`{"type": "RECORD", "record": {"stream": %s, "namespace": "n", "data": %s, "emitted_at": 2}, "x": 1}`,
		`{"type":"RECORD","record":{"stream":%s,"data":%s,"emitted_at":3,"namespace":"n"}}`,
		`{"type":"RECORD","record":{"stream":%s,"data":%s,"emitted_at":4},"type":"LOG"}`,
		`{"type":"RECORD","record":{"emitted_at":5,"stream":%s,"data":%s}}`,
		`{"type":"LOG","record":{"stream":%s,"data":%s,"emitted_at":6}}`,
		`{"type":"RECORD","record":{"stream":%s,"data":%s,"emitted_at":7,"stream":"b"}}`,
	}[envelope%7], g.pick(`"a"`, `"a"`, `"a"`, `"\u0061"`, `"b"`, `"c"`, `"d"`), "{"+strings.Join(members, ","+space)+"}")
}

func reading(d *record.Decoder, line []byte) string {
	message, _, err := d.DecodeLine(line)
	switch {
	case err != nil:
		return err.Error()
	case message.Record == nil:
		return fmt.Sprint("type ", message.Type)
	}
	return fmt.Sprint(message.Stream.ID, message.Record.EmittedAt, record.Describe(message.Record))
}

// checkShortcuts compares a decoder that has habits and may use assembly with one that has neither.
func checkShortcuts(t *testing.T, practised *record.Decoder, index *record.Index, line []byte) {
	var want string
	record.WithoutAssembly(func() { want = reading(record.NewDecoder(index), line) })
	if got := reading(practised, line); got != want {
		t.Fatalf("%q:\n got %s\nwant %s", line, got, want)
	}
}

// beforeGuardPage returns a page that is followed by one that faults.
func beforeGuardPage(t *testing.T) []byte {
	size := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		t.Cleanup(func() { _ = unix.Munmap(pages) })
		err = unix.Mprotect(pages[size:], unix.PROT_NONE)
	}
	if err != nil {
		t.Fatal(err)
	}
	return pages[:size:size]
}

func TestShortcutsChangeNoReading(t *testing.T) {
	g, index, page := newGenerator(21), orderlyIndex(t), beforeGuardPage(t)
	d := record.NewDecoder(index)
	for i := range 12_000 {
		whole := g.orderlyLine(i / 10)
		line := g.pick(whole, whole, g.damage(whole))
		// What lies beyond the line would complete one that was cut short.
		memory := line + (whole + whole)[min(len(line), len(whole)):][:g.IntN(80)]
		placed := page[len(page)-len(memory):]
		copy(placed, memory)
		checkShortcuts(t, d, index, placed[:len(line)])
	}
}

func TestNameAtTheEndOfAPageIsNotReadPast(t *testing.T) {
	catalog, page := readCatalog(t, testCatalog), beforeGuardPage(t)
	name := page[len(page)-len("id"):]
	catalog.Streams[0].Schema.Fields[0].Name = unsafe.String(&name[0], copy(name, "id"))
	d := record.NewDecoder(record.NewIndex(catalog))
	for range 2 {
		r := decode(t, d, userLine(`{"id":7,"name":"`+strings.Repeat("x", 80)+`"}`)).Record
		equal(t, "id", string(r.Fields[0].AppendText(nil)), "7")
	}
}

func FuzzShortcuts(f *testing.F) {
	g, index := newGenerator(22), orderlyIndex(f)
	for envelope := range 7 {
		f.Add(g.orderlyLine(envelope), g.orderlyLine(envelope))
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		d := record.NewDecoder(index)
		for _, line := range []string{first, second, first} {
			checkShortcuts(t, d, index, []byte(line + first)[:len(line)])
		}
	})
}
