package warehouse

import (
	"strings"
	"time"

	"github.com/spillway/spillway/protocol"
)

// Dialect is how one warehouse differs from the SQL that the kit writes. Names,
// Types and Files are required; the zero value of the rest is the common case.
// Hooks get names already quoted, and return statements without a semicolon.
type Dialect struct {
	// Name maps any text to a legal unquoted name of a schema, table or column.
	// It must leave its own results alone, and keep "x" and "x_1" distinct.
	Name func(string) string
	// IgnoresCase says that quoted names which differ in ASCII case are the same.
	IgnoresCase bool
	// MaxNameBytes is the length at which the server cuts a name, or 0.
	MaxNameBytes int
	// ReservedColumns are names that the server keeps for itself.
	ReservedColumns []string
	// MaxColumns is the most columns in a table, or 0.
	MaxColumns int
	// BackslashEscapes says that a backslash in a string literal must be doubled.
	BackslashEscapes bool

	// Types lists, for every Kind, the column types that hold it. New columns get
	// the first. An existing column of any other type is converted to the first.
	Types map[protocol.Kind][]*Type
	// RawID, Meta and Data are the types of _airbyte_raw_id, _airbyte_meta and _airbyte_data.
	RawID, Meta, Data *Type
	Files             FileFormat
	// MaxRowBytes is the longest row that a file may hold, or 0. The longest
	// values of a row over it are nulled.
	MaxRowBytes int

	// TransactionalDDL says that DDL neither commits nor is refused in a transaction.
	TransactionalDDL bool
	// StaleSessions says that a session may miss what others commit after it
	// opens. The kit then reuses one only while no other has finished any work.
	StaleSessions bool
	// RenameTable is for servers on which even DROP TABLE ends a transaction. Its
	// statement does nothing if there is no such table.
	RenameTable func(from, to string) string
	// LockLedger returns the first statement of each transaction that will write
	// the ledger, for servers on which two such transactions cannot both commit.
	LockLedger func(ledger string) string
	// RequiresGeneration makes _airbyte_generation_id NOT NULL, where Airbyte's connector does.
	RequiresGeneration bool
	// QualifyTemporary puts temporary tables in the internal schema, not in the session's own.
	QualifyTemporary bool
	// TableOptions follows the column list of each stream's table.
	TableOptions string
	// ScratchTable is the word between CREATE and TABLE for rows that a crash may lose.
	ScratchTable string
	// CreateIndex is nil where there are no indexes.
	CreateIndex func(table string, columns []string) string
	// Arrange takes a table from one Arrangement to another, outside any
	// transaction. It is called when they differ; a new table has the zero one.
	Arrange func(table string, from, to Arrangement) []string

	// Convert returns an expression that gives the value of column, whose type in
	// the catalogue is from, as a value of type to, or NULL: it must never fail.
	// Unless it is lossless, the kit keeps the old values in a column beside it.
	// An empty expression converts nothing. The column may itself be an expression.
	Convert func(column, from string, kind protocol.Kind, to *Type) (expression string, lossless bool)
	// BeforeConvert runs on the session that will use Convert's expressions.
	BeforeConvert []string
	// Fill sets a new column in every row. The default is an UPDATE.
	Fill func(table, column, columnType, expression string) string

	Upsert UpsertStyle
	// Comparable wraps a value of type t so that it can be sorted, grouped and
	// compared. The default leaves it alone.
	Comparable func(expression string, t *Type) string
	// Analyze prepares the planner to join a table of new rows on its keys. With
	// nullKeys the join will also test some of them with IS NULL.
	Analyze func(table string, keys []string, nullKeys bool) []string
}

