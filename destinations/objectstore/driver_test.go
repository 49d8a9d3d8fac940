package objectstore_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/spillway/spillway/buffer/codec"
	"github.com/spillway/spillway/buffer/jsonl"
	"github.com/spillway/spillway/destinations"
	"github.com/spillway/spillway/destinations/objectstore"
	"github.com/spillway/spillway/internal/parallel"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const root, ledgerHome = "data/", "data/_spillway/"

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

// run is a sync that stands in for the sync loop and a source. It resumes from
// the ledger, and commits two files for each stream at each position up to last.
// A file holds "<stream> <generation> <position> <0 or 1>".
type run struct {
	streams     []string
	last        int64
	generation  int64
	replaces    bool
	unconfirmed bool // an overwrite without generations: it starts from nothing
	unfinished  bool
	probe       bool
	pipeline    string
	partition   string
	started     time.Time
	// attach maps relative paths to contents, in the order sent with the first commit.
	attach [][2]string
	// The default patterns give the same names in every run, which is the harder case.
	path, file, ledgerPath string
	fault                  fault
	page                   int
	// echo hears of each commit that succeeded.
	echo func(stream string, position int64)
}

func (r run) destination(b *bucket) (destinations.Destination, *destinations.Sync, error) {
	sync := &destinations.Sync{
		RunID: uuid.New(), Started: cmp.Or(r.started, noon), Catalog: &protocol.Catalog{}, PipelineID: r.pipeline,
		Probe: r.probe, Log: slog.New(slog.DiscardHandler),
	}
	for i, name := range r.streams {
		stream := &protocol.Stream{Index: i, ID: protocol.StreamID{Name: name}, Mode: protocol.Append, Generation: r.generation}
		if r.replaces {
			stream.MinimumGeneration = r.generation
		}
		if r.unconfirmed {
			stream.Mode, stream.Generation = protocol.Overwrite, 0
		}
		sync.Catalog.Streams = append(sync.Catalog.Streams, stream)
	}
	format, err := jsonl.New(jsonl.Config{Compression: codec.CompressionConfig{None: &struct{}{}}})
	if err != nil {
		return nil, nil, err
	}
	destination, err := objectstore.New(objectstore.Config{
		Connect: func(context.Context) (staging.Store, error) { return client{b, r.fault, r.page}, nil },
		Format:  format, Path: root, Options: objectstore.Options{LedgerPath: r.ledgerPath},
		PathPattern: cmp.Or(r.path, "${STREAM_NAME}/"), FilePattern: cmp.Or(r.file, objectstore.DefaultFilePattern),
	})
	return destination, sync, err
}

func (r run) must(t *testing.T, b *bucket) {
	t.Helper()
	if err := r.on(b); err != nil {
		t.Fatal(err)
	}
}

// errWrong marks an error that no fault excuses.
var errWrong = errors.New("the ledger is wrong")

func (r run) on(b *bucket) (err error) {
	ctx := context.Background()
	destination, sync, err := r.destination(b)
	if err != nil {
		return err
	}
	writer, plan, err := destination.Open(ctx, sync)
	if err != nil {
		return err
	}
	var staged []*destinations.File
	defer func() { err = cmp.Or(err, writer.Close(ctx, parallel.Items(staged))) }()
	entries, err := r.resume(ctx, writer.(destinations.Ledger), sync)
	if err != nil {
		return err
	}
	id := destinations.CommitID{Run: sync.RunID}
	for {
		id.Sequence++
		commit := &destinations.Commit{ID: id}
		for i, stream := range sync.Catalog.Streams {
			if entries[i].Rows >= r.last {
				continue
			}
			entries[i] = advanced(entries[i], stream, id)
			files, err := r.files(plan, stream, id.Sequence, entries[i].Rows)
			for j := 0; err == nil && j < len(files)-1; j++ { // the last goes straight from the spool
				if files[j].Receipt, err = writer.Stage(ctx, files[j]); err == nil {
					files[j].Data, staged = nil, append(staged, files[j])
				}
			}
			if err != nil {
				return err
			}
			span := fmt.Sprint(entries[i].Rows, ";")
			commit.Streams = append(commit.Streams, &destinations.StreamCommit{
				Stream: stream, Files: parallel.Items(files), Entry: entries[i],
				Spans: io.NewSectionReader(strings.NewReader(span), 0, int64(len(span))),
			})
		}
		if staged = nil; len(commit.Streams) == 0 {
			break
		}
		if err := writer.Commit(ctx, commit); err != nil {
			return err
		}
		for i := 0; r.echo != nil && i < len(commit.Streams); i++ {
			r.echo(commit.Streams[i].Stream.ID.Name, commit.Streams[i].Entry.Rows)
		}
	}
	if r.unfinished {
		return nil
	}
	finish := &destinations.Finish{ID: id, Unconfirmed: r.unconfirmed}
	for i, stream := range sync.Catalog.Streams {
		entry := *entries[i]
		entry.Runs = nil
		finish.Streams = append(finish.Streams, destinations.StreamFinish{Stream: stream, Entry: &entry})
	}
	return writer.Finish(ctx, finish)
}

