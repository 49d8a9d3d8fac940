package objectstore_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
)

var (
	errInjected = errors.New("injected")
	both        = []string{"a", "b"}
)

// scenario is a run over what an earlier one left, and the rows that must come of it.
type scenario struct {
	earlier, run run
	want         []string
}

var scenarios = map[string]scenario{
	"append": {
		run{streams: both, last: 1, generation: 1}, run{streams: both, last: 3, generation: 1},
		slices.Concat(rows("a", 1, 1, 3), rows("b", 1, 1, 3)),
	},
	"refresh": {
		run{streams: both, last: 1, generation: 1}, run{streams: both, last: 2, generation: 2, replaces: true},
		slices.Concat(rows("a", 2, 1, 2), rows("b", 2, 1, 2)),
	},
	"overwrite without generations": {
		run{streams: both, last: 1, generation: 1, unconfirmed: true}, run{streams: both, last: 1, generation: 2, unconfirmed: true},
		slices.Concat(rows("a", 2, 1, 1), rows("b", 2, 1, 1)),
	},
}

// atEachRequest calls try with n = 1, 2 … until it reports that its run made fewer requests.
func atEachRequest(t *testing.T, try func(t *testing.T, s scenario, b *bucket, n int) (reached bool)) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			n := 1
			defer func() {
				if t.Failed() || n < 20 {
					t.Errorf("at request %d", n)
				}
			}()
			for ; ; n++ {
				b := newBucket()
				s.earlier.must(t, b)
				if !try(t, s, b, n) {
					return
				}
			}
		})
	}
}

// counted makes a fault of one that is told each request's number, and lets one request through at a time.
func counted(requests *int, decide func(apply func() error) error) fault {
	var mutex sync.Mutex
	return func(_ string, apply func() error) error {
		mutex.Lock()
		defer mutex.Unlock()
		*requests++
		return decide(apply)
	}
}

// echoes holds the newest position that was echoed for each stream.
type echoes struct {
	mutex     sync.Mutex
	positions map[string]int64
}

func (e *echoes) hear(stream string, position int64) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.positions == nil {
		e.positions = map[string]int64{}
	}
	e.positions[stream] = max(e.positions[stream], position)
}

// wantKept opens the streams, as a source that resumes from the echoes would, and looks for their rows.
func (e *echoes) wantKept(t *testing.T, b *bucket, r run) {
	t.Helper()
	if r.unconfirmed {
		return
	}
	r.last, r.unfinished, r.fault = 0, true, nil
	r.must(t, b)
	files := slices.Collect(maps.Values(b.data()))
	for stream, position := range e.positions {
		for _, row := range rows(stream, r.generation, 1, position) {
			if !slices.Contains(files, row) {
				t.Fatalf("%q was echoed, and is lost", row)
			}
		}
	}
}

// checkSnapshot expects the rows of one generation, up to one position in both streams.
func (s scenario) checkSnapshot(t *testing.T, b *bucket) {
	keys, err := b.reader().SnapshotKeys()
	contents := b.data()
	var got []string
	for _, key := range keys {
		got = append(got, contents[key])
	}
	slices.Sort(got)
	whole := [][]string{slices.Concat(rows("a", 1, 1, 1), rows("b", 1, 1, 1)), s.want}
	if s.run.generation == 1 {
		whole = append(whole, slices.Concat(rows("a", 1, 1, 2), rows("b", 1, 1, 2)))
	}
	if err != nil || !slices.ContainsFunc(whole, func(want []string) bool { return slices.Equal(got, want) }) {
		t.Errorf("a snapshot holds %q, %v", got, err)
	}
}

func (s scenario) wantRecovery(t *testing.T, b *bucket) {
	t.Helper()
	s.run.must(t, b)
	b.wantRows(t, s.want)
	b.wantTidy(t, 1)
}

func TestAFailureAtAnyRequestLosesAndRepeatsNothing(t *testing.T) {
	for name, kind := range map[string]struct{ applied, dies bool }{
		"killed": {false, true}, "refused": {false, false}, "applied but reported as failed": {true, false},
	} {
		t.Run(name, func(t *testing.T) {
			atEachRequest(t, func(t *testing.T, s scenario, b *bucket, n int) bool {
				var heard echoes
				faulty, requests := s.run, 0
				faulty.echo, faulty.fault = heard.hear, counted(&requests, func(apply func() error) error {
					if requests < n || requests > n && !kind.dies {
						return apply()
					}
					if kind.applied {
						_ = apply()
					}
					return errInjected
				})
				if err := faulty.on(b); err != nil && !errors.Is(err, errInjected) {
					t.Fatal(err)
				}
				s.checkSnapshot(t, b)
				heard.wantKept(t, b, s.run)
				s.checkSnapshot(t, b)
				s.wantRecovery(t, b)
				return requests >= n
			})
		})
	}
}

func TestNoErrorQuotesAPartitionsValue(t *testing.T) {
	atEachRequest(t, func(t *testing.T, s scenario, b *bucket, n int) bool {
		var requests atomic.Int64
		s.run.partition = "name_value=secret/city_value=secret%20é/"
		s.run.fault = func(request string, apply func() error) error {
			if requests.Add(1) < int64(n) {
				return apply()
			}
			return protocol.TransientErrorf("cannot %q at /%s: %w", request, strings.ReplaceAll(url.QueryEscape(s.run.partition), "%2F", "/"), errInjected)
		}
		err := s.run.on(b)
		if err != nil && (strings.Contains(err.Error(), "secret") || !errors.Is(err, errInjected) || protocol.TypeOf(err) != protocol.TransientFailure) {
			t.Fatalf("got %v", err)
		}
		return requests.Load() >= int64(n)
	})
}

