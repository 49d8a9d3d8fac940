package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/spillway/spillway/protocol"
)

const (
	// A batch ends at the next row once it has batchBytes, and within a row rather than outgrow the arena.
	batchBytes = 7 << 18
	arenaBytes = 2 << 20
	batchRows  = 1 << 15

	// shortCopy is copied whole for any shorter value, which takes no call. Each column has that much spare room.
	shortCopy = 48
)

// shredder sorts cells by column, one batch at a time, in memory of a fixed size.
// Most blocks are one batch.
type shredder struct {
	stream *protocol.Stream
	runs   []run
	tally  []tally
	arena  []byte
	// rows counts the rows that the batch touches. If split, the last goes on in the next batch.
	rows  int
	split bool
}

// tally is first the room that a column needs, and then the place of its next mark and value.
type tally struct {
	column
	marks, bytes, nulls uint32
}

func (s *shredder) reset(stream *protocol.Stream, columns []column) {
	s.stream, s.split, s.runs, s.tally = stream, false, s.runs[:0], s.tally[:0]
	for _, c := range columns {
		s.runs, s.tally = append(s.runs, run{column: c}), append(s.tally, tally{column: c})
	}
}

// next fills runs with a batch from the start of cells, and returns the other cells.
func (s *shredder) next(cells []byte) []byte {
	continued := 0
	if s.split {
		continued = 1
	}
	for i := range s.runs {
		r := &s.runs[i]
		r.firstRow = 0
		if s.split && r.endRow == s.rows {
			r.firstRow = 1
		}
		s.tally[i] = tally{column: r.column}
	}

	length := s.measure(cells)
	if length == 0 {
		length = s.borrow(cells)
	} else {
		s.scatter(cells[:length], continued)
	}
	cells = cells[length:]
	s.rows = continued + s.runs[rawIDColumn].count
	s.split = len(cells) > 0 && tagOf(cells).column() != rawIDColumn

	wholeRows := s.rows
	if s.split {
		wholeRows--
	}
	for i := range s.runs {
		r := &s.runs[i]
		r.endRow = max(r.firstRow, wholeRows)
		if len(r.marks) > 0 {
			r.endRow = max(r.endRow, r.marks[len(r.marks)-1].row()+1)
		}
	}
	return cells
}

// measure tallies the cells of a batch and returns their length.
func (s *shredder) measure(cells []byte) int {
	length := s.tallyCells(cells)
	for _, id := range [...]int{syncIDColumn, generationColumn} {
		s.tally[id].marks = s.tally[rawIDColumn].marks
		s.tally[id].bytes = 8 * s.tally[id].marks
	}
	return length
}

// tallyCells stops where the batch is full, or at a value that is too long to copy.
// Like scatterShort, it gives each width a branch of its own: the processor then
// foresees where the next cell starts, and need not wait for this one.
func (s *shredder) tallyCells(cells []byte) int {
	const idBytes = 2 * (markSize + 8)
	tallies := s.tally
	// A cell takes as much of the arena as of cells. What else takes some shortens the room.
	at, room := 0, arenaBytes-tagSize-8
	for at < min(len(cells), room) {
		t := tag(uint32At(cells, at))
		c := &tallies[t.column()]
		switch t.width() {
		case 8:
			c.bytes, at = c.bytes+8, at+tagSize+8
		case 0:
			size := lengthSize + int(uint32At(cells, at+tagSize))
			if t == rawIDTag {
				if room-at < arenaBytes-batchBytes || c.marks == batchRows {
					return at
				}
				room -= idBytes
			}
			if size > maxHeldBytes || at+size > room {
				return at
			}
			c.bytes, at = c.bytes+uint32(size), at+tagSize+size
		case nullWidth:
			_, columns := readNullCell(cells[at:])
			if room -= columns*markSize - nullCellSize; at > room && at > 0 {
				return at
			}
			for i := range columns {
				tallies[t.column()+i].marks++
				tallies[t.column()+i].nulls++
			}
			at += nullCellSize
			continue
		default:
			c.bytes, at = c.bytes+uint32(t.width()), at+tagSize+t.width()
		}
		c.marks++
	}
	return at
}

