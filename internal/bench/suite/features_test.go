package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/bench"
	"github.com/spillway/spillway/internal/source"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/postgresserver"
	"github.com/spillway/spillway/protocol"
)

var oddShapes = []string{"nested", "unions", "doubles", "escapes", "unicode", "shuffled", "spaced", "invalid", "tiny", "huge"}

func shapes(b *testing.B) {
	outputs := slices.Concat(everyFormat, []string{"protobuf to Parquet", "PostgreSQL", "DuckDB"})
	t := newTable(b, "shapes", slices.Concat([]string{"Shape"}, outputs, []string{"Bar"})...)
	server := postgresserver.Start(b)
	var usual []float64
	for _, shape := range append([]string{"rows"}, oddShapes...) {
		t.row(b, []string{shape}, func(b *testing.B) (cells []string) {
			files, tables := input(b, shape, 200), input(b, shape, 60)
			var jobs []bench.Job
			for _, name := range everyFormat {
				jobs = append(jobs, local(b, files, bench.LocalFiles(format(b, name))))
			}
			jobs = append(jobs, local(b, input(b, shape, 200, overSockets(source.Protobuf)), bench.LocalFiles(parquet)),
				newDatabase(b, server).sync(tables), duckDBConnector(b, tables))
			var bars []bar
			for i, run := range alternate(b, 1, jobs...) {
				if shape == "rows" {
					usual = append(usual, run.Median(bench.MBPerSecond))
				}
				cells = append(cells, speed(run))
				bars = append(bars, bar{outputs[i], i < len(usual) && run.Median(bench.MBPerSecond) >= usual[i]/3})
			}
			return append(cells, verdict(bars...))
		})
	}
}

// feature makes a job whose size is the given share of its full one.
type feature struct {
	name string
	job  func(b *testing.B, share float64) bench.Job
}

const featureMegabytes = 600

func features() []feature {
	files := bench.LocalFiles(parquet)
	var list []feature
	for _, shape := range append([]string{"rows"}, oddShapes...) {
		list = append(list, feature{shape, func(b *testing.B, share float64) bench.Job {
			return local(b, input(b, shape, featureMegabytes*share), files)
		}})
	}
	return append(list,
		feature{"one core", func(b *testing.B, share float64) bench.Job {
			return local(b, input(b, "rows", featureMegabytes*share), files, testenv.Program(b, "taskset"), "-c", "0")
		}},
		feature{"memory_mb 64", func(b *testing.B, share float64) bench.Job {
			return local(b, input(b, "rows", featureMegabytes*share), files.With("buffer", memory64))
		}},
		feature{"a checkpoint after every record", func(b *testing.B, share float64) bench.Job {
			return local(b, input(b, "rows", 200*share, func(w *bench.Workload) { w.CheckpointEvery = 1 }), files)
		}},
		feature{"file transfer, 1 MiB each", func(b *testing.B, share float64) bench.Job {
			return local(b, input(b, "files", featureMegabytes*share), files)
		}},
		feature{"replay of a run that did not finish", replay},
	)
}

func replay(b *testing.B, share float64) bench.Job {
	config := bench.LocalFiles(parquet).With("destination_path", b.TempDir())
	unfinished := input(b, "rows", featureMegabytes*share, func(w *bench.Workload) { w.Statuses = false })
	if _, err := harness(b).Run(b.Context(), local(b, unfinished, config)); err == nil || !strings.Contains(err.Error(), "did not finish") {
		b.Fatalf("a source that did not finish gave: %v", err)
	}
	return local(b, input(b, "rows", featureMegabytes*share), config)
}

func largeCatalog(b *testing.B, share float64) bench.Job {
	return local(b, input(b, "rows", 0, interleaved(int(scaled(int64(10_000*share))))), bench.LocalFiles(parquet))
}

// overwrite replaces files that are named as the default pattern names them.
func overwrite(b *testing.B, share float64) bench.Job {
	root, w := b.TempDir(), workload(b, "rows", 0)
	w.Mode = protocol.Overwrite
	folder := filepath.Join(root, w.Namespace, "rows_0")
	check(b, os.MkdirAll(folder, 0o777))
	for i := range scaled(int64(100_000 * share)) {
		check(b, os.WriteFile(filepath.Join(folder, fmt.Sprintf("2024_01_01_1704067200000_%d.parquet", i)), nil, 0o666))
	}
	b.Cleanup(func() {
		if left, err := os.ReadDir(folder); err != nil || len(left) != 1 {
			b.Errorf("the overwrite left %d files: %v", len(left), err)
		}
	})
	return local(b, prepare(b, w), bench.LocalFiles(parquet).With("destination_path", root))
}

func scaling(b *testing.B) {
	t := newTable(b, "scaling", "Case", "Input MB", "MB/s", "Files", "Seconds", "Seconds for a tenth", "Time", "Peak MiB", "Peak MiB for a tenth", "Bar")
	measure := func(f feature, memory func(tenth, whole bench.Series) bar) {
		t.row(b, []string{f.name}, func(b *testing.B) []string {
			tenth := once(b, f.job(b, 0.1))
			whole := once(b, f.job(b, 1))
			ratio := whole.Ratio(tenth, bench.Seconds)
			return []string{
				figure(whole, bench.InputMB), speed(whole), figure(whole, bench.OutputFiles),
				figure(whole, bench.Seconds), figure(tenth, bench.Seconds), times(ratio),
				peak(whole), peak(tenth), verdict(bar{"time", ratio <= 13}, memory(tenth, whole)),
			}
		})
	}
	for _, f := range features() {
		measure(f, sameMemory)
	}
	measure(feature{"an overwrite of 100,000 empty files", overwrite}, sameMemory)
	measure(feature{"a catalog of 10,000 streams, one record each", largeCatalog}, func(_, whole bench.Series) bar { return withinMemory(whole, memoryBar) })
}
