// Package intake reads the input in chunks, turns their records into rows on
// every core, and delivers the results in arrival order.
package intake

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
)

// Input is stdin or one socket.
type Input struct {
	io.Reader
	// Name says in errors which input is meant, and is empty for stdin.
	Name string
}

// Route is what happens to the records of one stream.
type Route struct {
	// Partition is nil for a stream that has none.
	Partition func(dst []byte, r *record.Record) []byte
	// Digest asks for Event.Digest.
	Digest bool
}

// Options configure an Intake.
type Options struct {
	Catalog *protocol.Catalog
	Routes  []Route // by Stream.Index
	// Format may be nil; events then have no rows.
	Format         buffer.Format
	AttachmentPath func(stream *protocol.Stream, relative string) (string, error)
	Run            uuid.UUID
	Protobuf       bool
	Workers        int
	Chunk          ChunkSize
	// A message longer than HugeSize has the memory to itself, and one longer
	// than MaxSize is refused.
	HugeSize, MaxSize int
}

// Intake is the readers and the workers of a sync.
type Intake struct {
	options Options
	free    chan *Batch
	work    chan *Batch
	ordered chan *Batch
	// scanners has one for each worker, and a last one for Continue.
	scanners []*scanner

	submitting sync.Mutex // keeps raw ids in the order of delivery
	ids        idBlocks
	growing    sync.Mutex // lets one reader at a time hold several batches
	shed       chan chan struct{}
	reading    atomic.Int32

	stalled      atomic.Int64 // nanoseconds of finished stalls
	stalledSince atomic.Int64
}

// Start begins to read. Workers run under spawn and stop when ctx ends. A
// reader stops as soon as its pending read returns.
func Start(ctx context.Context, o Options, inputs []Input, spawn func(func() error)) *Intake {
	slots := Slots(o.Workers)
	in := &Intake{
		options: o, shed: make(chan chan struct{}),
		free: make(chan *Batch, slots), work: make(chan *Batch, slots), ordered: make(chan *Batch, slots+len(inputs)),
	}
	for range slots {
		in.free <- newBatch()
	}
	index := record.NewIndex(o.Catalog)
	for range o.Workers + 1 {
		in.scanners = append(in.scanners, newScanner(&in.options, index))
	}
	for _, s := range in.scanners[:o.Workers] {
		spawn(func() error { return in.scanAll(ctx, s) })
	}
	in.reading.Store(int32(len(inputs)))
	for _, input := range inputs {
		r := &reader{in: in, source: &source{Input: input}, chunk: int(o.Chunk), batch: newBatch()}
		go r.run(ctx)
	}
	return in
}

// Slots returns the number of batches that can be under way.
func Slots(workers int) int { return 2*workers + 2 }

func (in *Intake) scanAll(ctx context.Context, s *scanner) error {
	for {
		select {
		case b := <-in.work:
			s.scan(b)
			b.scanned <- struct{}{}
		case <-ctx.Done():
			return nil
		}
	}
}

// Batches delivers the input, and is closed at its end. The receiver calls
// Wait on each batch, then Continue until that returns false, then Release.
func (in *Intake) Batches() <-chan *Batch { return in.ordered }

// ShedRequests asks the receiver of Batches to give back the memory that it can
// spare, and then to close the channel that it received. No batch is under way.
func (in *Intake) ShedRequests() <-chan chan struct{} { return in.shed }

// Continue replaces the events of a batch with its next ones, if its rows were
// too many to hold at once.
func (in *Intake) Continue(b *Batch) bool {
	if len(b.rest) == 0 || b.err != nil {
		return false
	}
	in.scanners[len(in.scanners)-1].scan(b)
	return true
}

// Release lets the readers use a batch again.
func (in *Intake) Release(b *Batch) {
	b.Shrink()
	b.source.lines += b.lines
	for _, borrowed := range b.borrowed {
		in.free <- borrowed
	}
	b.borrowed = nil
	in.free <- b
}

// Stalled returns how long reading has waited for the destination.
func (in *Intake) Stalled() time.Duration {
	total := in.stalled.Load()
	if since := in.stalledSince.Load(); since != 0 {
		total += int64(time.Since(processStart)) - since
	}
	return time.Duration(total)
}

var processStart = time.Now()

// take waits for a free batch.
func (in *Intake) take(ctx context.Context) (*Batch, bool) {
	if since := int64(time.Since(processStart)); len(in.free) == 0 && in.stalledSince.CompareAndSwap(0, since) {
		defer func() {
			in.stalledSince.Store(0)
			in.stalled.Add(int64(time.Since(processStart)) - since)
		}()
	}
	select {
	case b := <-in.free:
		return b, true
	case <-ctx.Done():
		return nil, false
	}
}

func (in *Intake) submit(b *Batch) {
	in.submitting.Lock()
	defer in.submitting.Unlock()
	b.lines, b.Arrived = 0, time.Now()
	b.nextID = in.ids.take(in.options.Run, b.Arrived)
	in.ordered <- b
	in.work <- b
}

// Change is one kind of change to the values of one field.
type Change struct {
	Stream *protocol.Stream
	record.Noted
}

// Changes counts the changed values. The workers must have stopped.
func (in *Intake) Changes() map[Change]int64 {
	total := map[Change]int64{}
	for _, s := range in.scanners {
		for change, count := range s.changes {
			total[change] += count
		}
	}
	return total
}