// resume returns the entries to go on from, having checked their checkpoints and spans.
func (r run) resume(ctx context.Context, ledger destinations.Ledger, sync *destinations.Sync) ([]*destinations.Entry, error) {
	entries, err := ledger.Claim(ctx)
	if err != nil {
		return nil, err
	}
	spans := make([]string, len(entries))
	if err := ledger.Spans(ctx, func(stream *protocol.Stream, _ uuid.UUID, data io.Reader) error {
		text, err := io.ReadAll(data)
		spans[stream.Index] += string(text)
		return err
	}); err != nil {
		return nil, err
	}
	for i, stream := range sync.Catalog.Streams {
		if entry := entries[i]; entry != nil && entry.Rows > 0 {
			want, position := "", entry.Rows
			for _, earlier := range entry.Runs {
				for range earlier.Rows {
					want, position = fmt.Sprint(position, ";", want), position-1
				}
			}
			if spans[i] != want || string(entry.Checkpoint) != checkpoint(stream, entry.Rows) {
				return nil, fmt.Errorf("%w: %s has spans %q, not %q, or checkpoint %s", errWrong, stream.ID, spans[i], want, entry.Checkpoint)
			}
		}
		if entries[i] == nil || stream.StartsEmpty() || entries[i].Generation != stream.Generation {
			entries[i] = &destinations.Entry{Version: destinations.LedgerVersion, Generation: stream.Generation}
		}
	}
	return entries, nil
}

func checkpoint(stream *protocol.Stream, position int64) string {
	return fmt.Sprintf(`{"of":%q,"at":%d}`, stream.ID.Name, position)
}

func advanced(entry *destinations.Entry, stream *protocol.Stream, id destinations.CommitID) *destinations.Entry {
	next := *entry
	next.Rows++
	next.Commit, next.Position, next.Checkpoint = id, fmt.Sprint(next.Rows), []byte(checkpoint(stream, next.Rows))
	if next.Runs = slices.Clone(next.Runs); id.Sequence == 1 {
		next.Runs = append(next.Runs, destinations.Run{ID: id.Run})
	}
	next.Runs[len(next.Runs)-1].Rows++
	return &next
}

func (r run) files(plan destinations.Plan, stream *protocol.Stream, sequence, position int64) (files []*destinations.File, err error) {
	add := func(content string) *destinations.File {
		files = append(files, &destinations.File{Stream: stream, Size: int64(len(content)), Data: strings.NewReader(content)})
		return files[len(files)-1]
	}
	for i := 0; sequence == 1 && i < len(r.attach); i++ {
		if add(r.attach[i][1]).Attachment, err = plan.AttachmentPath(stream, r.attach[i][0]); err != nil {
			return nil, err
		}
	}
	for half, content := range rows(stream.ID.Name, r.generation, position, position) {
		file := add(content)
		file.Number, file.Partition = int(sequence-1)*2+half, r.partition
	}
	return files, nil
}

// rows returns the contents of a stream's files from one position to another.
func rows(stream string, generation, first, last int64) (contents []string) {
	for position := first; position <= last; position++ {
		for half := range 2 {
			contents = append(contents, fmt.Sprint(stream, " ", generation, " ", position, " ", half))
		}
	}
	return contents
}

// data returns the objects that are not under the ledger's home.
func (b *bucket) data() map[string]string {
	contents := b.contents("")
	maps.DeleteFunc(contents, func(key, _ string) bool { return strings.HasPrefix(key, ledgerHome) })
	return contents
}

func wantSame(t *testing.T, what string, got []string, want ...[]string) {
	t.Helper()
	all := slices.Concat(want...)
	slices.Sort(all)
	if slices.Sort(got); !slices.Equal(got, all) {
		t.Fatalf("%s:\n got %q\nwant %q", what, got, all)
	}
}

func (b *bucket) wantRows(t *testing.T, want ...[]string) {
	t.Helper()
	wantSame(t, "the files hold", slices.Collect(maps.Values(b.data())), want...)
}

func (b *bucket) wantKeys(t *testing.T, want ...string) {
	t.Helper()
	var keys []string
	for key := range b.data() {
		keys = append(keys, strings.TrimPrefix(key, root))
	}
	wantSame(t, "the keys are", keys, want)
}

// wantTidy expects no upload, and a ledger of one announcement and one base for each finished run.
func (b *bucket) wantTidy(t *testing.T, runs int) {
	t.Helper()
	if ledger := b.contents(ledgerHome + "ledger/"); len(ledger) != 2*runs || len(b.uploads) > 0 {
		t.Fatalf("left behind are the uploads %v and the ledger %q", b.uploads, slices.Sorted(maps.Keys(ledger)))
	}
}

func wantFailure(t *testing.T, err error, kind protocol.FailureType, words string) {
	t.Helper()
	if err == nil || protocol.TypeOf(err) != kind || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want a %s about %q", err, kind, words)
	}
}
