package duckdb_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/duckdbtarget"
	"github.com/spillway/spillway/internal/testenv/platform"
)

func start(t *testing.T, config string, stream platform.Stream) *platform.Process {
	program := platform.Program{Path: testenv.Binary(t, "destination-duckdb")}
	return program.Start(t, platform.Arguments(t, "write", config, stream)...)
}

func write(t *testing.T, file duckdbtarget.File, stream platform.Stream, records ...string) platform.Result {
	return start(t, string(file.Config()), stream).Finish(platform.NewScript().Records(stream, records...).State(stream, 1).Complete(stream).Take())
}

func want(t *testing.T, file duckdbtarget.File, query string, want ...string) {
	t.Helper()
	if got, err := file.Run(query); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s: got %q (%v), want %q", query, got, err, want)
	}
}

var things = platform.Stream{Name: "things"}

// The engine holds up to 12 bytes in place, and a row can be longer than what is read at once.
func TestTextsOfEveryLength(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{`{}`, `{"engine_memory_mb":1024}`} {
		file := duckdbtarget.NewFile(t)
		var records []string
		for id := range 6000 {
			length := id % 20
			if id%1000 == 999 {
				length = id * 700
			}
			records = append(records, fmt.Sprintf(`{"id":%d,"text":"%s"}`, length, strings.Repeat("0123456789", length/10+1)[:length]))
		}
		input := platform.NewScript().Records(things, records...).State(things, 1).Complete(things).Take()
		start(t, platform.With(string(file.Config()), settings), things).Finish(input).Succeeded(t)
		want(t, file, "SELECT count(DISTINCT _airbyte_raw_id), count(*) FILTER (text = left(repeat('0123456789', id // 10 + 1), id)) FROM things", "6000|6000")
	}
}

// Each value must equal what the engine itself reads from the same text.
func TestValuesAreAsTheEngineHoldsThem(t *testing.T) {
	t.Parallel()
	const clock, moment = `"type":"string","format":"time","airbyte_type":`, `"type":"string","format":"date-time","airbyte_type":`
	columns := []struct {
		schema, ddl string
		values      []string
	}{
		{`"type":"string","format":"date"`, "DATE", []string{"0001-01-01", "1969-12-31", "9999-12-31"}},
		{clock + `"time_without_timezone"`, "TIME", []string{"00:00:00", "23:59:59.999999"}},
		{clock + `"time_with_timezone"`, "TIMETZ", []string{"00:00:00+14:00", "23:59:59.999999-14:00", "07:08:09+05:45", "07:08:09+00:00"}},
		{moment + `"timestamp_without_timezone"`, "TIMESTAMP", []string{"0001-01-01T00:00:00", "1969-12-31T23:59:59.999999"}},
		{moment + `"timestamp_with_timezone"`, "TIMESTAMPTZ", []string{"1969-12-31T23:59:59.5-03:30", "9999-12-31T23:59:59.999999Z"}},
		{`"type":"number"`, "DECIMAL(38,9)", []string{"0", "-18446744073.709551616", "18446744073.709551615", "-1", "1e28"}},
		{`"type":"integer"`, "BIGINT", []string{"-9223372036854775808", "0"}},
	}
	var properties, records, checks []string
	for i, c := range columns {
		properties = append(properties, fmt.Sprintf(`"c%d":{%s}`, i, c.schema))
		checks = append(checks, fmt.Sprintf("CASE WHEN c%d IS NOT NULL THEN c%[1]d::VARCHAR = text::%s::VARCHAR END", i, c.ddl))
		for _, value := range c.values {
			records = append(records, fmt.Sprintf(`{"c%d":%q,"text":%[2]q}`, i, value))
		}
	}
	file := duckdbtarget.NewFile(t)
	stream := platform.Stream{Name: "things", Schema: `{"properties":{"text":{"type":"string"},` + strings.Join(properties, ",") + "}}"}
	write(t, file, stream, records...).Succeeded(t)
	want(t, file, "SELECT count(*), string_agg(text) FILTER (COALESCE("+strings.Join(checks, ", ")+") IS NOT TRUE) FROM things",
		fmt.Sprint(len(records), "|NULL"))
}

func TestALargeLoadKeepsTheOrderWithSeveralThreads(t *testing.T) {
	t.Parallel()
	file := duckdbtarget.NewFile(t)
	input := platform.NewScript().Span(things, 1, 300_000).Span(things, 300_001, 300_010).Complete(things).Take()
	start(t, platform.With(string(file.Config()), `{"engine_memory_mb":1024}`), things).Finish(input).Succeeded(t)
	want(t, file, "SELECT count(*), count(*) FILTER (id = rowid + 1) FROM things", "300010|300010")
}

