package destinations

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/intake"
	"github.com/spillway/spillway/internal/sockets"
	"github.com/spillway/spillway/protocol"
)

const (
	// statisticsEvery is how often the platform gets its counts on sockets.
	statisticsEvery = 10 * time.Second
	// maxHeldSpans keeps a stream's spans from filling the pool, as they are not read before its commit.
	maxHeldSpans = 256 << 10
)

// checkpoint is what a ledger keeps of a STATE message.
type checkpoint struct {
	position position
	state    []byte
}

// replacedBy reuses c, which may be nil, since a checkpoint can follow every record.
func (c *checkpoint) replacedBy(next *intake.Checkpoint) *checkpoint {
	if c == nil {
		c = &checkpoint{}
	}
	c.position, c.state = positionOf(next.Position, next.Empty), append(c.state[:0], next.State...)
	return c
}

// size returns the memory that c takes. c may be nil.
func (c *checkpoint) size() int64 {
	if c == nil {
		return 0
	}
	return int64(len(c.state))
}

// addCheckpoint closes the spans that c covers, and queues its echo. The stream
// is nil if c is shared, or is for a stream that the catalog lacks.
func (l *loop) addCheckpoint(ctx context.Context, stream *protocol.Stream, c *intake.Checkpoint) error {
	if limit := l.caps.MaxCheckpoint(); len(c.State) > limit {
		return protocol.ConfigErrorf("a checkpoint is %d bytes, but may take only an eighth of the memory cap, %d MiB; "+
			"raise buffer.memory_mb", len(c.State), limit>>20)
	}
	l.checkpoints++
	scope, covered := scopeNone, []*streamState(nil)
	switch {
	case c.Shared:
		l.shared, l.sawShared = l.shared.replacedBy(c), true
		covered = slices.DeleteFunc(l.open, func(s *streamState) bool {
			s.isOpen = false
			return s.open.Count == 0
		})
		if l.open = l.open[:0]; len(covered) == 0 {
			covered = append(covered, &l.streams[0]) // so that the ledger has every position
		}
		scope = scopeShared
	case stream != nil:
		s := &l.streams[stream.Index]
		if err := l.keepOwn(s, c); err != nil {
			return err
		}
		scope, covered = int32(stream.Index), []*streamState{s}
	}
	var records int64
	for _, s := range covered {
		records += s.open.Count
		if err := l.closeSpan(ctx, s, positionOf(c.Position, c.Empty)); err != nil {
			return err
		}
	}
	if l.gate != nil {
		return l.echoes.add(scope, l.checkpoints, c.Echo, nil)
	}
	return l.echoes.addCounted(scope, l.checkpoints, c.Echo, records)
}

// keepOwn makes c the newest checkpoint of s. Each stream's stays in memory, so
// together they have the limit of one message.
func (l *loop) keepOwn(s *streamState, c *intake.Checkpoint) error {
	size, limit := int64(len(c.State)), int64(l.caps.MaxMessage())
	if l.ownBytes, s.ownSize = l.ownBytes-s.ownSize+size, size; l.ownBytes > limit {
		return protocol.ConfigErrorf("with that of stream %s, the streams' newest checkpoints take more than %d MiB, "+
			"a quarter of the memory cap; raise buffer.memory_mb, or split the catalog", s.ID, limit>>20)
	}
	s.own = s.own.replacedBy(c)
	return nil
}

// closeSpan ends the open rows of s at a position: it keeps them for the next
// commit or, if the ledger proves them committed, drops them.
func (l *loop) closeSpan(ctx context.Context, s *streamState, at position) (err error) {
	closed := span{number: l.checkpoints, position: at, rows: s.open.Count, digest: s.open.Digest}
	var known bool
	// Skipping a span after writing another would change which row of a key wins.
	if !s.wroteRows || s.Mode != protocol.Dedup && at != endOfInput {
		if known, err = s.replay.match(closed); err != nil {
			return err
		}
	}
	if known {
		err = l.dropOpenRows(ctx, s)
	} else {
		err = cmp.Or(l.recordSpan(ctx, s, closed), l.keepOpenRows(ctx, s))
	}
	s.open, s.unmarked, s.sealedOpen, s.through = aged{}, s.unmarked[:0], false, l.checkpoints
	if !s.isWaiting {
		s.isWaiting, l.waiting = true, append(l.waiting, s)
	}
	return err
}

func (l *loop) recordSpan(ctx context.Context, s *streamState, closed span) error {
	if l.ledger == nil || !l.claimed {
		return nil
	}
	var scratch [2 * spanSize]byte
	encoded := scratch[:0]
	if s.Mode == protocol.Dedup && closed.rows > 0 && !s.wroteRows && s.continues && (s.replay == nil || !s.replay.exhausted()) {
		encoded = span{number: closed.number - 1, position: diverged}.append(encoded)
	}
	encoded = closed.append(encoded)
	s.wroteRows = s.wroteRows || closed.rows > 0
	l.spanBytes += int64(len(encoded))
	if s.spans.Size()-s.spans.Spilled() >= maxHeldSpans {
		if err := l.pool.Spill(&s.spans); err != nil {
			return err
		}
	}
	return l.pool.Append(ctx, &s.spans, encoded)
}

func (l *loop) keepOpenRows(ctx context.Context, s *streamState) error {
	s.ready.add(&s.open.Tally, s.open.since)
	for _, b := range s.unmarked {
		if !b.HasMarked() {
			s.marked = append(s.marked, b)
		}
		if err := l.buffers.Mark(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

func (l *loop) dropOpenRows(ctx context.Context, s *streamState) error {
	s.replayed += s.open.Count
	l.progress.committed.Add(s.open.Count)
	for _, b := range s.unmarked {
		if err := l.buffers.DropUnmarked(ctx, b); err != nil {
			return err
		}
	}
	if !s.sealedOpen {
		return nil
	}
	return l.committer.queue(ctx, step{drop: &drop{stream: s.Stream, after: s.through}})
}

// passCheckpoints takes the checkpoints whose records have all come over the sockets.
func (l *loop) passCheckpoints(ctx context.Context, ended bool) error {
	if l.gate == nil {
		return nil
	}
	return l.gate.Pass(ended, func(c sockets.Passed) error { return l.addCheckpoint(ctx, c.Stream, &c.Checkpoint) })
}

func (l *loop) sendStatistics(now time.Time, final bool) error {
	if l.gate == nil || !final && now.Sub(l.lastStatistics) < statisticsEvery {
		return nil
	}
	l.lastStatistics = now
	for i := range l.streams {
		if s := &l.streams[i]; s.reported < s.read {
			s.reported = s.read
			if err := l.output.Statistics(s.SourceID, s.read, s.readBytes); err != nil {
				return err
			}
		}
	}
	return nil
}
