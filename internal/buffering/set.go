// Package buffering keeps the rows of any number of streams within one cap on
// memory and one on disk, and seals them into files.
package buffering

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/internal/spool"
)

// minCompaction is the least that is worth a block of its own.
const minCompaction = 16 << 10

// Options size a Set.
type Options struct {
	Format               buffer.Format
	Disk                 *spool.Disk
	Pool                 *spool.Pool
	Encoders, Assemblers int
	FileSize             int64
	// MaxBlocks bounds the memory that unsealed blocks take to keep track of.
	MaxBlocks int64
}

// Set is all the buffers of a sync. One goroutine owns it; only a Sealed file
// may be used by another.
type Set struct {
	format    buffer.Format
	disk      *spool.Disk
	pool      *spool.Pool
	blockSize int64
	fileSize  int64
	minWeight int64

	buffers []*Buffer
	grown   []*Buffer // those that may have a full block or a full file
	weight  int64

	encoders   []*encoder
	jobs       chan *job
	finished   chan *job
	running    int
	runningRaw int64

	assembling chan []byte  // a write buffer for each file that may be assembled at once
	reserved   atomic.Int64 // disk that assembling the finished blocks may take
	unreleased atomic.Int64
	pinned     int64
	released   chan struct{}
}

// NewSet starts the encoders with spawn. They stop when ctx ends.
func NewSet(ctx context.Context, o Options, spawn func(func() error)) *Set {
	s := &Set{
		format: o.Format, disk: o.Disk, pool: o.Pool, fileSize: o.FileSize,
		blockSize: min(int64(o.Format.Traits().BlockSize), max(o.FileSize/4, 1)),
		minWeight: o.Disk.Limit() / 2 / o.MaxBlocks,
		// One job waits for each encoder, so that none idles while the owner is busy.
		jobs: make(chan *job, 2*o.Encoders), finished: make(chan *job, 2*o.Encoders),
		assembling: make(chan []byte, o.Assemblers), released: make(chan struct{}, 1),
	}
	for range o.Assemblers {
		s.assembling <- nil
	}
	for range o.Encoders {
		e := &encoder{format: o.Format, reserved: &s.reserved}
		s.encoders = append(s.encoders, e)
		spawn(func() error { return e.run(ctx, s.jobs, s.finished) })
	}
	return s
}

// Advance starts encoding the full blocks, and returns the buffers that must
// now be sealed, because a file is full or the spool is half full. Once there
// are none, it waits until the spool has room for incoming more bytes.
func (s *Set) Advance(ctx context.Context, incoming int64) ([]*Buffer, error) {
	s.collect()
	var full []*Buffer
	for _, b := range s.grown {
		if b.loose.Size() >= s.blockSize {
			if err := s.cut(ctx, b); err != nil {
				return nil, err
			}
		}
	}
	s.grown = slices.DeleteFunc(s.grown, func(b *Buffer) bool {
		b.queued = b.sizes.finished > 0 && b.sizes.finished+b.estimate(b.sizes.pendingRaw) >= s.fileSize
		if b.queued {
			full = append(full, b)
		}
		return !b.queued
	})
	if len(full) == 0 && s.resident()+incoming > s.disk.Limit()/2 {
		var err error
		if full, err = s.relieve(ctx, incoming); err != nil {
			return nil, err
		}
	}
	if len(full) > 0 {
		return full, nil
	}
	return nil, s.awaitDisk(ctx, incoming)
}

// resident returns the share of the disk cap that unsealed rows take.
func (s *Set) resident() int64 { return s.weight + s.pool.Spilled() }

// weigh counts a block so that half the cap by weight is at most three quarters of it once assembled.
func (s *Set) weigh(b *block) int64 {
	return max(b.Footprint(), (b.Footprint()+b.rewritten)*2/3, s.minWeight)
}

// relieve first compresses spilled rows into blocks. If that frees too little,
// it returns the largest buffers: file size yields to the disk cap.
func (s *Set) relieve(ctx context.Context, incoming int64) ([]*Buffer, error) {
	for _, b := range s.buffers {
		if b.loose.Spilled() >= minCompaction {
			if err := s.cut(ctx, b); err != nil {
				return nil, err
			}
		}
	}
	if err := s.Settle(ctx); err != nil || s.resident()+incoming <= s.disk.Limit()*3/8 {
		return nil, err
	}
	share := func(b *Buffer) int64 { return b.sizes.weight + b.loose.Spilled() }
	largest := slices.SortedFunc(slices.Values(s.buffers), func(a, b *Buffer) int { return cmp.Compare(share(b), share(a)) })
	count := 0
	for excess := s.resident() + incoming - s.disk.Limit()/4; excess > 0 && count < len(largest) && share(largest[count]) > 0; count++ {
		excess -= share(largest[count])
	}
	return largest[:count], nil
}

// awaitDisk stalls while the spool is short of room that encoders or sealed
// files are about to free. The last eighth is kept for spills and footers.
func (s *Set) awaitDisk(ctx context.Context, need int64) error {
	for s.disk.Used()+s.reserved.Load()+s.runningRaw+need > s.disk.Limit()*7/8 && (s.running > 0 || s.unreleased.Load() > s.pinned) {
		select {
		case job := <-s.finished:
			s.account(job)
		case <-s.released:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Pin says how many sealed files will not be released before the owner moves
// on, so that it never waits for their space.
func (s *Set) Pin(files int) { s.pinned = int64(files) }

func (s *Set) dispatch(ctx context.Context, j *job) error {
	if err := s.awaitEncoders(ctx, cap(s.jobs)-1); err != nil {
		return err
	}
	s.running++
	s.runningRaw += j.rows.Size()
	s.jobs <- j
	return nil
}

// Settle waits until the encoders are idle.
func (s *Set) Settle(ctx context.Context) error { return s.awaitEncoders(ctx, 0) }

func (s *Set) awaitEncoders(ctx context.Context, running int) error {
	for s.running > running {
		select {
		case job := <-s.finished:
			s.account(job)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (s *Set) collect() {
	for len(s.finished) > 0 {
		s.account(<-s.finished)
	}
}

func (s *Set) account(j *job) {
	s.running--
	for _, block := range j.blocks {
		s.runningRaw -= block.raw
		block.finished = true
		if b := block.owner; b != nil {
			b.sizes.pendingRaw -= block.raw
			b.sizes.finishedRaw += block.raw
			b.sizes.finished += block.Size()
			b.sizes.weight += s.weigh(block)
			s.weight += s.weigh(block)
			s.noteGrown(b)
		}
	}
}

// Shed gives back all the memory that rows take, to make way for a huge record.
func (s *Set) Shed(ctx context.Context) error {
	if err := s.Settle(ctx); err != nil {
		return err
	}
	for _, e := range s.encoders {
		e.rows.Discard()
	}
	return s.pool.Shed()
}
