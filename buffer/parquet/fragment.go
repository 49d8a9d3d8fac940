package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/spillway/spillway/buffer"
)

// piece is a section and the block that holds it.
type piece struct {
	section
	from *window
}

// window reads ahead in a block, whose short fragments lie in the order that they are wanted.
type window struct {
	block  buffer.Block
	offset int
	held   []byte
}

// read returns a section's bytes, in the window or else in the memory of spare.
func (w *window) read(s *section, spare *[]byte) ([]byte, error) {
	if s.size > cap(w.held)/4 {
		*spare = slices.Grow((*spare)[:0], s.size)[:s.size]
		return *spare, readAt(w.block, *spare, int64(s.offset))
	}
	if s.offset < w.offset || s.offset+s.size > w.offset+len(w.held) {
		w.offset, w.held = s.offset, w.held[:min(cap(w.held), int(w.block.Size())-s.offset)]
		if err := readAt(w.block, w.held, int64(w.offset)); err != nil {
			return nil, err
		}
	}
	return w.held[s.offset-w.offset:][:s.size], nil
}

// fragment is the content of a piece in fragmentForm.
type fragment struct {
	section
	spare                           []byte
	repetition, definition, encoded []byte
	indexes                         []byte
	starts                          []uint32
}

func (f *fragment) load(p *piece) error {
	stored, err := p.from.read(&p.section, &f.spare)
	if err != nil {
		return err
	}
	levelsEnd, valuesEnd := p.repetitionSize+p.definitionSize, p.size-p.indexWidth()*p.values
	f.section, f.repetition, f.definition = p.section, stored[:p.repetitionSize], stored[p.repetitionSize:levelsEnd]
	f.encoded, f.indexes = stored[levelsEnd:valuesEnd], stored[valuesEnd:]
	return nil
}

// indexAt returns the place of a value among the distinct ones of a fragment that has repeats.
func indexAt(indexes []byte, value, width int) int {
	switch width {
	case 1:
		return int(indexes[value])
	case 2:
		return int(binary.LittleEndian.Uint16(indexes[2*value:]))
	}
	return 0
}

// appendMapped appends for each value what mapping has for its distinct value.
func (f *fragment) appendMapped(dst, mapping []int32) []int32 {
	if f.distinct == f.values {
		return append(dst, mapping...)
	}
	dst = slices.Grow(dst, f.values)
	added, width, stored := dst[len(dst):][:f.values], f.indexWidth(), f.indexes
	for i := range added {
		added[i] = mapping[indexAt(stored, i, width)]
	}
	return dst[:len(dst)+f.values]
}

// appendValues appends every value in order.
func (f *fragment) appendValues(dst []byte, s storage) []byte {
	if f.distinct == f.values {
		return append(dst, f.encoded...)
	}
	f.starts = append(f.starts[:0], 0)
	for at := 0; at < len(f.encoded); {
		at += s.size(f.encoded[at:])
		f.starts = append(f.starts, uint32(at))
	}
	width := f.indexWidth()
	for i := range f.values {
		index := indexAt(f.indexes, i, width)
		dst = append(dst, f.encoded[f.starts[index]:f.starts[index+1]]...)
	}
	return dst
}
