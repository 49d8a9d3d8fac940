package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/protocol"
)

const (
	writeSize = 128 << 10
	// pageOverhead covers the header of a page, and the framing of its levels and its codec.
	pageOverhead = 64
	// minPageBytes is the least that compresses well alone.
	minPageBytes = 16 << 10
	// maxHeldBytes bounds the values that are copied or compressed into memory at once.
	maxHeldBytes = 512 << 10
	// sampleSize is the number of values that show whether a column has a dictionary's worth or far more.
	sampleSize = 1024
	// pauseRuns follow a run with too many distinct values. Its page ends the chunk's dictionary anyway.
	pauseRuns = 7
	// maxFragmentDictionary bounds the distinct values that a block leaves for Assemble to compress.
	maxFragmentDictionary = 256 << 10
)

// countingWriter keeps its first error for Flush, as its bufio.Writer does.
type countingWriter struct {
	*bufio.Writer
	size int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.size += len(p)
	return w.Writer.Write(p)
}

func (w *countingWriter) add(parts ...[]byte) {
	for _, part := range parts {
		_, _ = w.Write(part)
	}
}

type blockEncoder struct {
	*fileFormat
	out        countingWriter
	pager      *pager
	columns    []column
	shredder   shredder
	levels     levelEncoder
	dictionary dictionary
	indexes    []int32
	scratch    []byte
	// pauses counts, for each column of the latest stream, the long runs that will not be searched for repeats.
	pauses []uint8

	index   []byte
	entries []int32 // places in index

	rewritten int64
}

var _ buffer.Rewriter = (*blockEncoder)(nil)

func (f *fileFormat) NewBlockEncoder() buffer.BlockEncoder {
	return &blockEncoder{fileFormat: f, pager: newPager(f.codec), out: countingWriter{Writer: bufio.NewWriterSize(nil, writeSize)}}
}

func (e *blockEncoder) EncodeBlock(w io.Writer, stream *protocol.Stream, cells []byte, _ int) error {
	e.out.Reset(w)
	e.out.size, e.index, e.entries, e.rewritten = 0, e.index[:0], e.entries[:0], 0
	e.columns = listColumns(e.columns, e.plans.Root(stream.Schema))
	if stream != e.shredder.stream {
		e.pauses = append(e.pauses[:0], make([]uint8, len(e.columns))...)
	}
	e.shredder.reset(stream, e.columns)
	for len(cells) > 0 {
		cells = e.shredder.next(cells)
		for column, rest := range e.shredder.runs {
			for !rest.isEmpty() {
				r := rest.cut(e.sectionLimit(column))
				if err := e.writeSection(column, &r); err != nil {
					return err
				}
			}
		}
	}
	clear(e.shredder.runs) // one may point into a huge row
	e.writeIndex()
	return e.out.Flush()
}

func (e *blockEncoder) writeIndex() {
	slices.SortStableFunc(e.entries, func(a, b int32) int {
		return cmp.Compare(entryColumn(e.index[a:]), entryColumn(e.index[b:]))
	})
	t, column, sections := trailer{indexSize: len(e.index)}, 0, 0
	for _, at := range e.entries {
		entry := e.index[at:][:e.index[at]]
		if entryColumn(entry) != column {
			column, sections = entryColumn(entry), 0
		}
		sections++
		t.mostSections = max(t.mostSections, sections)
		e.out.add(entry)
	}
	e.out.add(t.appendTo(e.scratch[:0]))
}

// Rewritten is the most that Assemble writes for the latest block: each fragment as a plain page that does not compress.
func (e *blockEncoder) Rewritten() int64 { return e.rewritten }

// sectionLimit is lower for a section that may become a fragment, which Assemble must hold.
func (e *blockEncoder) sectionLimit(column int) int {
	if e.pauses[column] > 0 {
		return e.pageBytes
	}
	return min(e.pageBytes, maxHeldBytes)
}