// Type is a column type, and the values that it holds. Any other value is
// nulled or rounded, and noted. Dates and timestamps hold the years 1 to 9999.
type Type struct {
	DDL string
	// Reported lists how Session.Tables spells the type. Any text in brackets
	// there is ignored unless the spelling here has brackets too.
	Reported []string
	// IntegerDigits and Scale bound a decimal. An Integer without IntegerDigits
	// has 64 bits, and a Number without them is a double.
	IntegerDigits, Scale int
	// WideYears extends the years to PostgreSQL's, for PostgresTuples.
	WideYears bool
	// Nanoseconds says that times keep nine digits of fraction, not six.
	Nanoseconds bool
	// NoZulu spells a time of day in UTC with +00:00.
	NoZulu bool
	// MaxBytes bounds text or JSON, and MaxNestedBytes each string and key in JSON. 0 is no bound.
	MaxBytes, MaxNestedBytes int
	// NoNUL removes U+0000, also from the strings in JSON.
	NoNUL bool
	// UniqueKeys keeps only the last value of a key that an object in JSON repeats.
	UniqueKeys bool
	// BoundedNumbers nulls JSON that has a number of over 16,383 digits, once written out.
	BoundedNumbers bool
	// FiniteNumbers nulls JSON that has a number too large for a double.
	FiniteNumbers bool
	// BareStrings writes a string in a Union or Unknown column as its text, not as JSON.
	BareStrings bool
	// Null is the unquoted CSV cell for null; usually empty.
	Null string
}

// FileFormat is the form of the files that a Session loads. They have no header,
// and Load.Columns gives the order of their cells.
type FileFormat uint8

const (
	// GzipCSV has commas and LF. Text and JSON are always in double quotes, which
	// are doubled inside; backslashes are plain. Times are ISO 8601, with a T.
	GzipCSV FileFormat = iota
	// PlainCSV is GzipCSV uncompressed.
	PlainCSV
	// PostgresTuples is PostgreSQL's binary COPY format without its header and trailer,
	// as Load.Send writes it.
	PostgresTuples
	// DuckDBCells gives each row its size in 4 bytes, and then, for each value that
	// is not null, its column in 2 and the value as DuckDB's vectors hold it. A
	// decimal has 16 bytes; text and JSON follow their size in 4. All is little-endian.
	DuckDBCells
)

// UpsertStyle is how a deduplicated batch meets the stored rows.
type UpsertStyle uint8

const (
	// Merge uses one MERGE with conditional branches and IS NOT DISTINCT FROM.
	Merge UpsertStyle = iota
	// UpdateInsert uses DELETE USING, UPDATE FROM and INSERT, joined by equality
	// alone and with no alias for the target.
	UpdateInsert
	// InsertDelete replaces whole rows, for engines that hold updates in memory.
	InsertDelete
)

// AlterUsing is a Dialect.Fill that rewrites the column, which leaves no dead rows.
func AlterUsing(table, column, columnType, expression string) string {
	return "ALTER TABLE " + table + " ALTER COLUMN " + column + " TYPE " + columnType + " USING " + expression
}

// Quote returns name as a quoted identifier.
func Quote(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// Literal returns text as a string literal.
func (d *Dialect) Literal(text string) string {
	if d.BackslashEscapes {
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func (d *Dialect) ddl(kind protocol.Kind) string { return d.Types[kind][0].DDL }

func cast(expression, ddl string) string { return "CAST(" + expression + " AS " + ddl + ")" }

// instant returns the literal of a time in epoch milliseconds.
func (d *Dialect) instant(millis int64) string {
	text := time.UnixMilli(clampMillis(millis)).UTC().Format("2006-01-02 15:04:05.000-07:00")
	return cast(d.Literal(text), d.ddl(protocol.TimestampTZ))
}

func (d *Dialect) convert(column, from string, kind protocol.Kind, to *Type) (expression string, lossless bool) {
	if d.Convert != nil {
		expression, lossless = d.Convert(column, from, kind, to)
	}
	return expression, lossless && expression != ""
}

func (d *Dialect) comparable(expression string, t *Type) string {
	if d.Comparable == nil {
		return expression
	}
	return d.Comparable(expression, t)
}
