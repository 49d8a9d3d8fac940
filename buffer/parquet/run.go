package parquet

import "bytes"

// mark is an entry of a column: its row within the batch, and its levels.
type mark uint32

const (
	markSize      = 4
	nextRow  mark = 1 << 16
)

func makeMark(row int, repeats, defined uint8) mark {
	return mark(row)<<16 | mark(repeats)<<8 | mark(defined)
}

func (m mark) row() int       { return int(m >> 16) }
func (m mark) repeats() uint8 { return uint8(m >> 8) }
func (m mark) defined() uint8 { return uint8(m) }

// run is consecutive entries of a column. Each row from firstRow up to endRow
// that has no mark has one more entry, with both levels 0.
type run struct {
	column
	marks            []mark
	values           []byte
	count            int // of values
	firstRow, endRow int
}

// maxSectionMarks keeps the indexes of a section's values within two bytes.
const maxSectionMarks = 1<<16 - 1

// cut takes from r its first entries, with values of at most limit bytes unless
// there is just one. It cuts between rows if there are several.
func (r *run) cut(limit int) run {
	head := *r
	if len(r.values) <= limit && len(r.marks) <= maxSectionMarks {
		r.marks, r.firstRow = nil, r.endRow
		return head
	}
	type place struct{ marks, size, count int }
	var at, rowStart place
	for ; at.marks < len(r.marks); at.marks++ {
		m := r.marks[at.marks]
		if m.repeats() == 0 {
			rowStart = at
		}
		size, count := 0, 0
		if m.defined() == r.defined {
			size, count = r.storage.size(r.values[at.size:]), 1
		}
		if at.marks == maxSectionMarks || at.size+size > limit && at.marks > 0 {
			break
		}
		at.size, at.count = at.size+size, at.count+count
	}
	if at.marks < len(r.marks) && rowStart.marks > 0 {
		at = rowStart
	}
	head.marks, head.values, head.count = r.marks[:at.marks], r.values[:at.size], at.count
	if at.marks < len(r.marks) {
		head.endRow = r.marks[at.marks-1].row() + 1
	}
	r.marks, r.values, r.count, r.firstRow = r.marks[at.marks:], r.values[at.size:], r.count-at.count, head.endRow
	return head
}

// isConstant reports whether r has several values, all alike.
func (r *run) isConstant() bool {
	if r.count < 2 {
		return false
	}
	size := r.storage.size(r.values)
	return bytes.Equal(r.values[size:], r.values[:len(r.values)-size])
}

func (r *run) isEmpty() bool { return len(r.marks) == 0 && r.firstRow == r.endRow }