// The first commit shows that rows are heavy. The next sync learns it from the file, before it could merge them.
func TestHeavyRowsGetSmallRowGroups(t *testing.T) {
	t.Parallel()
	file := duckdbtarget.NewFile(t)
	config := platform.With(string(file.Config()), `{"engine_memory_mb":128,"buffer":{"file_size_mb":18}}`)
	const perCheckpoint = 500
	records := slices.Repeat([]string{`{"text":"` + strings.Repeat("x", 5000) + `"}`}, perCheckpoint)
	script := platform.NewScript()
	for checkpoint := range 20 {
		script.Records(things, records...).State(things, checkpoint+1)
	}
	start(t, config, things).Finish(script.Complete(things).Take()).Succeeded(t)
	const groups = "SELECT sum(rows), max(rows) <= 4096 FROM (SELECT sum(count) AS rows FROM pragma_storage_info('things') " +
		"WHERE column_path = '[0]' GROUP BY row_group_id)"
	want(t, file, groups, "10000|true")
	start(t, config, things).Finish(platform.NewScript().Records(things, `{"id":1}`).State(things, 21).Complete(things).Take()).Succeeded(t)
	want(t, file, groups, "10001|true")
}

func TestNumbers(t *testing.T) {
	t.Parallel()
	file := duckdbtarget.NewFile(t)
	stream := platform.Stream{Name: "things", Schema: `{"properties":{"n":{"type":"number"}}}`}
	exact := []string{"-99999999999999999999999999999.999999999", "-0.000000001", "999999999.999999999", "1000000000.000000000"}
	var records []string
	for _, n := range exact {
		records = append(records, `{"n":`+n+`}`)
	}
	write(t, file, stream, records...).Succeeded(t)
	want(t, file, "SELECT n FROM things ORDER BY n", exact...)
	want(t, file, "DELETE FROM things; ALTER TABLE things ALTER n TYPE DOUBLE")
	write(t, file, stream, `{"n":1e300}`).Succeeded(t)
	want(t, file, "SELECT n FROM things", "1e+300")
}

func TestSchemaNamedLikeTheFileAndOddPaths(t *testing.T) {
	t.Parallel()
	file := duckdbtarget.NewFile(t)
	file.Path = filepath.Join(filepath.Dir(file.Path), "it's new", "shop.duckdb")
	write(t, file, platform.Stream{Namespace: "shop", Name: "things"}, `{"id":1}`).Succeeded(t)
	plain := duckdbtarget.NewFile(t)
	if err := os.Rename(file.Path, plain.Path); err != nil {
		t.Fatal(err)
	}
	want(t, plain, "SELECT id FROM shop.things", "1")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	start(t, `{"destination_path":"md:shop","motherduck_api_key":"key"}`, things).Finish("").Failed(t, "config_error", "MotherDuck")
	start(t, fmt.Sprintf(`{"destination_path":"%s/why?/shop.duckdb"}`, t.TempDir()), things).Finish("").Failed(t, "config_error", `"?"`)

	file := duckdbtarget.NewFile(t)
	const content = "id,text\n1,not a database\n"
	if err := os.WriteFile(file.Path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	write(t, file, things).Failed(t, "config_error", "destination_path")
	if after, _ := os.ReadFile(file.Path); string(after) != content {
		t.Error("another kind of file was changed")
	}

	file = duckdbtarget.NewFile(t)
	write(t, file, things).Succeeded(t)
	want(t, file, "CREATE UNIQUE INDEX once ON things (text)")
	result := write(t, file, things, `{"text":"confidential"}`, `{"text":"confidential"}`).Failed(t, "config_error", "constraint")
	if strings.Contains(result.Stdout()+result.Stderr, "confidential") {
		t.Errorf("the row is in the output: %s", result)
	}
}

func TestSpillsOfAKilledEngineAreCleared(t *testing.T) {
	t.Parallel()
	file := duckdbtarget.NewFile(t)
	spill := filepath.Join(file.Path+".tmp", "duckdb_temp_storage_DEFAULT-0.tmp")
	if os.Mkdir(filepath.Dir(spill), 0o755) != nil || os.WriteFile(spill, nil, 0o644) != nil {
		t.Fatal("cannot make the file")
	}
	write(t, file, things).Succeeded(t)
	if _, err := os.Stat(filepath.Dir(spill)); err == nil {
		t.Error("the folder is still there")
	}
}

// The catalog does not show that a table is wide, so the engine finds out by running short.
func TestEngineGrowsOnlyWhenItsLimitIsUnset(t *testing.T) {
	t.Parallel()
	file := duckdbtarget.NewFile(t)
	var columns strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&columns, ", c%d BIGINT DEFAULT 1", i)
	}
	want(t, file, "CREATE TABLE things (id BIGINT"+columns.String()+")")
	input := platform.NewScript().Span(things, 1, 5000).Complete(things).Take()
	start(t, platform.With(string(file.Config()), `{"engine_memory_mb":128}`), things).Finish(input).Failed(t, "config_error", "engine_memory_mb")
	if result := start(t, string(file.Config()), things).Finish(input).Succeeded(t); !strings.Contains(result.Stdout(), "goes on with 512 MiB") {
		t.Errorf("the limit did not rise: %s", result)
	}
	want(t, file, "SELECT count(*), count(DISTINCT id) FROM things", "5000|5000")
}
