package suite

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/bench"
	"github.com/spillway/spillway/internal/bench/page"
	"github.com/spillway/spillway/internal/source"
	"github.com/spillway/spillway/internal/testenv/podman"
)

func formats(b *testing.B) {
	t := newTable(b, "formats", "Format", "Shape", "Input MB", "MB/s", "DuckDB MB/s", "Speed", "Size", "Busy cores", "Peak MiB", "DuckDB MiB", "Bar")
	chart := page.Chart{Title: "Megabytes of input per second, from a pipe to local files", Series: []string{"Spillway", "DuckDB CLI"}}
	for _, group := range []struct {
		formats                []string
		megabytes, speed, size float64
	}{
		{[]string{"parquet-snappy", "parquet-zstd", "parquet-none", "jsonl-zstd"}, 1000, 2, 1.1},
		{[]string{"csv-gzip", "jsonl-gzip"}, 150, 8, 1.15},
	} {
		eachShape(b, group.megabytes, func(b *testing.B, shape string, in *bench.Input) {
			for _, name := range group.formats {
				t.row(b, []string{name, shape}, func(b *testing.B) []string {
					f := format(b, name)
					ours, theirs, ratio := pair(b, local(b, in, bench.LocalFiles(f)), peer(b, in, &f))
					size := ours.Ratio(theirs, bench.OutputMB)
					chart.Points = append(chart.Points, page.Point{
						Label: name + ", " + shape, Values: []float64{ours.Median(bench.MBPerSecond), theirs.Median(bench.MBPerSecond)},
					})
					return []string{
						figure(ours, bench.InputMB), speed(ours), speed(theirs), times(ratio), times(size),
						figure(ours, func(r bench.Result) float64 { return r.CPUSeconds / r.Seconds }), peak(ours), peak(theirs),
						verdict(bar{"speed", ratio >= group.speed}, bar{"size", size <= group.size}, withinMemory(ours, memoryBar)),
					}
				})
			}
		})
	}
	slices.SortFunc(t.Rows, func(a, b []string) int { return slices.Compare(a[:2], b[:2]) })
	slices.SortFunc(chart.Points, func(a, b page.Point) int { return strings.Compare(a.Label, b.Label) })
	writeChart(b, "throughput.svg", chart, chart.Bars)
}

func avro(b *testing.B) {
	t := newTable(b, "avro", "Codec", "Shape", "Avro MB/s", "Parquet MB/s", "Speed", "Peak MiB", "Bar")
	eachShape(b, 300, func(b *testing.B, shape string, in *bench.Input) {
		for _, codec := range []string{"snappy", "zstd", "none"} {
			t.row(b, []string{codec, shape}, func(b *testing.B) []string {
				rows, columns, ratio := pair(b,
					local(b, in, bench.LocalFiles(format(b, "avro-"+codec))), local(b, in, bench.LocalFiles(format(b, "parquet-"+codec))))
				return []string{speed(rows), speed(columns), times(ratio), peak(rows), verdict(bar{"speed", ratio >= 1}, withinMemory(rows, memoryBar))}
			})
		}
	})
}

func pipe(b *testing.B) {
	t := newTable(b, "pipe", "Shape", "Pipe filled by", "MB/s", "cat MB/s", "Speed", "Peak MiB", "Bar")
	eachShape(b, 1000, func(b *testing.B, shape string, in *bench.Input) {
		for _, feed := range []string{"write", "splice"} {
			t.row(b, []string{shape, feed}, func(b *testing.B) []string {
				in.Copied = feed == "write"
				ours, drain, ratio := pair(b, devNull(b, in, nil), plain(in, "sh", "-c", "exec cat >/dev/null"))
				return []string{speed(ours), speed(drain), times(ratio), peak(ours), verdict(bar{"speed", ratio >= 1.0/3}, withinMemory(ours, memoryBar))}
			})
		}
	})
}

func sockets(b *testing.B) {
	t := newTable(b, "sockets", "Sockets carry", "Output", "Rows/s", "Stdin rows/s", "Speed", "Peak MiB", "Bar")
	const megabytes = 1000
	stdin := input(b, "rows", megabytes)
	for _, channel := range []struct {
		format string
		bar    float64
	}{{source.Protobuf, 1.3}, {source.JSONL, 1}} {
		in := input(b, "rows", megabytes, overSockets(channel.format))
		for _, output := range []string{"/dev/null", "parquet-snappy", "jsonl-gzip"} {
			t.row(b, []string{channel.format, output}, func(b *testing.B) []string {
				job := func(in *bench.Input) bench.Job {
					if output == "/dev/null" {
						return devNull(b, in, nil)
					}
					return local(b, in, bench.LocalFiles(format(b, output)))
				}
				ours, piped, ratio := pair(b, job(in), job(stdin))
				return []string{
					figure(ours, bench.RowsPerSecond), figure(piped, bench.RowsPerSecond), times(ratio), peak(ours),
					verdict(bar{"speed", ratio >= channel.bar}, withinMemory(ours, memoryBar)),
				}
			})
		}
	}
}

func startup(b *testing.B) {
	t := newTable(b, "startup", "Format", "Milliseconds", "Peak MiB", "Bar")
	w := workload(b, "rows", 0)
	w.Records = 10
	in := prepare(b, w)
	for _, name := range everyFormat {
		t.row(b, []string{name}, func(b *testing.B) []string {
			runs := alternate(b, 21, local(b, in, bench.LocalFiles(format(b, name))))[0]
			milliseconds := runs.Median(bench.Seconds) * 1000
			return []string{bench.Figure(milliseconds), peak(runs), verdict(bar{"time", milliseconds < 30})}
		})
	}
}

func image(b *testing.B) {
	t := newTable(b, "image", "Image", "MB", "Milliseconds for spec", "Bar")
	t.row(b, []string{"destination-s3"}, func(b *testing.B) []string {
		engine := podman.New(b, "/etc/ssl/certs/ca-certificates.crt")
		image := engine.Build(b, "destination-s3")
		size, milliseconds := float64(engine.Size(b, image))/megabyte, engine.SpecTime(b, image).Seconds()*1000
		return []string{bench.Figure(size), bench.Figure(milliseconds), verdict(bar{"size", size <= 30}, bar{"time", milliseconds < 50})}
	})
}

func serial(b *testing.B) {
	t := newTable(b, "serial", "Shape", "Format", "Serial share of CPU time", "Bar")
	share := regexp.MustCompile(`accounting for \S+, ([\d.]+)% of`)
	eachShape(b, 1000, func(b *testing.B, shape string, in *bench.Input) {
		for _, name := range mainFormats {
			t.row(b, []string{shape, name}, func(b *testing.B) []string {
				profile := b.TempDir() + "/cpu.pprof"
				job := local(b, in, bench.LocalFiles(format(b, name)))
				job.Env = []string{"SPILLWAY_CPU_PROFILE=" + profile}
				once(b, job)
				top, err := exec.Command("go", "tool", "pprof", "-top", "-nodefraction=0", "-tagfocus=stage=serial", profile).Output()
				check(b, err)
				match := share.FindSubmatch(top)
				if match == nil {
					b.Fatalf("no share in the profile:\n%s", top)
				}
				percent, err := strconv.ParseFloat(string(match[1]), 64)
				check(b, err)
				if percent == 0 && !trial() {
					b.Fatal("no sample has the label stage=serial")
				}
				return []string{fmt.Sprintf("%.1f%%", percent), verdict(bar{"share", percent < 10})}
			})
		}
	})
}
