package buffering

import (
	"context"
	"io"
	"sort"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/internal/spool"
	"github.com/spillway/spillway/protocol"
)

// Sealed is a file that takes no more rows. Its blocks may still be under way.
type Sealed struct {
	// Number counts the files of its buffer from 0.
	Number int
	Rows   int64
	// Marked says whether the rows precede the mark or follow it.
	Marked bool
	// Estimate is about the size that the file will have.
	Estimate int64

	set     *Set
	stream  *protocol.Stream
	blocks  []*block
	content assembly
}

// Assemble waits for the blocks and returns the file's content, which is valid until Release.
func (f *Sealed) Assemble(ctx context.Context) (*io.SectionReader, error) {
	blocks := make([]buffer.Block, len(f.blocks))
	for i, block := range f.blocks {
		select {
		case <-block.done:
			blocks[i] = block
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	select {
	case f.content.unwritten = <-f.set.assembling:
		defer func() {
			f.set.assembling <- f.content.unwritten[:0]
			f.content.unwritten = nil
		}()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	f.content.own = f.set.disk.NewTape()
	if err := f.set.format.Assemble(&f.content, f.stream, blocks); err != nil {
		return nil, err
	}
	if err := f.content.flush(); err != nil {
		return nil, err
	}
	for _, block := range f.blocks {
		f.set.reserved.Add(-block.rewritten)
	}
	return io.NewSectionReader(&f.content, 0, f.content.Size()), nil
}

// Release frees the space of an assembled file.
func (f *Sealed) Release() {
	for _, block := range f.blocks {
		block.Free()
	}
	f.content.own.Free()
	f.blocks, f.content.pieces = nil, nil
	f.set.unreleased.Add(-1)
	select {
	case f.set.released <- struct{}{}:
	default:
	}
}

// writeSize is how much of a format's own bytes is gathered for one write.
const writeSize = 64 << 10

// assembly is a file as a list of pieces of tapes. It implements buffer.Assembly.
type assembly struct {
	pieces    []piece
	own       spool.Tape // headers, footers and the like
	unwritten []byte     // the end of own
}

// piece is the bytes of tape from offset on; it ends at byte end of the file.
type piece struct {
	tape        *spool.Tape
	offset, end int64
}

func (a *assembly) Size() int64 { return a.start(len(a.pieces)) }

func (a *assembly) start(i int) int64 {
	if i == 0 {
		return 0
	}
	return a.pieces[i-1].end
}

func (a *assembly) Write(p []byte) (int, error) {
	a.add(&a.own, a.own.Size()+int64(len(a.unwritten)), int64(len(p)))
	if len(a.unwritten)+len(p) > writeSize {
		if err := a.flush(); err != nil {
			return 0, err
		}
		if len(p) > writeSize {
			return a.own.Write(p)
		}
	}
	a.unwritten = append(a.unwritten, p...)
	return len(p), nil
}

func (a *assembly) flush() error {
	_, err := a.own.Write(a.unwritten)
	a.unwritten = a.unwritten[:0]
	return err
}

func (a *assembly) Include(b buffer.Block, offset, length int64) {
	a.add(&b.(*block).Tape, offset, length)
}

func (a *assembly) add(tape *spool.Tape, offset, length int64) {
	last := len(a.pieces) - 1
	if last >= 0 && a.pieces[last].tape == tape && a.pieces[last].offset+a.Size()-a.start(last) == offset {
		a.pieces[last].end += length
	} else if length > 0 {
		a.pieces = append(a.pieces, piece{tape, offset, a.Size() + length})
	}
}

func (a *assembly) ReadAt(p []byte, offset int64) (n int, err error) {
	i := sort.Search(len(a.pieces), func(i int) bool { return a.pieces[i].end > offset })
	for ; n < len(p) && err == nil; i++ {
		if i == len(a.pieces) {
			return n, io.EOF
		}
		piece, at := a.pieces[i], offset+int64(n)
		var read int
		read, err = piece.tape.ReadAt(p[n:min(int64(len(p)), piece.end-offset)], piece.offset+at-a.start(i))
		n += read
	}
	return n, err
}
