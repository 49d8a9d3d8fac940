package local

import (
	"context"
	"errors"
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/internal/parallel"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
)

const (
	// A file of directSize or more is written past the page cache. That spares a
	// copy and a long sync, and keeps it out of a container's memory.
	directSize   = 64 << 10
	pieceSize    = 512 << 10
	piecesAtOnce = 4
	bufferCount  = 6
	// Memory is what a Store's buffers take.
	Memory = bufferCount * pieceSize
)

// pageSize is what direct writes are aligned to, in memory and in the file.
var pageSize = os.Getpagesize()

// buffers lends the memory that all of a store's writes share. Each is made when first needed.
type buffers chan []byte

func newBuffers() buffers {
	b := make(buffers, bufferCount)
	for range bufferCount {
		b <- nil
	}
	return b
}

func (b buffers) take() []byte {
	if buffer := <-b; buffer != nil {
		return buffer
	}
	buffer := make([]byte, pieceSize+pageSize)
	return buffer[pageSize-int(uintptr(unsafe.Pointer(&buffer[0]))%uintptr(pageSize)):]
}

// fill gives an empty file its Meta and its content, and syncs it.
func (s *Store) fill(ctx context.Context, file *os.File, meta staging.Meta, body *io.SectionReader) error {
	if meta != (staging.Meta{}) {
		if err := unix.Fsetxattr(int(file.Fd()), metaAttribute, encodeMeta(meta), 0); err != nil {
			return os.NewSyscallError("fsetxattr", err)
		}
	}
	var direct int64
	if body.Size() >= directSize {
		direct = body.Size() - body.Size()%int64(pageSize)
		if direct > pieceSize {
			reserve(file, direct)
		}
		bypassCache(file, true)
		if err := s.copyRange(ctx, file, body, 0, direct); errors.Is(err, unix.EINVAL) {
			direct = 0 // the file system wants a coarser alignment
		} else if err != nil {
			return err
		}
		bypassCache(file, false)
	}
	if err := s.copyRange(ctx, file, body, direct, body.Size()); err != nil {
		return err
	}
	return file.Sync()
}

// copyRange keeps several pieces on their way, or the disk would idle whenever one waits for a core.
func (s *Store) copyRange(ctx context.Context, file *os.File, body io.ReaderAt, start, end int64) error {
	offsets := func(yield func(int64, error) bool) {
		for offset := start; offset < end && yield(offset, nil); offset += pieceSize {
		}
	}
	return parallel.Each(ctx, piecesAtOnce, offsets, func(_ context.Context, offset int64) error {
		buffer := s.buffers.take()
		defer func() { s.buffers <- buffer }()
		piece := buffer[:min(pieceSize, end-offset)]
		if n, err := body.ReadAt(piece, offset); n < len(piece) {
			return protocol.TransientErrorf("cannot read the temporary file that is to be stored: %w", err)
		}
		_, err := file.WriteAt(piece, offset)
		return err
	})
}
