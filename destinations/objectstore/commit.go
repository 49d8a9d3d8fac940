package objectstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"

	"github.com/spillway/spillway/destinations"
	"github.com/spillway/spillway/destinations/objectstore/internal/hive"
	"github.com/spillway/spillway/destinations/objectstore/internal/ledger"
	"github.com/spillway/spillway/internal/parallel"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
)

// Commit implements destinations.Writer. It is always atomic.
func (w *writer) Commit(ctx context.Context, commit *destinations.Commit) (err error) {
	defer hive.HideValues(&err)
	if err = w.commit(ctx, commit); err != nil {
		ctx, cancel := ledger.Grace(ctx)
		defer cancel()
		_ = parallel.Each(ctx, w.Requests, filesOf(commit), w.abort) // or else the next run does
	}
	return err
}

func (w *writer) commit(ctx context.Context, commit *destinations.Commit) error {
	if err := w.advance(ctx, commit); err != nil {
		return err
	}
	var streams []*ledger.Stream
	for _, share := range commit.Streams {
		streams = append(streams, w.streams[share.Stream.Index])
	}
	intent := ledger.NewDraft(streams)
	defer intent.Close()
	copies, err := w.describe(ctx, commit, intent)
	if err != nil {
		return err
	}
	return w.ledger.Commit(ctx, commit.ID.Sequence, intent, func(ctx context.Context) error {
		return parallel.Each(ctx, w.Requests, copies.newest(filesOf(commit)), func(ctx context.Context, next version) error {
			if next.stale {
				return w.abort(ctx, next.File)
			}
			if err := w.reveal(ctx, next.File); err != nil || next.Receipt == nil {
				return err
			}
			return w.forgetUpload(ctx, next.File)
		})
	})
}

func filesOf(commit *destinations.Commit) iter.Seq2[*destinations.File, error] {
	return func(yield func(*destinations.File, error) bool) {
		for _, share := range commit.Streams {
			for file, err := range share.Files {
				if !yield(file, err) {
					return
				}
			}
		}
	}
}

// advance brings each stream's State to what it is after the commit.
func (w *writer) advance(ctx context.Context, commit *destinations.Commit) error {
	return parallel.Each(ctx, w.Requests, parallel.Items(commit.Streams), func(ctx context.Context, share *destinations.StreamCommit) error {
		stream := w.streams[share.Stream.Index]
		stream.Entry = share.Entry
		for file, err := range share.Files {
			if err != nil {
				return err
			}
			_, next, err := w.objectOf(ctx, file)
			if err != nil {
				return err
			}
			stream.Next = max(stream.Next, next)
		}
		return nil
	})
}

// describe adds the files and the spans to the intent.
func (w *writer) describe(ctx context.Context, commit *destinations.Commit, intent *ledger.Draft) (attachmentCounts, error) {
	copies := attachmentCounts{}
	for file, err := range filesOf(commit) {
		if err != nil {
			return nil, err
		}
		object, _, err := w.objectOf(ctx, file)
		if err != nil {
			return nil, err
		}
		stream := w.streams[file.Stream.Index]
		listed := ledger.File{Key: object.Key, Size: file.Size, Rows: file.Rows, Generation: object.Generation, Writer: object.Writer}
		if file.Attachment != "" {
			copies[attachmentID(file)]++
			intent.AddAttachment(stream, listed)
		} else {
			intent.AddFile(stream, listed)
		}
		if w.sync.Probe {
			w.probed = append(w.probed, object.Key)
		}
	}
	for _, share := range commit.Streams {
		if err := intent.AddSpans(w.streams[share.Stream.Index], commit.ID.Run, share.Spans); err != nil {
			return nil, err
		}
	}
	return copies, nil
}

// attachmentCounts says how often a commit has each attachment.
type attachmentCounts map[[16]byte]int32

func attachmentID(file *destinations.File) [16]byte {
	digest := sha256.Sum256(fmt.Append(nil, file.Stream.Index, " ", file.Attachment))
	return [16]byte(digest[:])
}

// version is a file of a commit. It is stale if a later one has the same key.
type version struct {
	*destinations.File
	stale bool
}

func (c attachmentCounts) newest(files iter.Seq2[*destinations.File, error]) iter.Seq2[version, error] {
	return func(yield func(version, error) bool) {
		for file, err := range files {
			next := version{File: file}
			if err == nil && file.Attachment != "" {
				id := attachmentID(file)
				c[id]--
				next.stale = c[id] > 0
			}
			if !yield(next, err) {
				return
			}
		}
	}
}

// reveal makes one file appear.
func (w *writer) reveal(ctx context.Context, file *destinations.File) error {
	object, _, err := w.objectOf(ctx, file)
	if err != nil {
		return err
	}
	var before staging.Meta
	if file.Attachment != "" {
		if before, err = w.olderCopy(ctx, file.Stream, &object); err != nil {
			return err
		}
	}
	if file.Receipt != nil {
		err = w.store.Complete(ctx, object, storeReceipt(file))
	} else {
		err = w.store.Put(ctx, object, file.Reader())
	}
	if !errors.Is(err, staging.ErrExists) && !errors.Is(err, staging.ErrNotFound) {
		return err
	}
	// The store may have met its own first try, whose reply was lost. A copy that was there before proves nothing.
	found, statErr := w.store.Stat(ctx, object.Key)
	switch {
	case statErr == nil && found == object.Meta && found != before:
		return nil
	case statErr != nil && !errors.Is(statErr, staging.ErrNotFound):
		return statErr
	case errors.Is(err, staging.ErrExists):
		return protocol.TransientErrorf("something else wrote a file of stream %s first; the next attempt takes another name: %w", file.Stream.ID, err)
	}
	return protocol.TransientErrorf("an upload of stream %s was removed before its commit; the next attempt sends it again: %w", file.Stream.ID, err)
}

// olderCopy lets an attachment replace an earlier copy of itself, and nothing else.
func (w *writer) olderCopy(ctx context.Context, stream *protocol.Stream, object *staging.Object) (staging.Meta, error) {
	older, err := w.store.Stat(ctx, object.Key)
	switch {
	case errors.Is(err, staging.ErrNotFound):
		return older, nil
	case err != nil:
		return older, err
	}
	byAirbyte := older.Owner == "" && older.Generation != "" && w.layout.Author(object.Key) == nil
	if object.Replace = older.Owner == object.Owner || byAirbyte; !object.Replace {
		return older, protocol.ConfigErrorf("an attached file of stream %s would replace %s, which is not an earlier copy of it; "+
			"move that object, or change the path pattern", stream.ID, object.Key)
	}
	return older, nil
}
