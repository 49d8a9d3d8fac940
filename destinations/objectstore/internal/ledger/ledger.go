// Package ledger keeps commits, checkpoints and fences on a store that need not
// have conditional writes. A run writes only objects of its own, each once:
//
//	runs/<run>                  the streams that it opened
//	log/<run>-0.<n>.base        all that earlier runs left for those streams
//	log/<run>-0.<n>.intent      a commit, which counts only beside its .done
//	log/<run>-0.<n>.publish     the end of a refresh, and the files that it replaces
//	log/<run>-1.<n>.base        all of the above, folded at the end of the run
//	uploads/<run>.<stream>.<n>  the key of an upload that has not been completed
//
// A base and what follows it is a chain. <run> starts with an epoch, so names
// sort by age, and a stream's state is in the newest chain that has the stream.
//
// Two rules make this safe. A run announces itself under runs/ before it reads.
// And it writes each decision down, then looks under runs/ for a newer run, and
// only then acts on the decision. So either the older run sees the newer and
// stops, or the newer reads what the older decided.
package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/spillway/spillway/destinations"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
)

const runsFolder, logFolder, uploadsFolder = "runs/", "log/", "uploads/"

// The kinds of object in the log.
const baseKind, intentKind, doneKind, publishKind = "base", "intent", "done", "publish"

// tries bounds the readings of a ledger that another run is folding or pruning.
const tries = 5

var errUnsettled = protocol.TransientErrorf("the ledger kept changing while it was read; try again when fewer runs are starting")

// Small objects are kept in memory, so that a usual run reads each only once.
const cachedObjectBytes, cacheBytes = 128 << 10, 1 << 20

// Stream is a stream's state in the ledger.
type Stream struct {
	State
	Catalog *protocol.Stream
	// Key is the stream's name in the ledger, of letters and digits.
	Key string
	// Known says that an earlier run left the State.
	Known bool
	// Attempts are the earlier runs that committed files of an unfinished refresh.
	Attempts []string
}

// Ledger is one run's handle. NoteUpload, ForgetUpload, Spans, Check and Blame may run beside
// any method once the run is announced; no others overlap.
type Ledger struct {
	store    staging.Store
	folder   string
	id       uuid.UUID
	requests int
	streams  []*Stream
	byKey    map[string]*Stream

	run      string    // the run's name, once it is announced
	chain    *chain    // what it has written
	written  []string  // the names of its objects in the log
	obsolete *Deletion // objects that no run will read again
	folded   bool

	mutex    sync.Mutex
	harmless map[string]bool // newer runs that have none of its streams
	cache    map[string][]byte
	cached   int
}

// New returns the ledger under folder, which ends in "/". It reads nothing yet.
func New(store staging.Store, folder string, id uuid.UUID, streams []*Stream, requests int) *Ledger {
	l := &Ledger{
		store: store, folder: folder, id: id, requests: requests, streams: streams,
		byKey: map[string]*Stream{}, harmless: map[string]bool{}, cache: map[string][]byte{},
	}
	l.obsolete = l.deletion()
	for _, stream := range streams {
		l.byKey[stream.Key] = stream
	}
	return l
}

// announcement is the content of an object under runs/.
type announcement struct {
	Version int      `json:"version"`
	Streams []string `json:"streams"`
}

func runName(epoch int64, id uuid.UUID) string { return fmt.Sprintf("%010d-%s", epoch, id) }

// writerOf returns the staging.Meta.Writer of a run.
func writerOf(run string) string { return run[11:] }

func (l *Ledger) announce(ctx context.Context) error {
	own := announcement{Version: destinations.LedgerVersion}
	for _, stream := range l.streams {
		own.Streams = append(own.Streams, stream.Key)
	}
	content, err := json.Marshal(own)
	if err != nil {
		return err
	}
	// It has no writer, because no later run could learn whose half-written file to sweep.
	return l.putAs(ctx, "", runsFolder+l.run, section(content))
}

// announced returns a run's streams, or staging.ErrNotFound if it was pruned.
func (l *Ledger) announced(ctx context.Context, run string) ([]string, error) {
	content, err := l.get(ctx, runsFolder+run)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var other announcement
	err = json.NewDecoder(content).Decode(&other)
	if newer := destinations.CheckLedgerVersion(other.Version); newer != nil {
		return nil, newer
	}
	if err != nil {
		return nil, unreadable(l.folder+runsFolder+run, err)
	}
	return other.Streams, nil
}