// borrow makes a batch of one long value, which stays where it is.
func (s *shredder) borrow(cell []byte) int {
	s.divide()
	t, size := readCell(cell)
	r := &s.runs[t.column()]
	r.marks = []mark{makeMark(0, t.repeats(), r.defined)}
	r.values, r.count = cell[tagSize:][:size], 1
	return tagSize + size
}

// divide gives each run the room that was tallied for it.
func (s *shredder) divide() (marks []mark, values []byte) {
	var markCount, valueBytes uint32
	for _, c := range s.tally {
		markCount, valueBytes = markCount+c.marks, valueBytes+c.bytes+shortCopy
	}
	if need := int(markCount*markSize + valueBytes); len(s.arena) < need {
		s.arena = make([]byte, max(need, arenaBytes+arenaBytes/32))
	}
	marks, values = unsafecast.Slice[mark](s.arena[:markCount*markSize]), s.arena[markCount*markSize:]
	markCount, valueBytes = 0, 0
	for i := range s.tally {
		c, r := &s.tally[i], &s.runs[i]
		r.marks, r.values, r.count = marks[markCount:][:c.marks], values[valueBytes:][:c.bytes], int(c.marks-c.nulls)
		c.marks, markCount = markCount, markCount+c.marks
		c.bytes, valueBytes = valueBytes, valueBytes+c.bytes+shortCopy
	}
	return marks, values
}

func (s *shredder) scatter(cells []byte, continued int) {
	marks, values := s.divide()
	row := makeMark(continued-1, 0, 0)
	for at := 0; at < len(cells); {
		if at, row = scatterShort(cells, at, row, s.tally, marks, values); at == len(cells) {
			break
		}
		t, size := readCell(cells[at:])
		if t.width() == nullWidth {
			defined, columns := readNullCell(cells[at:])
			for i := range columns {
				c := &s.tally[t.column()+i]
				marks[c.marks] = row | makeMark(0, t.repeats(), defined)
				c.marks++
			}
		} else {
			if t == rawIDTag {
				row += nextRow
			}
			c := &s.tally[t.column()]
			marks[c.marks] = row | makeMark(0, t.repeats(), c.defined)
			copy(values[c.bytes:], cells[at+tagSize:][:size])
			c.marks, c.bytes = c.marks+1, c.bytes+uint32(size)
		}
		at += tagSize + size
	}
	s.repeat(syncIDColumn, s.stream.SyncID)
	s.repeat(generationColumn, s.stream.Generation)
}

// scatterShort scatters the short values from cells[at] on. It calls nothing, so its variables stay in registers.
func scatterShort(cells []byte, at int, row mark, tallies []tally, marks []mark, values []byte) (int, mark) {
	for at+tagSize+shortCopy <= len(cells) {
		cell := (*[tagSize + shortCopy]byte)(cells[at : at+tagSize+shortCopy : at+tagSize+shortCopy])
		t := tagOf(cell[:])
		c := &tallies[t.column()]
		place := int(c.bytes)
		to := (*[shortCopy]byte)(values[place : place+shortCopy : place+shortCopy])
		*(*[16]byte)(to[:]) = [16]byte(cell[tagSize:])
		switch t.width() {
		case 8:
			c.bytes, at = uint32(place+8), at+tagSize+8
		case 0:
			size := asText.size(cell[tagSize:])
			if size > shortCopy {
				return at, row
			}
			if t == rawIDTag {
				row += nextRow
			}
			*(*[16]byte)(to[16:]) = [16]byte(cell[tagSize+16:])
			*(*[16]byte)(to[32:]) = [16]byte(cell[tagSize+32:])
			c.bytes, at = uint32(place+size), at+tagSize+size
		case nullWidth:
			return at, row
		default:
			c.bytes, at = uint32(place+t.width()), at+tagSize+t.width()
		}
		marks[c.marks] = row | makeMark(0, t.repeats(), c.defined)
		c.marks++
	}
	return at, row
}

// repeat gives a column one value in every row that starts in the batch.
func (s *shredder) repeat(column int, value int64) {
	r := &s.runs[column]
	copy(r.marks, s.runs[rawIDColumn].marks)
	for i := range r.count {
		binary.LittleEndian.PutUint64(r.values[8*i:], uint64(value))
	}
}
