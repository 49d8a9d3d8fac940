package suite

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/spillway/spillway/internal/bench"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/postgresserver"
	"github.com/spillway/spillway/internal/testenv/postgrestarget"
	"github.com/spillway/spillway/protocol"
)

// database is an empty database on a PostgreSQL server.
type database struct {
	b      *testing.B
	server *postgresserver.Server
	name   string
}

func newDatabase(b *testing.B, server *postgresserver.Server) database {
	return database{b, server, server.NewDatabase(b)}
}

func (d database) run(statements ...string) {
	for _, statement := range statements {
		_, err := d.server.Query(d.name, statement)
		check(d.b, err)
	}
}

func (d database) sync(in *bench.Input) bench.Job {
	return bench.ConnectorJob(in, bench.Fixed(postgrestarget.Config(d.server.Address, d.name)), testenv.Binary(d.b, "destination-postgres"))
}

func (d database) psql(command string) []string {
	url := fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", postgresserver.User, postgresserver.Password, d.server.Address, d.name)
	return []string{filepath.Join(d.server.Programs, "psql"), "-X", "-v", "ON_ERROR_STOP=1", "-c", command, url}
}

func tableOf(w bench.Workload) string { return fmt.Sprintf("%s.%s_0", w.Namespace, w.Shape) }

func deduplicated(w *bench.Workload) { w.Mode = protocol.Dedup }

func postgres(b *testing.B) {
	server := postgresserver.Start(b, "fsync=on")
	appends := newTable(b, "postgres", "Shape", "Rows", "Rows/s", "psql rows/s", "Speed", "Peak MiB", "Bar")
	dedups := newTable(b, "dedup", "Shape", "Append rows/s", "First load", "Second load, 10% updates", "Peak MiB", "Bar")
	for _, shape := range mainShapes {
		w := workload(b, shape, 100)
		var appended bench.Series
		appends.row(b, []string{shape}, func(b *testing.B) []string {
			db, in, table := newDatabase(b, server), prepare(b, w), tableOf(w)
			once(b, db.sync(in))
			path := filepath.Join(b.TempDir(), "rows.csv")
			export := db.psql(fmt.Sprintf(`\copy %s TO '%s' CSV`, table, path))
			check(b, exec.Command(export[0], export[1:]...).Run())
			csv, err := bench.OpenMessages(path, "")
			check(b, err)
			csv.Records = in.Records

			empty := func() { db.run("TRUNCATE "+table, "CHECKPOINT") }
			ours, psql, ratio := pair(b, preceded(db.sync(in), empty), preceded(plain(csv, db.psql(`\copy `+table+` FROM pstdin CSV`)...), empty))
			appended = ours
			return []string{
				bench.Figure(float64(in.Records)), figure(ours, bench.RowsPerSecond), figure(psql, bench.RowsPerSecond), times(ratio), peak(ours),
				verdict(bar{"speed", ratio >= 1}, withinMemory(ours, memoryBar)),
			}
		})
		dedups.row(b, []string{shape}, func(b *testing.B) []string {
			if appended == nil {
				b.Skip("it is compared with append")
			}
			deduplicated(&w)
			changes := w
			changes.Skip, changes.ChangesAfter, changes.Records, changes.UpdatePercent = w.Records, w.Records, 2*w.Records, 10
			db := newDatabase(b, server)
			series := alternate(b, rounds,
				preceded(db.sync(prepare(b, w)), func() { db.run("DROP TABLE IF EXISTS "+tableOf(w), "CHECKPOINT") }),
				preceded(db.sync(prepare(b, changes)), func() { db.run("CHECKPOINT") }))
			first, second := series[0].Ratio(appended, bench.RowsPerSecond), series[1].Ratio(appended, bench.RowsPerSecond)
			both := append(series[0], series[1]...)
			return []string{
				figure(appended, bench.RowsPerSecond), times(first), times(second), peak(both),
				verdict(bar{"first load", first >= 0.5}, bar{"updates", second >= 0.5}, withinMemory(both, memoryBar)),
			}
		})
	}
	fewUpdates(b, server)
}

// fewUpdates shows that a small sync does not read a large table.
func fewUpdates(b *testing.B, server *postgresserver.Server) {
	t := newTable(b, "updates", "Rows in the table", "Milliseconds for 5 updates", "Table rows read", "Bar")
	w := workload(b, "tiny", 0, deduplicated)
	w.Records = scaled(10e6)
	t.row(b, []string{bench.Figure(float64(w.Records))}, func(b *testing.B) []string {
		db, table, seed := newDatabase(b, server), tableOf(w), w
		seed.Records = 1
		once(b, db.sync(prepare(b, seed)))
		db.run(fmt.Sprintf(`INSERT INTO %s (_airbyte_raw_id, _airbyte_extracted_at, _airbyte_meta, _airbyte_generation_id, id)
			SELECT n, '2024-01-01', '{}', 1, n FROM generate_series(2, %d) n`, table, w.Records), "ANALYZE "+table, "CHECKPOINT", "SELECT pg_stat_reset()")
		w.Skip, w.ChangesAfter, w.Records, w.UpdatePercent = w.Records, w.Records, w.Records+5, 100
		run := once(b, db.sync(prepare(b, w)))
		// A session reports its counts as it ends.
		results, err := server.Query(db.name, fmt.Sprintf(`SELECT pg_sleep(1); SELECT seq_tup_read + idx_tup_fetch,
			seq_tup_read + idx_tup_fetch BETWEEN 5 AND 1000 FROM pg_stat_user_tables WHERE relid = '%s'::regclass`, table))
		check(b, err)
		counts := results[1].Rows[0]
		return []string{bench.Figure(run[0].Seconds * 1000), string(counts[0]), verdict(bar{"no scan", string(counts[1]) == "t"})}
	})
}

// engineMemory is the default limit of DuckDB's engine, in MiB. It comes on top of the cap.
const engineMemory = 256

func duckDB(b *testing.B) {
	t := newTable(b, "duckdb", "Shape", "MB/s", "CLI MB/s", "Speed", "Peak MiB", "CLI MiB", "Bar")
	eachShape(b, 1000, func(b *testing.B, shape string, in *bench.Input) {
		t.row(b, []string{shape}, func(b *testing.B) []string {
			ours, theirs, ratio := pair(b, duckDBConnector(b, in), peer(b, in, nil))
			return []string{
				speed(ours), speed(theirs), times(ratio), peak(ours), peak(theirs),
				verdict(bar{"speed", ratio >= 1}, withinMemory(ours, memoryBar+engineMemory)),
			}
		})
	})
}
