package record

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/zeebo/xxh3"

	"github.com/spillway/spillway/protocol"
)

const reservedPrefix = "_airbyte_"

// plan finds the fields of one schema by key. It is compiled on first use.
type plan struct {
	fields []protocol.Field
	// salt spreads the plans over a Decoder's habits.
	salt uint32
	// roomy allows a hash table so sparse that lookups seldom collide.
	roomy bool

	compiled sync.Once
	slots    []int32 // a hash table of field indexes plus one
	longest  int     // the longest name, or reservedPrefix
	plain    bool    // every name is its own JSON spelling
	reserved bool    // some name has reservedPrefix

	sorted    sync.Once
	wireOrder []int32
}

// schemaless reads data whose stream is not known.
var schemaless = new(plan).ready()

func (p *plan) ready() *plan {
	p.compiled.Do(p.compile)
	return p
}

func (p *plan) compile() {
	slots := len(p.fields) * 3 / 2
	if p.roomy {
		slots = len(p.fields) * 8
	}
	p.slots = make([]int32, 1<<bits.Len(uint(slots)))
	p.longest, p.plain = len(reservedPrefix), true
	for i, field := range p.fields {
		name := borrowBytes(field.Name)
		p.slots[p.slot(name)] = int32(i + 1)
		p.longest = max(p.longest, len(name))
		end, _ := plainRun(name, 0)
		p.plain = p.plain && end == len(name)
		p.reserved = p.reserved || strings.HasPrefix(field.Name, reservedPrefix)
	}
}

// slot returns the slot that holds name, or the empty one that would.
func (p *plan) slot(name []byte) int {
	mask := len(p.slots) - 1
	i := int(hashName(name)) & mask
	for p.slots[i] != 0 && p.fields[p.slots[i]-1].Name != string(name) {
		i = (i + 1) & mask
	}
	return i
}

// Three words cover a name of up to maxWordsName bytes.
const (
	maxWordsName       = 24
	nameSeed, nameSalt = 0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f
)

// hashName has a twin in scanExpected.
func hashName(name []byte) uint64 {
	var first, middle, last uint64
	switch end := len(name) - 8; {
	case len(name) > maxWordsName:
		return xxh3.Hash(name)
	case end >= 0:
		first, middle, last = binary.LittleEndian.Uint64(name), binary.LittleEndian.Uint64(name[end/2:]), binary.LittleEndian.Uint64(name[end:])
	case len(name) > 0:
		first = shortWord(name)
		middle, last = first, first
	}
	high, low := bits.Mul64(first^bits.RotateLeft64(middle, 29)^nameSeed, last^nameSalt)
	return (high ^ low) * nameSeed >> 33
}

// field returns the index of the field called name, or -1.
func (p *plan) field(name []byte) int {
	if len(p.fields) == 0 {
		return -1
	}
	return int(p.slots[p.slot(name)]) - 1
}

// order lists the fields as protobuf records hold them: by UTF-16 code unit.
func (p *plan) order() []int32 {
	p.sorted.Do(func() {
		units := make([][]uint16, len(p.fields))
		p.wireOrder = make([]int32, len(p.fields))
		for i, field := range p.fields {
			p.wireOrder[i], units[i] = int32(i), utf16.Encode([]rune(field.Name))
		}
		slices.SortFunc(p.wireOrder, func(a, b int32) int { return slices.Compare(units[a], units[b]) })
	})
	return p.wireOrder
}
