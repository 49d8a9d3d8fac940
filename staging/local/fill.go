package local

import (
	"context"
	"errors"
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
)

const (
	// A file of directSize or more is written past the page cache. That spares a
	// copy and a long sync, and keeps it out of a container's memory.
	directSize = 64 << 10
	pieceSize  = 512 << 10
	// bufferCount leaves some for small files while the stagers write large ones.
	bufferCount = 6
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

func (s *Store) copyRange(ctx context.Context, file *os.File, body io.ReaderAt, offset, end int64) error {
	buffer := s.buffers.take()
	defer func() { s.buffers <- buffer }()
	for ; offset < end; offset += pieceSize {
		if err := ctx.Err(); err != nil {
			return err
		}
		piece := buffer[:min(pieceSize, end-offset)]
		if n, err := body.ReadAt(piece, offset); n < len(piece) {
			return protocol.TransientErrorf("cannot read the temporary file that is to be stored: %w", err)
		}
		if _, err := file.WriteAt(piece, offset); err != nil {
			return err
		}
	}
	return nil
}
