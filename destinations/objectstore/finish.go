package objectstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spillway/spillway/destinations"
	"github.com/spillway/spillway/destinations/objectstore/internal/hive"
	"github.com/spillway/spillway/destinations/objectstore/internal/layout"
	"github.com/spillway/spillway/destinations/objectstore/internal/ledger"
	"github.com/spillway/spillway/internal/parallel"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
)

// listers is the number of listings that run at once. Each holds a page of keys.
const listers = 8

// Finish implements destinations.Writer.
func (w *writer) Finish(ctx context.Context, finish *destinations.Finish) (err error) {
	defer hive.HideValues(&err)
	var replacing []*ledger.Stream
	for _, share := range finish.Streams {
		if stream := w.streams[share.Stream.Index]; stream.Refreshing {
			stream.Refreshing = false
			replacing = append(replacing, stream)
		}
	}
	if len(replacing) > 0 && !w.sync.Probe {
		if err := w.replace(ctx, finish, replacing); err != nil {
			return w.ledger.Blame(ctx, err)
		}
	}
	for _, share := range finish.Streams {
		w.streams[share.Stream.Index].Entry = share.Entry
	}
	return w.ledger.Fold(ctx)
}

// replace decides on all the files to remove, and copies them if it must, before it removes any.
func (w *writer) replace(ctx context.Context, finish *destinations.Finish, streams []*ledger.Stream) error {
	var (
		mutex    sync.Mutex
		manifest = ledger.NewDraft(streams)
		found    bool
		copied   = map[*ledger.Stream]bool{}
	)
	defer manifest.Close()
	if err := w.eachReplaced(ctx, streams, func(ctx context.Context, stream *ledger.Stream, file ledger.File) error {
		// What failed attempts committed was never the stream's content.
		keep := finish.Unconfirmed && !slices.Contains(stream.Attempts, file.Writer)
		if keep {
			if err := w.setAside(ctx, stream, file); err != nil {
				return err
			}
		}
		mutex.Lock()
		defer mutex.Unlock()
		manifest.AddDiscard(stream, file)
		found, copied[stream] = true, copied[stream] || keep
		return nil
	}); err != nil || !found {
		return err
	}
	if err := w.store.Flush(ctx); err != nil {
		return err
	}
	if err := w.ledger.Publish(ctx, finish.ID.Sequence, manifest); err != nil {
		return err
	}
	return w.expireCopies(ctx, slices.DeleteFunc(streams, func(stream *ledger.Stream) bool { return !copied[stream] }))
}

// eachReplaced visits, in parallel, the objects that a successful sync of the streams removes.
func (s *session) eachReplaced(ctx context.Context, streams []*ledger.Stream,
	visit func(context.Context, *ledger.Stream, ledger.File) error,
) error {
	replacing := make([]bool, len(s.streams))
	for _, stream := range streams {
		replacing[stream.Catalog.Index] = true
	}
	var unproven atomic.Int64
	examine := func(ctx context.Context, listed staging.Listed) error {
		if strings.HasPrefix(listed.Key, s.home) {
			return nil
		}
		places := slices.DeleteFunc(s.layout.Within(listed.Key), func(p *layout.Place) bool { return !replacing[p.Stream.Index] })
		if len(places) == 0 {
			return nil
		}
		meta, err := s.store.Stat(ctx, listed.Key)
		if errors.Is(err, staging.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		stream := s.author(places, listed.Key, meta)
		if stream == nil && meta.Owner == "" && meta.Generation != "" {
			unproven.Add(1)
		}
		if stream == nil || s.isCurrent(stream, meta) {
			return nil
		}
		return visit(ctx, s.streams[stream.Index], ledger.File{Key: listed.Key, Size: listed.Size, Generation: meta.Generation, Writer: meta.Writer})
	}
	prefixes := s.prefixes(streams)
	each := max(s.Requests/min(len(prefixes), listers), 1)
	err := parallel.Each(ctx, listers, parallel.Items(prefixes), func(ctx context.Context, prefix string) error {
		return parallel.Each(ctx, each, s.store.List(ctx, prefix), examine)
	})
	if n := unproven.Load(); n > 0 {
		s.sync.Log.Warn(fmt.Sprintf("%d files that Airbyte wrote under overwritten streams' paths were kept, because their names "+
			"do not show which stream they belong to; delete them by hand if they are stale", n))
	}
	return err
}

// prefixes returns where to list, with none inside another.
func (s *session) prefixes(streams []*ledger.Stream) (outermost []string) {
	var all []string
	for _, stream := range streams {
		prefix := s.layout.Places[stream.Catalog.Index].Prefix()
		if len(streams) > listers { // one listing of a shared folder, not one for each stream in it
			prefix = prefix[:strings.LastIndex(prefix, "/")+1]
		}
		all = append(all, prefix)
	}
	slices.Sort(all)
	for _, prefix := range all {
		if len(outermost) == 0 || !strings.HasPrefix(prefix, outermost[len(outermost)-1]) {
			outermost = append(outermost, prefix)
		}
	}
	return outermost
}

// author is the ownership rule: it returns the one of places that provably wrote an object, or nil.
func (s *session) author(places []*layout.Place, key string, meta staging.Meta) *protocol.Stream {
	if meta.Owner == "" {
		if place := s.layout.Author(key); slices.Contains(places, place) {
			return place.Stream
		}
		return nil
	}
	for _, place := range places {
		if meta.Owner == s.owner(place.Stream, key, false) || meta.Owner == s.owner(place.Stream, key, true) {
			return place.Stream
		}
	}
	return nil
}

func (s *session) isCurrent(stream *protocol.Stream, meta staging.Meta) bool {
	if stream.StartsEmpty() {
		return meta.Writer == s.sync.RunID.String()
	}
	return meta.Generation == generationOf(stream)
}
