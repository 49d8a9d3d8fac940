package destinations

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/internal/budget"
	"github.com/spillway/spillway/internal/buffering"
	"github.com/spillway/spillway/internal/intake"
	"github.com/spillway/spillway/internal/sockets"
	"github.com/spillway/spillway/internal/spool"
	"github.com/spillway/spillway/protocol"
)

const (
	defaultFileSize     = 200 << 20
	defaultStagers      = 4
	defaultFlush        = 5 * time.Minute
	defaultSparingFlush = 30 * time.Minute
	// failedCleanup fits in the minute that the platform grants after a failure.
	failedCleanup = 45 * time.Second
)

// write runs one sync:
//
//	intake → loop → buffers → stagers → committer → stdout
//
// The loop sees all messages in order and decides what is sealed and committed.
// The committer sees the sealed files and the commits in that same order.
func (j *job) write(ctx context.Context) (err error) {
	writer, plan, err := j.destination.Open(ctx, j.sync)
	if err != nil {
		return err
	}
	l := &loop{job: j, writer: writer, plan: plan}
	defer func() {
		err = cmp.Or(err, l.close(ctx, err))
	}()
	if err := l.allocate(); err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(running)
	spawn := func(task func() error) { group.Go(guard(task)) }
	l.start(running, spawn)
	spawn(func() error {
		if err := l.run(running); err != nil {
			return err
		}
		stop()
		return nil
	})
	err = group.Wait()
	l.summarise()
	return err
}

// allocate divides the caps, and makes the spool.
func (l *loop) allocate() (err error) {
	needs := budget.Needs{
		Streams: len(l.sync.Catalog.Streams), Inputs: max(len(l.channel.Paths), 1),
		Memory: l.plan.Memory, Disk: l.plan.Disk,
	}
	if l.plan.Format != nil {
		needs.Traits = l.plan.Format.Traits()
	}
	l.ledger, _ = l.writer.(Ledger)
	l.streams, l.routes = make([]streamState, needs.Streams), make([]intake.Route, needs.Streams)
	for i, stream := range l.sync.Catalog.Streams {
		if stream.IncludeFiles && l.plan.AttachmentPath == nil {
			return protocol.ConfigErrorf("stream %s has include_files, but this destination stores no files; turn that off", stream.ID)
		}
		l.streams[i].Stream = stream
		l.routes[i].Digest = l.ledger != nil && len(l.channel.Paths) == 0 && canResume(stream)
		if l.plan.Partitioner != nil {
			l.routes[i].Partition = l.plan.Partitioner(stream)
			needs.Partitioned = needs.Partitioned || l.routes[i].Partition != nil
		}
	}
	var held int64
	if l.ownsProcess {
		held = l.heap.Trim()
	}
	if l.shares, err = l.caps.Divide(needs, held); err != nil {
		return err
	}
	if l.ownsProcess {
		debug.SetMemoryLimit(l.shares.Heap)
		debug.SetGCPercent(l.shares.GCPercent)
	}
	l.log.Debug(fmt.Sprintf("working with %d workers, %d MiB for buffered rows and %d MiB of spool",
		l.shares.Workers, l.shares.Pool>>20, l.shares.Spool>>20))
	if l.disk, err = spool.Open(os.TempDir(), l.shares.Spool); err != nil {
		return err
	}
	l.pool, err = spool.NewPool(l.disk, l.shares.Pool)
	return err
}

// start starts every goroutine but the loop's own.
func (l *loop) start(ctx context.Context, spawn func(func() error)) {
	l.flushEvery = defaultFlush
	if l.plan.Commits == CommitSparingly {
		l.flushEvery = defaultSparingFlush
	}
	l.flushEvery = cmp.Or(time.Duration(l.settings.Buffer.FlushSeconds)*time.Second, l.flushEvery)
	l.lastFlush = time.Now()
	l.echoes = newEchoLog(l.disk)
	l.progress = &progress{}
	l.committer = newCommitter(l)
	spawn(func() error { return l.committer.run(ctx) })

	if l.plan.Format != nil {
		fileSize := cmp.Or(int64(l.settings.Buffer.FileSizeMB)<<20, l.plan.FileSize, defaultFileSize)
		l.buffers = buffering.NewSet(ctx, buffering.Options{
			Format: l.plan.Format, Disk: l.disk, Pool: l.pool, Encoders: l.shares.Workers, Assemblers: l.shares.Assemblers,
			FileSize: min(fileSize, cmp.Or(l.plan.MaxFileSize, fileSize)), MaxBlocks: l.shares.MaxBlocks,
		}, spawn)
	}
	l.toStage = make(chan *pendingFile, maxPendingFiles)
	for range cmp.Or(l.plan.Stagers, defaultStagers) {
		spawn(func() error { return stageFiles(ctx, l.writer, l.toStage) })
	}

	inputs := []intake.Input{{Reader: l.stdin}}
	if len(l.channel.Paths) > 0 {
		inputs, l.gate = nil, sockets.NewGate(l.sync.Catalog, l.caps.MaxMessage())
		for _, path := range l.channel.Paths {
			inputs = append(inputs, intake.Input{Reader: sockets.Open(ctx, path), Name: path})
		}
	}
	l.intake = intake.Start(ctx, intake.Options{
		Catalog: l.sync.Catalog, Routes: l.routes, Format: l.plan.Format, AttachmentPath: l.plan.AttachmentPath,
		Run: l.sync.RunID, Protobuf: l.channel.Protobuf, Workers: l.shares.Workers, Chunk: l.shares.Chunk,
		HugeSize: l.caps.HugeMessage(), MaxSize: l.caps.MaxMessage(),
	}, inputs, spawn)
	spawn(func() error { return l.report(ctx) })
}

// close ends the Writer and frees everything, once all goroutines have stopped.
func (l *loop) close(ctx context.Context, failure error) error {
	cleanup, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	if failure != nil {
		defer time.AfterFunc(failedCleanup, cancel).Stop()
	}
	defer context.AfterFunc(ctx, func() { time.AfterFunc(interruptedCleanup, cancel) })()
	err := l.writer.Close(cleanup, l.committer.abandoned)
	if err != nil && failure != nil {
		l.log.Warn("the next run will finish cleaning up after this one: " + err.Error())
	}
	if l.buffers != nil {
		l.buffers.Close()
	}
	if l.pool != nil {
		l.pool.Close()
	}
	if l.disk != nil {
		_ = l.disk.Close() // nothing in it is needed any more
	}
	return err
}
