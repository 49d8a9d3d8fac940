package suite

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/destinations/conformance"
	"github.com/spillway/spillway/internal/bench"
	"github.com/spillway/spillway/internal/testenv/azuretarget"
	"github.com/spillway/spillway/internal/testenv/faultproxy"
	"github.com/spillway/spillway/internal/testenv/gcstarget"
	"github.com/spillway/spillway/internal/testenv/s3target"
)

type store struct {
	name  string
	start func(tb testing.TB, format string) conformance.Target
}

var objectStores = []store{{"S3", s3target.Target}, {"GCS", gcstarget.Target}, {"Azure", azuretarget.Target}}

// behindProxy puts a proxy before each place of the target.
func behindProxy(target conformance.Target, options faultproxy.Options) conformance.Target {
	newPlace := target.NewPlace
	target.NewPlace = func(tb testing.TB) conformance.Place {
		place := newPlace(tb)
		place.Config = place.ConfigVia(faultproxy.HTTP(tb, place.Server, options).Address)
		return place
	}
	return target
}

func stores(b *testing.B) {
	cost := newTable(b, "stores", "Store", "Shape", "MB/s", "CPU seconds", "Local CPU seconds", "CPU", "Peak MiB", "Bar")
	eachShape(b, 300, func(b *testing.B, shape string, in *bench.Input) {
		for _, store := range objectStores {
			cost.row(b, []string{store.name, shape}, func(b *testing.B) []string {
				ours, disk, _ := pair(b, remote(b, in, store.start(b, "parquet")), local(b, in, bench.LocalFiles(parquet)))
				ratio := ours.Ratio(disk, bench.CPUSeconds)
				return []string{
					speed(ours), figure(ours, bench.CPUSeconds), figure(disk, bench.CPUSeconds), times(ratio), peak(ours),
					verdict(bar{"CPU", ratio <= 1.25}, withinMemory(ours, memoryBar)),
				}
			})
		}
	})

	b.Run("latency", latency)
}

func latency(b *testing.B) {
	t := newTable(b, "latency", "Store", "Shape", "Input MB", "Seconds", "Seconds with 100 ms", "Speed", "Peak MiB", "Bar")
	measure := func(b *testing.B, store store, shape string, in *bench.Input, rounds int) {
		t.row(b, []string{store.name, shape}, func(b *testing.B) []string {
			target := store.start(b, "parquet")
			behind := func(delay time.Duration) bench.Job {
				return remote(b, in, behindProxy(target, faultproxy.Options{Latency: delay}))
			}
			series := alternate(b, rounds, behind(0), behind(100*time.Millisecond))
			near, far := series[0], series[1]
			ratio := near.Ratio(far, bench.Seconds)
			return []string{
				figure(far, bench.InputMB), figure(near, bench.Seconds), figure(far, bench.Seconds), times(ratio), peak(far),
				verdict(bar{"speed", ratio >= 0.8}, withinMemory(far, memoryBar)),
			}
		})
	}
	s3, others := objectStores[0], objectStores[1:]
	eachShape(b, 3000, func(b *testing.B, shape string, in *bench.Input) {
		measure(b, s3, shape, in, rounds)
		if shape == "rows" {
			measure(b, s3, shape, in.Repeated(4), 1)
			for _, store := range others {
				measure(b, store, shape, in, 1)
			}
		}
	})
}

func withoutCheckpoints(b *testing.B) {
	t := newTable(b, "unchecked", "Records", "Seconds", "First part sent at second", "Peak MiB", "Peak disk MiB", "Bar")
	target := s3target.Target(b, "jsonl")
	var shorter bench.Series
	for _, records := range []int64{scaled(10e6), scaled(100e6)} {
		t.row(b, []string{bench.Figure(float64(records))}, func(b *testing.B) []string {
			w := workload(b, "tiny", 0)
			w.Records, w.CheckpointEvery = records, 0
			var firstRequest time.Time
			var firstPart atomic.Int64
			run := once(b, remote(b, prepare(b, w), behindProxy(target, faultproxy.Options{Decide: func(r faultproxy.Request) faultproxy.Fault {
				if firstRequest.IsZero() {
					firstRequest = time.Now()
				}
				if r.Action == "UploadPart" {
					firstPart.CompareAndSwap(0, int64(time.Since(firstRequest)))
				}
				return faultproxy.None
			}})))
			sent := time.Duration(firstPart.Load()).Seconds()
			bars := []bar{withinMemory(run, memoryBar)}
			if shorter != nil {
				bars = append(bars, sameMemory(shorter, run), bar{"early upload", sent > 0 && sent < 0.75*run[0].Seconds})
			}
			shorter = run
			return []string{figure(run, bench.Seconds), bench.Figure(sent), peak(run), figure(run, bench.DiskMiB), verdict(bars...)}
		})
	}
}

// sameMemory allows for a longer run meeting a higher moment of the garbage collector.
func sameMemory(shorter, longer bench.Series) bar {
	return bar{"same memory", longer.Max(bench.RSSMiB) <= 1.25*shorter.Max(bench.RSSMiB)}
}
