package duckdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/spillway/spillway/destinations"
	"github.com/spillway/spillway/destinations/warehouse"
	"github.com/spillway/spillway/protocol"
)

const (
	// database is the file's name within the engine, so that no schema can be mistaken for it.
	database = "_spillway_database"
	// fileSize fills several row groups, which the engine writes once. Smaller
	// commits go through its log as well.
	fileSize = 128 << 20
)

type driver struct {
	path     string
	readOnly bool
	db       *sql.DB
	types    map[string]duckdb.TypeInfo
	// limits are for the next engine, and running those of db.
	limits, running limits
	content         content
}

func (d *driver) open(ctx context.Context) error {
	if err := d.start(ctx); err != nil || d.readOnly {
		return err
	}
	if err := d.weigh(ctx); err != nil {
		return errors.Join(err, d.Close())
	}
	return nil
}

// start takes the file's lock, which keeps every other process out until Close.
func (d *driver) start(ctx context.Context) error {
	path, spill, options := d.path, d.path+".tmp", fmt.Sprint("TYPE duckdb, ROW_GROUP_SIZE ", d.limits.rowGroup)
	_, err := os.Stat(path)
	switch {
	case !d.readOnly:
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return protocol.ConfigErrorf("the folder of destination_path cannot be made: %w", err)
		}
	case errors.Is(err, fs.ErrNotExist):
		path = ":memory:"
	default:
		options += ", READ_ONLY"
	}
	connector, err := duckdb.NewConnector("?"+url.Values{
		"memory_limit":                 {fmt.Sprint(d.limits.memoryMB, "MiB")},
		"threads":                      {strconv.Itoa(d.limits.threads)},
		"write_buffer_row_group_count": {"1"},
		"temp_directory":               {spill},
		"autoinstall_known_extensions": {"false"},
		"autoload_known_extensions":    {"false"},
	}.Encode(), nil)
	if err != nil {
		return explain(err)
	}
	d.db = sql.OpenDB(connector)
	d.db.SetMaxIdleConns(0) // so that closing a session rolls it back
	if err := d.attach(ctx, path, options); err != nil {
		return errors.Join(d.explain(err), d.db.Close())
	}
	if d.running = d.limits; !d.readOnly {
		removeSpills(spill)
	}
	return nil
}

func (d *driver) attach(ctx context.Context, path, options string) error {
	conn, err := d.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	err = conn.Raw(func(raw any) (err error) {
		d.types, err = engineTypes(raw.(*duckdb.Conn))
		return err
	})
	if err := cmp.Or(err, checkHandle(), duckdb.RegisterTableUDF(conn, rowsFunction, rowsOfSource)); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, fmt.Sprintf("ATTACH %s AS %s (%s)", dialect.Literal(path), database, options))
	return err
}

// removeSpills clears what a killed engine left, and nothing else in that folder.
func removeSpills(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "duckdb_temp_") {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
	if len(entries) > 0 {
		_ = os.Remove(folder)
	}
}

func (d *driver) Plan() destinations.Plan {
	return destinations.Plan{
		Commits: destinations.CommitEagerly, CommitFromSpool: math.MaxInt64, FileSize: fileSize, Stagers: 1,
		Memory: windowSize,
	}
}

// Sessions is 1 because the engine's memory and threads are sized for one statement at a time.
func (*driver) Sessions() int { return 1 }

const sessionSetup = "USE " + database + "; SET TimeZone = 'UTC'"

func (d *driver) Session(ctx context.Context) (warehouse.Session, error) {
	conn, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	return &session{d, conn}, nil
}

// connect starts the engine anew if its limits have changed: a lack of memory can
// leave it unusable, and the size of row groups is fixed while a file is attached.
func (d *driver) connect(ctx context.Context) (*sql.Conn, error) {
	if d.limits != d.running {
		_, d.running = d.db.Close(), limits{}
		if err := d.start(ctx); err != nil {
			return nil, err
		}
	}
	conn, err := d.db.Conn(ctx)
	if err != nil {
		return nil, explain(err)
	}
	if _, err := conn.ExecContext(ctx, sessionSetup); err != nil {
		return nil, errors.Join(d.explain(err), conn.Close())
	}
	return conn, nil
}

func (d *driver) Close() error { return explain(d.db.Close()) }

// explain keeps only the kinds of message that cannot quote a row.
func explain(err error) error {
	cause, ok := errors.AsType[*duckdb.Error](err)
	if !ok || errors.Is(err, context.Canceled) {
		return err
	}
	message, _, _ := strings.Cut(cause.Msg, "\n")
	kind, _, _ := strings.Cut(message, ":")
	switch {
	case strings.Contains(message, "Could not set lock on file"):
		return protocol.TransientErrorf("another process has the database open, and DuckDB allows only one; close it, or give each connection its own file: %s", message)
	case strings.Contains(message, "No space left on device"):
		return fmt.Errorf("the disk that holds the database is full; free some space: %s", message)
	case outOfMemory(err):
		return protocol.ConfigErrorf("DuckDB ran out of memory; raise engine_memory_mb")
	case cause.Type == duckdb.ErrorTypeIO, cause.Type == duckdb.ErrorTypePermission:
		return protocol.ConfigErrorf("DuckDB reported: %s; check destination_path", message)
	case cause.Type == duckdb.ErrorTypeConstraint:
		return protocol.ConfigErrorf("the source's rows break a constraint on the table; drop the constraint")
	case cause.Type == duckdb.ErrorTypeCatalog, cause.Type == duckdb.ErrorTypeBinder, cause.Type == duckdb.ErrorTypeDependency:
		return fmt.Errorf("DuckDB reported: %s", message)
	case cause.Type == duckdb.ErrorTypeTransaction, cause.Type == duckdb.ErrorTypeFatal:
		return fmt.Errorf("DuckDB reported: %s", message[:strings.IndexAny(message+`"`, `"'`)])
	}
	return fmt.Errorf("DuckDB reported a failure of the kind %q, whose message may quote data", kind[:min(len(kind), 40)])
}