// Uploads that fail together each ask whether a newer run is to blame.
func TestFailedUploadsMayLookAtTheLedgerTogether(t *testing.T) {
	b := newBucket()
	r := run{streams: []string{"a"}, fault: func(request string, apply func() error) error {
		if strings.HasPrefix(request, "stage ") {
			return staging.ErrNotFound
		}
		return apply()
	}}
	destination, job, err := r.destination(b)
	if err != nil {
		t.Fatal(err)
	}
	writer, plan, err := destination.Open(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	run{streams: []string{"b"}, last: 1}.must(t, b)
	var uploads sync.WaitGroup
	for position := range int64(8) {
		files, _ := r.files(plan, job.Catalog.Streams[0], 1, position+1)
		uploads.Go(func() {
			if _, err := writer.Stage(t.Context(), files[0]); !errors.Is(err, staging.ErrNotFound) {
				t.Errorf("got %v", err)
			}
		})
	}
	uploads.Wait()
}

func TestARecoveryCanBeKilledToo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	atEachRequest(t, func(t *testing.T, s scenario, b *bucket, n int) (reached bool) {
		var heard echoes
		for i, limit := range []int{n, 1 + random.IntN(30), 1 + random.IntN(30)} {
			killed, requests := s.run, 0
			killed.echo, killed.fault = heard.hear, counted(&requests, func(apply func() error) error {
				if requests >= limit {
					return errInjected
				}
				return apply()
			})
			if err := killed.on(b); err != nil && !errors.Is(err, errInjected) {
				t.Fatal(err)
			}
			reached = reached || i == 0 && requests >= n
			s.checkSnapshot(t, b)
		}
		heard.wantKept(t, b, s.run)
		s.wantRecovery(t, b)
		return reached
	})
}

func TestEveryReplyMayBeLostOnce(t *testing.T) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			b := newBucket()
			s.earlier.must(t, b)
			s.run.fault = func(_ string, apply func() error) error {
				_ = apply()
				return apply()
			}
			s.wantRecovery(t, b)
		})
	}
}

func TestARunThatIsOvertakenAtAnyRequestHarmsNothing(t *testing.T) {
	atEachRequest(t, func(t *testing.T, s scenario, b *bucket, n int) bool {
		zombie, requests := s.run, 0
		zombie.fault = counted(&requests, func(apply func() error) error {
			if requests == n {
				if err := s.run.on(b); err != nil {
					t.Error(err)
				}
			}
			return apply()
		})
		if err := zombie.on(b); err != nil && !strings.Contains(err.Error(), "pipeline_id") {
			t.Fatalf("the older run failed with: %v", err)
		}
		b.wantRows(t, s.want)
		s.wantRecovery(t, b)
		return requests >= n
	})
}

// baton lets one of several runs make a random number of requests, and then another.
type baton struct {
	sync.Mutex
	turn    *sync.Cond
	random  *rand.Rand
	running []int
	holder  int
	left    int
}

func (b *baton) pass() {
	if len(b.running) > 0 {
		b.holder, b.left = b.running[b.random.IntN(len(b.running))], 1+b.random.IntN(1<<b.random.IntN(7))
	}
	b.turn.Broadcast()
}

func (b *baton) race(t *testing.T, bucket *bucket, runs []run, lives []int) {
	b.turn = sync.NewCond(b)
	for i := range runs {
		b.running = append(b.running, i)
	}
	b.pass()
	var group sync.WaitGroup
	for i, r := range runs {
		r.fault = func(_ string, apply func() error) error {
			b.Lock()
			defer b.Unlock()
			for b.holder != i {
				b.turn.Wait()
			}
			if lives[i]--; lives[i] < 0 {
				return errInjected
			}
			if b.left--; b.left == 0 {
				defer b.pass()
			}
			return apply()
		}
		group.Go(func() {
			if err := r.on(bucket); errors.Is(err, errWrong) {
				t.Error(err)
			}
			b.Lock()
			defer b.Unlock()
			b.running = slices.DeleteFunc(b.running, func(other int) bool { return other == i })
			b.pass()
		})
	}
	group.Wait()
}

// Four runs, of some or all of the streams, take turns at random. Where some
// are also killed, a fenced run's files can stay, so only loss is looked for.
func TestRacingRunsLoseNothing(t *testing.T) {
	seeds := 150
	if os.Getenv("SPILLWAY_SOAK") == "1" {
		seeds = 20_000
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		s, kills := scenarios[[]string{"append", "refresh"}[seed%2]], seed%3 == 0
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) {
			b := newBucket()
			s.earlier.must(t, b)
			var heard echoes
			runs, lives := make([]run, 4), make([]int, 4)
			for i := range runs {
				runs[i], lives[i] = s.run, 1<<20
				runs[i].streams = [][]string{both, both, {"a"}, {"b"}}[random.IntN(4)]
				runs[i].echo, runs[i].page = heard.hear, []int{0, 2}[random.IntN(2)]
				if kills {
					lives[i] = random.IntN(100)
				}
			}
			(&baton{random: random}).race(t, b, runs, lives)
			heard.wantKept(t, b, s.run)
			if !kills {
				s.wantRecovery(t, b)
				return
			}
			s.run.must(t, b)
			wantSame(t, "the files hold", slices.Compact(slices.Sorted(maps.Values(b.data()))), s.want)
		}) {
			return
		}
	}
}