// Check fails if a newer run has opened one of the streams.
func (l *Ledger) Check(ctx context.Context) error {
	for range tries {
		// A run is pruned only after a newer one has appeared, which the next listing shows.
		if err := l.check(ctx); !errors.Is(err, staging.ErrNotFound) {
			return err
		}
	}
	return errUnsettled
}

func (l *Ledger) check(ctx context.Context) error {
	present := false
	for listed, err := range l.store.List(ctx, l.folder+runsFolder) {
		if err != nil {
			return err
		}
		run := strings.TrimPrefix(listed.Key, l.folder+runsFolder)
		present = present || run == l.run
		if run > l.run && runPattern.MatchString(run) {
			if err := l.checkAgainst(ctx, run); err != nil {
				return err
			}
		}
	}
	if !present {
		return destinations.FencedError(l.streams[0].Catalog)
	}
	return nil
}

func (l *Ledger) checkAgainst(ctx context.Context, newer string) error {
	l.mutex.Lock()
	harmless := l.harmless[newer]
	l.mutex.Unlock()
	if harmless {
		return nil
	}
	keys, err := l.announced(ctx, newer)
	if err != nil {
		return err
	}
	if stream := l.firstOwn(keys); stream != nil {
		return destinations.FencedError(stream.Catalog)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.harmless[newer] = true
	return nil
}

func (l *Ledger) firstOwn(keys []string) *Stream {
	for _, key := range keys {
		if stream := l.byKey[key]; stream != nil {
			return stream
		}
	}
	return nil
}

// Blame returns the error of Check in place of err if the run is fenced, since
// the newer run then removes its uploads and manifests.
func (l *Ledger) Blame(ctx context.Context, err error) error {
	if errors.Is(err, staging.ErrNotFound) || errors.Is(err, staging.ErrExists) {
		if fenced := l.Check(ctx); protocol.TypeOf(fenced) == protocol.ConfigFailure {
			return fenced
		}
	}
	return err
}

// decide makes a manifest durable, and returns nil only if every newer run will read it.
func (l *Ledger) decide(ctx context.Context, name string, draft *Draft) error {
	content, err := draft.content()
	if err != nil {
		return err
	}
	if err := l.log(ctx, name, content); err != nil {
		return err
	}
	return l.confirm(ctx)
}

func (l *Ledger) log(ctx context.Context, name string, content *io.SectionReader) error {
	l.written = append(l.written, name)
	return l.Blame(ctx, l.put(ctx, name, content))
}

func (l *Ledger) confirm(ctx context.Context) error {
	if err := l.store.Flush(ctx); err != nil {
		return err
	}
	return l.Check(ctx)
}

func (l *Ledger) put(ctx context.Context, name string, content *io.SectionReader) error {
	return l.putAs(ctx, l.id.String(), name, content)
}

// putAs may replace, because the only object of that name is its own first try.
func (l *Ledger) putAs(ctx context.Context, writer, name string, content *io.SectionReader) error {
	object := staging.Object{Key: l.folder + name, Replace: true, Meta: staging.Meta{Writer: writer}}
	if err := l.store.Put(ctx, object, content); err != nil || strings.HasPrefix(name, uploadsFolder) {
		return err
	}
	return l.remember(name, content.Size(), func() ([]byte, error) {
		return io.ReadAll(io.NewSectionReader(content, 0, content.Size()))
	})
}

func (l *Ledger) remember(name string, size int64, read func() ([]byte, error)) error {
	l.mutex.Lock()
	_, known := l.cache[name]
	wanted := !known && size > 0 && size <= cachedObjectBytes && l.cached+int(size) <= cacheBytes
	if wanted {
		l.cached += int(size)
	}
	l.mutex.Unlock()
	if !wanted {
		return nil
	}
	content, err := read()
	if err == nil {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.cache[name] = content
	}
	return err
}

func (l *Ledger) get(ctx context.Context, name string) (io.ReadCloser, error) {
	l.mutex.Lock()
	content, ok := l.cache[name]
	l.mutex.Unlock()
	if ok {
		return io.NopCloser(bytes.NewReader(content)), nil
	}
	return l.store.Get(ctx, l.folder+name)
}

func (l *Ledger) fetch(ctx context.Context, name string) ([]byte, error) {
	content, err := l.get(ctx, name)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	text, err := io.ReadAll(content)
	if err != nil {
		return nil, unreadable(l.folder+name, err)
	}
	return text, nil
}

func (l *Ledger) read(ctx context.Context, name string, visit func(*line) error) error {
	content, err := l.get(ctx, name)
	if err != nil {
		return err
	}
	defer content.Close()
	return readLines(l.folder+name, content, visit)
}

func section(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}
