package suite

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/spillway/spillway/internal/bench"
	"github.com/spillway/spillway/internal/bench/page"
	"github.com/spillway/spillway/internal/source"
)

// partitioned splits a shape's first stream by the column that grouped adds.
func partitioned(config bench.Config, shape string) bench.Config {
	return config.With("streams", json.RawMessage(fmt.Sprintf(`[{"namespace":%q,"name":"%s_0","partition_by":[{"field":%q}]}]`,
		source.Defaults().Namespace, shape, source.GroupColumn)))
}

// kept gives each run a folder that lasts as long as b. On ext4 without a journal,
// deleting thousands of files makes those of the next run several times slower to create.
func kept(b *testing.B, config bench.Config) bench.Config {
	return func(folder string) ([]byte, error) { return config.With("destination_path", b.TempDir())(folder) }
}

func streams(b *testing.B) {
	t := newTable(b, "streams", "Shape", "Format", "One stream, MB/s", "1,000 streams", "1,000 partitions", "Peak MiB", "Bar")
	const megabytes = 600
	section := b
	for _, shape := range mainShapes {
		b.Run(shape, func(b *testing.B) {
			one, many := input(b, shape, megabytes, grouped(1000)), input(b, shape, megabytes, grouped(1000), interleaved(1000))
			for _, name := range mainFormats {
				t.row(b, []string{shape, name}, func(b *testing.B) []string {
					config := bench.LocalFiles(format(b, name))
					series := alternate(b, rounds, local(b, one, config),
						local(b, many, kept(section, config)), local(b, one, kept(section, partitioned(config, shape))))
					streams, partitions := series[1].Ratio(series[0], bench.MBPerSecond), series[2].Ratio(series[0], bench.MBPerSecond)
					split := append(series[1], series[2]...)
					return []string{
						speed(series[0]), times(streams), times(partitions), peak(split),
						verdict(bar{"streams", streams >= 0.6}, bar{"partitions", partitions >= 0.6}, withinMemory(split, memoryBar)),
					}
				})
			}
		})
	}
}

func memory(b *testing.B) {
	t := newTable(b, "memory", slices.Concat([]string{"Streams"}, mainFormats, []string{"Bar"})...)
	chart := page.Chart{Title: "Peak memory of the whole process, in MiB", Series: mainFormats}
	for streams := 1; streams <= int(scaled(10_000)); streams *= 10 {
		label := bench.Figure(float64(streams))
		t.row(b, []string{label}, func(b *testing.B) (cells []string) {
			in, point := input(b, "rows", 400, interleaved(streams)), page.Point{Label: label}
			var all bench.Series
			for _, name := range mainFormats {
				run := once(b, local(b, in, bench.LocalFiles(format(b, name))))
				all, cells, point.Values = append(all, run...), append(cells, peak(run)), append(point.Values, run.Max(bench.RSSMiB))
			}
			chart.Points = append(chart.Points, point)
			return append(cells, verdict(withinMemory(all, memoryBar)))
		})
	}
	writeChart(b, "memory.svg", chart, func() string { return chart.Lines("interleaved streams", memoryBar, "default cap") })
}

func limits(b *testing.B) {
	t := newTable(b, "limits", "Input", "Format", "Seconds", "Peak MiB", "Files", "Bar")
	const megabytes = 200
	buffers := int(scaled(10_000))
	measure := func(b *testing.B, label string, formats []string, in *bench.Input, configure func(bench.Config) bench.Config) {
		for _, name := range formats {
			t.row(b, []string{label, name}, func(b *testing.B) []string {
				config := configure(bench.LocalFiles(format(b, name)).With("buffer", memory64))
				run := once(b, local(b, in, config, "sh", "-c", `ulimit -n 256 && exec "$0" "$@"`))
				return []string{
					figure(run, bench.Seconds), peak(run), figure(run, bench.OutputFiles),
					verdict(withinMemory(run, 64), bar{"files", run[0].OutputFiles == buffers}),
				}
			})
		}
	}
	measure(b, bench.Figure(float64(buffers))+" streams", everyFormat, input(b, "rows", megabytes, interleaved(buffers), checkpoints(source.GlobalCheckpoints)),
		func(config bench.Config) bench.Config { return config })
	measure(b, bench.Figure(float64(buffers))+" partitions", mainFormats, input(b, "rows", megabytes, grouped(buffers)),
		func(config bench.Config) bench.Config { return partitioned(config, "rows") })
	b.Run("unchecked", withoutCheckpoints)
}
