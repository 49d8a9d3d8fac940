package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/spillway/spillway/buffer"
)

// The forms of a section.
const (
	// A fragment is repetition levels, definition levels, values and indexes,
	// not compressed. If it has no indexes, its values are all there in order.
	fragmentForm = iota
	// A page is finished.
	pageForm
	// A bare page lacks its header, because its size was unknown until it was written.
	barePageForm
)

// section is a run of one column, as a block stores it.
type section struct {
	column, form int
	offset, size int
	// entries counts values and nulls.
	entries, values int
	// rawSize is the size of a page before compression, or of all a fragment's values in order.
	rawSize int

	// These describe a fragment. It stores distinct values, or none twice if it has indexes.
	repetitionSize, definitionSize, distinct int
}

func (s *section) numbers() [10]*int {
	return [...]*int{&s.column, &s.form, &s.offset, &s.size, &s.entries, &s.values, &s.rawSize, &s.repetitionSize, &s.definitionSize, &s.distinct}
}

// indexWidth is the size of each of a fragment's indexes.
func (s *section) indexWidth() int {
	switch {
	case s.distinct == s.values || s.distinct == 1:
		return 0
	case s.distinct <= 1<<8:
		return 1
	}
	return 2
}

// A block ends with an index and a trailer. The index has an entry for each
// section, by column: a length of one byte, the numbers, and the bounds.
const (
	trailerSize  = 8
	maxEntrySize = 256
)

type trailer struct {
	indexSize int
	// mostSections is the highest number that any column has.
	mostSections int
}

func (t trailer) appendTo(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(t.indexSize))
	return binary.LittleEndian.AppendUint32(dst, uint32(t.mostSections))
}

func readTrailer(block buffer.Block) (trailer, error) {
	var encoded [trailerSize]byte
	err := readAt(block, encoded[:], block.Size()-trailerSize)
	return trailer{int(binary.LittleEndian.Uint32(encoded[:])), int(binary.LittleEndian.Uint32(encoded[4:]))}, err
}

func appendEntry(dst []byte, s *section, storage storage, values []byte) []byte {
	start := len(dst)
	dst = append(dst, 0)
	for _, number := range s.numbers() {
		dst = binary.AppendUvarint(dst, uint64(*number))
	}
	dst = appendBounds(dst, storage, values)
	dst[start] = byte(len(dst) - start)
	return dst
}

func entryColumn(entry []byte) int {
	column, _ := binary.Uvarint(entry[1:])
	return int(column)
}

// indexReader reads the index of a block a little at a time, since a row group can have thousands.
type indexReader struct{ entries *bufio.Reader }

func newIndexReader(block buffer.Block, bufferSize int) (indexReader, error) {
	t, err := readTrailer(block)
	index := io.NewSectionReader(block, block.Size()-trailerSize-int64(t.indexSize), int64(t.indexSize))
	return indexReader{bufio.NewReaderSize(index, max(min(bufferSize, t.indexSize), maxEntrySize))}, err
}

// next reads the next entry into s if it is of this column. Its bounds are valid until the next call.
func (r indexReader) next(column int, s *section) (bounds []byte, found bool, err error) {
	entry, err := r.entries.Peek(1)
	if errors.Is(err, io.EOF) {
		return nil, false, nil
	}
	if err == nil {
		entry, err = r.entries.Peek(int(entry[0]))
	}
	if err != nil || entryColumn(entry) != column {
		return nil, false, err
	}
	bounds = entry[1:]
	for _, number := range s.numbers() {
		value, size := binary.Uvarint(bounds)
		*number, bounds = int(value), bounds[size:]
	}
	_, err = r.entries.Discard(len(entry))
	return bounds, true, err
}

func readAt(block buffer.Block, dst []byte, offset int64) error {
	if n, err := block.ReadAt(dst, offset); n < len(dst) {
		return err
	}
	return nil
}
