package spool

import (
	"io"
	"sort"
)

// Tape is a byte sequence on a Disk that grows at its end. Reads may run in
// parallel with each other, but not with a change.
type Tape struct {
	disk    *Disk
	extents []extent
	size    int64
}

// extent is a run of the disk's units. It ends at unit end of its tape.
type extent struct{ first, end uint32 }

// NewTape returns an empty tape, which costs nothing.
func (d *Disk) NewTape() Tape { return Tape{disk: d} }

// Size returns the number of bytes written.
func (t *Tape) Size() int64 { return t.size }

// Footprint returns the space that the tape holds.
func (t *Tape) Footprint() int64 { return int64(t.start(len(t.extents))) * t.disk.unit }

// Reader returns the bytes written so far.
func (t *Tape) Reader() *io.SectionReader { return io.NewSectionReader(t, 0, t.size) }

// start returns the unit of the tape at which extent i begins.
func (t *Tape) start(i int) uint32 {
	if i == 0 {
		return 0
	}
	return t.extents[i-1].end
}

func (t *Tape) unitsFor(size int64) uint32 { return uint32((size + t.disk.unit - 1) / t.disk.unit) }

// Write appends all of p or nothing.
func (t *Tape) Write(p []byte) (int, error) {
	if err := t.reserve(int64(len(p))); err != nil {
		return 0, err
	}
	if err := t.writeAt(p, t.size); err != nil {
		return 0, err
	}
	t.size += int64(len(p))
	return len(p), nil
}

func (t *Tape) writeAt(p []byte, offset int64) error {
	return t.transfer(p, offset, t.disk.file.WriteAt)
}

// reserve takes the space for size more bytes.
func (t *Tape) reserve(size int64) error {
	for need := t.unitsFor(t.size + size); t.start(len(t.extents)) < need; {
		last, end := len(t.extents)-1, t.start(len(t.extents))
		first, count, err := t.disk.allocate(need - end)
		if err != nil {
			return err
		}
		if last >= 0 && t.extents[last].first+end-t.start(last) == first {
			t.extents[last].end += count
		} else {
			t.extents = append(t.extents, extent{first, end + count})
		}
	}
	return nil
}

// ReadAt implements io.ReaderAt.
func (t *Tape) ReadAt(p []byte, offset int64) (int, error) {
	n := int(max(0, min(int64(len(p)), t.size-offset)))
	if err := t.transfer(p[:n], offset, t.disk.file.ReadAt); err != nil {
		return 0, err
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (t *Tape) transfer(p []byte, offset int64, move func([]byte, int64) (int, error)) error {
	unit := t.disk.unit
	i := sort.Search(len(t.extents), func(i int) bool { return int64(t.extents[i].end)*unit > offset })
	for ; len(p) > 0; i++ {
		n := min(int64(len(p)), int64(t.extents[i].end)*unit-offset)
		if _, err := move(p[:n], (int64(t.extents[i].first)-int64(t.start(i)))*unit+offset); err != nil {
			return explain(err)
		}
		p, offset = p[n:], offset+n
	}
	return nil
}

// Truncate keeps the first size bytes and frees the rest.
func (t *Tape) Truncate(size int64) {
	for last := len(t.extents) - 1; last >= 0 && t.extents[last].end > t.unitsFor(size); last-- {
		tail, start := &t.extents[last], t.start(last)
		keep := max(start, t.unitsFor(size))
		t.disk.free(tail.first+keep-start, tail.end-keep)
		if tail.end = keep; keep == start {
			t.extents = t.extents[:last]
		}
	}
	t.size = size
}

// Free empties the tape.
func (t *Tape) Free() {
	t.Truncate(0)
	t.extents = nil
}
