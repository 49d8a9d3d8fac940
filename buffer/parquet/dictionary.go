package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
)

const (
	maxDictionaryEntries = 1<<16 - 1
	maxSlots             = 1 << 17
)

var (
	textSeed   = maphash.MakeSeed()
	numberSeed = maphash.Bytes(textSeed, nil)
)

// dictionary numbers distinct values in the order that it meets them.
type dictionary struct {
	storage storage
	// values is the body of a dictionary page.
	values []byte
	// starts has the place of each text in values, and then their end.
	starts []uint32
	count  int
	// slots is a hash table of indexes plus one. It is at most half full, and a small one far less, to spare collisions.
	slots              []uint16
	maxCount, maxBytes int
	hits               []uint8
}

func (d *dictionary) reset(s storage, maxCount, maxBytes int) {
	maxCount = min(maxCount, maxDictionaryEntries)
	*d = dictionary{
		storage: s, maxCount: maxCount, maxBytes: maxBytes, hits: d.hits,
		values: slices.Grow(d.values[:0], maxBytes),
		starts: append(d.starts[:0], 0),
		slots:  append(d.slots[:0], make([]uint16, min(8<<bits.Len(uint(maxCount)), maxSlots))...),
	}
}

// index appends the indexes of the first count values, and returns the other values.
// It adds the ones that are new, and fails if one does not fit.
func (d *dictionary) index(dst []int32, values []byte, count int) (indexes []int32, rest []byte, ok bool) {
	dst = slices.Grow(dst, count)
	indexes = dst[:len(dst)+count]
	if d.storage == asText {
		rest, ok = d.indexTexts(indexes[len(dst):], values)
	} else {
		rest, ok = d.indexNumbers(indexes[len(dst):], values)
	}
	return indexes, rest, ok
}

func (d *dictionary) indexTexts(indexes []int32, values []byte) ([]byte, bool) {
	mask := uint64(len(d.slots) - 1)
	for i := range indexes {
		value := values[:asText.size(values)]
		slot := maphash.Bytes(textSeed, value) & mask
		for ; ; slot = (slot + 1) & mask {
			entry := int(d.slots[slot])
			if entry == 0 {
				if !d.add(slot, value) {
					return nil, false
				}
				d.starts = append(d.starts, uint32(len(d.values)))
				break
			}
			if string(d.values[d.starts[entry-1]:d.starts[entry]]) == string(value) {
				break
			}
		}
		indexes[i], values = int32(d.slots[slot])-1, values[len(value):]
	}
	return values, true
}

func (d *dictionary) indexNumbers(indexes []int32, values []byte) ([]byte, bool) {
	mask, width := uint64(len(d.slots)-1), int(widths[d.storage])
	for i := range indexes {
		number := load(values, width)
		high, low := bits.Mul64(number^numberSeed, 0x9e3779b97f4a7c15)
		slot := (high ^ low>>32) & mask
		for ; ; slot = (slot + 1) & mask {
			entry := int(d.slots[slot])
			if entry == 0 {
				if !d.add(slot, values[:width]) {
					return nil, false
				}
				break
			}
			if load(d.values[(entry-1)*width:], width) == number {
				break
			}
		}
		indexes[i], values = int32(d.slots[slot])-1, values[width:]
	}
	return values, true
}

func load(values []byte, width int) uint64 {
	if width == 4 {
		return uint64(binary.LittleEndian.Uint32(values))
	}
	return binary.LittleEndian.Uint64(values)
}

func (d *dictionary) add(slot uint64, value []byte) bool {
	if d.count == d.maxCount || len(d.values)+len(value) > d.maxBytes {
		return false
	}
	d.values = append(d.values, value...)
	d.count++
	d.slots[slot] = uint16(d.count)
	return true
}

// mayHold reports whether the values that a sample was drawn from are likely to be
// at most this many, and to have at most this size. It uses Chao's estimate of the
// values not yet seen, which comes from those that were seen once and twice.
func (d *dictionary) mayHold(sample []int32, count, size int) bool {
	d.hits = append(d.hits[:0], make([]uint8, d.count)...)
	for _, index := range sample {
		d.hits[index] = min(d.hits[index]+1, 3)
	}
	once, twice := bytes.Count(d.hits, []byte{1}), bytes.Count(d.hits, []byte{2})
	estimate := d.count + once*(once-1)/(2*twice+2)
	return estimate <= min(count, maxDictionaryEntries) && estimate*len(d.values) <= size*d.count
}
