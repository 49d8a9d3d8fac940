package record

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/spillway/spillway/protocol"
)

// WithoutAssembly runs scan with every member left to scanData's own loop.
func WithoutAssembly(scan func()) {
	defer func(was bool) { canScanExpected = was }(canScanExpected)
	canScanExpected = false
	scan()
}

// Describe spells all that was found in r, down to each value's traits.
func Describe(r *Record) string {
	var text strings.Builder
	for _, v := range r.Fields {
		fmt.Fprintf(&text, "%q %d %d, ", v.raw(), v.form, v.traits)
	}
	fmt.Fprintf(&text, "present %v, null %v, data %q %d, changes %s", r.Present, r.nulls, r.received, r.data.traits, r.Changes())
	return text.String()
}

// Were the assembly to decline them, or to hash them otherwise, only speed would show it.
func TestAssemblyTakesUsualMembers(t *testing.T) {
	if !canScanExpected {
		t.Skip("this processor has no such routine")
	}
	for length := 1; length <= maxWordsName; length++ {
		for _, value := range []string{`"text"`, "-12.5", "0", "true", "false", "null"} {
			for _, erratic := range []bool{false, true} {
				name := strings.Repeat("abcdefghijklmnop", 4)[:length] // allocated with room, so not at the end of a page
				r := Record{Present: make([]int32, 0, 1), nulls: make([]int32, 0, 1)}
				r.use((&plan{fields: []protocol.Field{{Name: name}}, roomy: true}).ready())
				b := fmt.Appendf(make([]byte, 0, 128), `"%s":%s}`, name, value)
				if end, _, _ := scanExpected(b, 0, -1, &r, &habits{erratic: erratic}); end != len(b)-1 {
					t.Errorf("%s was declined; erratic: %t", b, erratic)
				}
			}
		}
	}
}

func checkISOClock(t *testing.T, text []byte) bool {
	got, ok := isoClock(text)
	if want := anyClock(text); ok && got != want {
		t.Fatalf("%q: got %+v, want %+v", text, got, want)
	}
	return ok
}

func TestISOClockAgreesWithTheParser(t *testing.T) {
	for _, text := range []string{
		"2024-02-29", "1900-02-28", "2000-02-29T23:59:59", "0000-01-31 00:00:00Z", "2024-03-09T07:05:01.1+01:00",
		"9999-12-31T19:05:01.12345678-18:00", "2024-11-30T07:05:01.123456Z", "2024-03-09T07:05:01-00:30",
	} {
		if !checkISOClock(t, []byte(text)) {
			t.Errorf("%s was declined", text)
		}
		for at := range len(text) {
			checkISOClock(t, []byte(text[:at]))
			checkISOClock(t, []byte(text[:at]+text[at+1:]))
			for c := range 256 {
				other := string([]byte{byte(c)})
				checkISOClock(t, []byte(text[:at]+other+text[at+1:]))
				checkISOClock(t, []byte(text[:at]+other+text[at:]))
			}
		}
	}
}

func FuzzISOClock(f *testing.F) {
	f.Add([]byte("2024-03-09T07:05:01.123+01:00"))
	f.Fuzz(func(t *testing.T, text []byte) { checkISOClock(t, text) })
}

// checkShortValue reports whether takeShortValues took the value whose content is member.
func checkShortValue(t *testing.T, member, following []byte) bool {
	var got, want Record
	p := (&plan{fields: []protocol.Field{{Name: "a"}}}).ready()
	got.use(p)
	want.use(p)
	b := protowire.AppendBytes([]byte{byte(tagData)}, member)
	b = append(append(b, following...), make([]byte, len(shortValue{}))...)[:len(b)]
	end, count := got.takeShortValues(b, 0, 0)
	if count == 0 {
		return false
	}
	if err := want.setWireValue(0, b, len(b)-len(member)); err != nil || end != len(b) || Describe(&got) != Describe(&want) {
		t.Fatalf("%x: got %s\nwant %s, %v", b, Describe(&got), Describe(&want), err)
	}
	return true
}

func TestShortValuesAgreeWithTheDecoder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func(tag uint64) []byte {
		n := []uint64{0, 1, 1e9 - 1, 1e9, random.Uint64() >> random.IntN(64)}[random.IntN(5)]
		return protowire.AppendVarint([]byte{byte(tag)}, n)
	}
	text := func(tag uint64, content []byte) []byte { return protowire.AppendBytes([]byte{byte(tag)}, content) }
	taken := map[byte]bool{}
	for range 20_000 {
		members := [][]byte{
			number(tagInteger), number(tagDate), number(tagBoolean), number(tagNull),
			binary.LittleEndian.AppendUint64([]byte{byte(tagDouble)}, random.Uint64()|0x7f<<(49+random.IntN(8))),
			text(tagString, []byte(strings.Repeat([]string{"a", "é", `"`, "\xff"}[random.IntN(4)], random.IntN(130)))),
			text(tagTimestampTZ, number(1<<3)), text(tagTimestampTZ, append(number(1<<3), number(2<<3)...)),
		}
		member, following := members[random.IntN(len(members))], number(random.Uint64())
		taken[member[0]] = checkShortValue(t, member, following) || taken[member[0]]
		checkShortValue(t, member[:random.IntN(len(member))], following)
		member[random.IntN(len(member))] ^= 1 << random.IntN(8)
		checkShortValue(t, member, following)
	}
	for tag, ever := range taken {
		if !ever {
			t.Errorf("no value with tag %#x was taken", tag)
		}
	}
}

func FuzzShortValue(f *testing.F) {
	f.Add([]byte("R\x0b\x08\x80\x82\x90\xd9\x0c\x10\x80\xcc\x8f8"), []byte{1})
	f.Fuzz(func(t *testing.T, member, following []byte) { checkShortValue(t, member, following) })
}
