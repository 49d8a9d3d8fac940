package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/spillway/spillway/protocol"
)

func open(t *testing.T, disk int64, memory int) (*Disk, *Pool) {
	t.Helper()
	folder := t.TempDir()
	d, err := Open(folder, disk)
	if err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Fatalf("a kill would leave %v behind", left)
	}
	p, err := NewPool(d, memory)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close(); _ = d.Close() })
	return d, p
}

func TestQueuesBehaveLikeSlices(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			source := rand.NewChaCha8([32]byte{byte(seed)})
			random := rand.New(source)
			disk, pool := open(t, 16<<20, 32<<10)
			queues, models := make([]Queue, 40), make([][]byte, 40)
			take := func(i int) {
				var got []byte
				var err error
				if random.IntN(2) == 0 {
					batch := pool.Take(&queues[i])
					got = make([]byte, batch.Size())
					err = batch.Consume(got)
				} else if tape, failed := pool.TakeTape(&queues[i]); failed == nil {
					got, err = io.ReadAll(tape.Reader())
					tape.Free()
				}
				if err != nil || !bytes.Equal(got, models[i]) {
					t.Fatalf("queue %d gave %d bytes, want %d: %v", i, len(got), len(models[i]), err)
				}
				models[i] = nil
			}
			for range 3000 {
				switch i, action := random.IntN(len(queues)), random.IntN(100); {
				case action < 85:
					data := make([]byte, random.IntN(1<<random.IntN(15)))
					_, _ = source.Read(data)
					if err := pool.Append(t.Context(), &queues[i], data); err != nil {
						t.Fatal(err)
					}
					models[i] = append(models[i], data...)
				case action < 93:
					models[i] = models[i][:random.IntN(len(models[i])+1)]
					pool.Truncate(&queues[i], int64(len(models[i])))
				case action < 99:
					take(i)
				default:
					if err := pool.Shed(); err != nil {
						t.Fatal(err)
					}
				}
				if pool.Spilled() != disk.Used() {
					t.Fatalf("the pool counts %d bytes on disk, the disk %d", pool.Spilled(), disk.Used())
				}
			}
			for i := range queues {
				take(i)
			}
			if disk.Used() != 0 || pool.owned != 0 {
				t.Fatalf("%d bytes and %d pages leaked", disk.Used(), pool.owned)
			}
		})
	}
}

func TestFullestQueueSpillsFirst(t *testing.T) {
	_, pool := open(t, 1<<20, 16<<10)
	var quiet, busy Queue
	for i := range 200 {
		q := &busy
		if i%100 == 0 {
			q = &quiet
		}
		if err := pool.Append(t.Context(), q, make([]byte, 300)); err != nil {
			t.Fatal(err)
		}
	}
	if quiet.Spilled() != 0 || busy.Spilled() == 0 {
		t.Fatalf("spilled %d quiet and %d busy bytes", quiet.Spilled(), busy.Spilled())
	}
}

func TestRowsOfAFailedSpillAreNeverRead(t *testing.T) {
	for name, use := range map[string]func(*Pool, *Queue) error{
		"Consume":  func(p *Pool, q *Queue) error { batch := p.Take(q); return batch.Consume(make([]byte, batch.Size())) },
		"TakeTape": func(p *Pool, q *Queue) error { _, err := p.TakeTape(q); return err },
		"Shed":     func(p *Pool, _ *Queue) error { return p.Shed() },
	} {
		disk, pool := open(t, 1<<20, 16<<10)
		// Reads now succeed and give zeros, as they would after a write that found the disk full.
		_ = disk.file.Close()
		var err error
		if disk.file, err = os.Open("/dev/zero"); err != nil {
			t.Fatal(err)
		}
		var q Queue
		for q.Spilled() == 0 {
			if err := pool.Append(t.Context(), &q, []byte("row")); err != nil {
				t.Fatal(err)
			}
		}
		if err := use(pool, &q); !errors.Is(err, syscall.EBADF) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestDiskKeepsToItsLimitAndReusesSpace(t *testing.T) {
	const limit = 1 << 20
	disk, _ := open(t, limit, 4096)
	for range 3 {
		tape := disk.NewTape()
		if _, err := tape.Write(make([]byte, limit)); err != nil {
			t.Fatal(err)
		}
		_, err := tape.Write([]byte{1})
		if protocol.TypeOf(err) != protocol.ConfigFailure || !strings.Contains(err.Error(), "disk_mb") {
			t.Fatalf("a write past the limit gave %v", err)
		}
		tape.Free()
	}
	if info, err := disk.file.Stat(); err != nil || info.Size() != limit {
		t.Fatalf("the file has %d bytes, want %d: %v", info.Size(), limit, err)
	}
}