func (e *blockEncoder) writeSection(column int, r *run) error {
	if err := e.levels.encode(r); err != nil {
		return err
	}
	s := section{column: column, offset: e.out.size, entries: e.levels.entries, values: r.count, rawSize: len(r.values)}
	isLong := len(r.values) >= min(minPageBytes, e.pageBytes/2)
	values := r.values
	switch {
	case len(values) <= maxHeldBytes && r.isConstant():
		values, s.distinct = values[:r.storage.size(values)], 1
		e.writeFragment(&s, values)
	case e.triesDictionary(column, r, isLong) && e.findRepeats(column, r, isLong):
		values, s.distinct = e.dictionary.values, e.dictionary.count
		e.writeFragment(&s, values)
	case !isLong || r.storage == asBoolean:
		s.distinct = r.count
		e.writeFragment(&s, values)
	default:
		if err := e.writePage(&s, values); err != nil {
			return err
		}
	}
	s.size = e.out.size - s.offset
	e.entries = append(e.entries, int32(len(e.index)))
	e.index = appendEntry(e.index, &s, r.storage, values)
	return nil
}

func (e *blockEncoder) triesDictionary(column int, r *run, isLong bool) bool {
	if isLong && e.pauses[column] > 0 {
		e.pauses[column]--
		return false
	}
	return e.dictionaryBytes > 0 && column != rawIDColumn && r.storage != asBoolean && r.count > 0
}

// findRepeats fills the dictionary and the indexes if r is better stored by them.
// For a long run, that depends on whether its column chunk is likely to have a
// dictionary. A short one is a fragment anyway, and is only made smaller.
func (e *blockEncoder) findRepeats(column int, r *run, isLong bool) bool {
	maxCount := r.count / 4
	if isLong {
		maxCount = r.count
	}
	e.dictionary.reset(r.storage, maxCount, min(e.dictionaryBytes, maxFragmentDictionary))
	e.indexes = e.indexes[:0]
	values := r.values
	// A short sample must be further from the limit, because it tells less.
	for _, step := range [...]struct{ end, distinct int }{{min(sampleSize, r.count), maxDictionaryEntries}, {r.count, maxDictionaryEntries / 2}} {
		var fits bool
		e.indexes, values, fits = e.dictionary.index(e.indexes, values, step.end-len(e.indexes))
		if !fits || isLong && !e.dictionary.mayHold(e.indexes, step.distinct, e.dictionaryBytes) {
			if isLong {
				e.pauses[column] = pauseRuns
			}
			return false
		}
	}
	return true
}

func (e *blockEncoder) writeFragment(s *section, values []byte) {
	s.form, s.repetitionSize, s.definitionSize = fragmentForm, len(e.levels.repetition), len(e.levels.definition)
	width := s.indexWidth()
	indexes := slices.Grow(e.scratch[:0], width*s.values)[:width*s.values]
	switch width {
	case 1:
		for i, index := range e.indexes {
			indexes[i] = byte(index)
		}
	case 2:
		for i, index := range e.indexes {
			binary.LittleEndian.PutUint16(indexes[2*i:], uint16(index))
		}
	}
	e.out.add(e.levels.repetition, e.levels.definition, values, indexes)
	e.scratch = indexes
	e.rewritten += int64(pageOverhead + s.repetitionSize + s.definitionSize + s.rawSize + s.rawSize/128)
}

func (e *blockEncoder) writePage(s *section, values []byte) (err error) {
	e.scratch = e.levels.appendTo(e.scratch[:0])
	if len(values) > maxHeldBytes {
		s.form, s.rawSize = barePageForm, len(e.scratch)+len(values)
		return e.pager.compress(&e.out, e.scratch, values)
	}
	s.form = pageForm
	s.rawSize, err = e.pager.write(&e.out, dataPage(format.Plain, s.entries, s.values), e.scratch, values)
	return err
}
