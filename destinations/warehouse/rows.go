package warehouse

import (
	"bytes"
	"slices"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/buffer/codec"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
)

// rowFormat is the buffer.Format of a run's files.
type rowFormat struct {
	codec.Text
	run *run
}

func (r *run) newFormat() buffer.Format {
	text := codec.Text{Extension: ".csv", Compression: codec.None}
	if r.dialect.Files == GzipCSV {
		text.Compression = codec.Gzip
	}
	return rowFormat{text, r}
}

func (f rowFormat) NewRowEncoder() buffer.RowEncoder {
	values := coercer{tables: f.run.tables, trimSpace: f.run.options.TrimSpace}
	switch f.run.dialect.Files {
	case PostgresTuples:
		return &tupleEncoder{coercer: values}
	case DuckDBCells:
		return &cellEncoder{coercer: values}
	default:
		return &csvEncoder{coercer: values, maxRowBytes: f.run.dialect.MaxRowBytes}
	}
}

// coercer fits values to column types, for every encoder. Its append methods
// may leave bytes behind when the outcome is not Kept.
type coercer struct {
	tables    []*table
	trimSpace bool
	json      jsonInspector
}

// fieldsOf returns a table's columns before the meta ones, and whether that is _airbyte_data alone.
func fieldsOf(t *table) (columns []column, wholeRecord bool) {
	columns = t.encoded[:len(t.encoded)-metaCount]
	return columns, columns[0].meta
}

// checkKeys notes a key that was not kept exactly, as it no longer tells its row
// from others. Trimming is the user's choice of which keys are the same.
func (c *coercer) checkKeys(t *table, r *record.Record) {
	for _, noted := range r.Noted() {
		if !slices.Contains(t.keys, noted.Field) && (!slices.Contains(t.idempotencyKey, noted.Field) || !noted.Outcome.Kept()) {
			continue // a nulled idempotency key matches nothing
		}
		if key := &t.encoded[noted.Field]; !c.trimSpace || key.kind != protocol.String || !noted.Outcome.Kept() {
			t.changedKey.Store(key)
		}
	}
}

func (t *table) noteRow(length int) {
	for longest := t.longestRow.Load(); int64(length) > longest; longest = t.longestRow.Load() {
		t.longestRow.CompareAndSwap(longest, int64(length))
	}
}

func (c *coercer) appendText(dst []byte, v record.Value, t *Type) ([]byte, record.Outcome) {
	start := len(dst)
	dst = v.AppendText(dst)
	whole := len(dst)
	if t.NoNUL && !v.NeedsNoEscape() && bytes.IndexByte(dst[start:], 0) >= 0 {
		dst = dst[:start+len(slices.DeleteFunc(dst[start:], func(b byte) bool { return b == 0 }))]
	}
	if c.trimSpace {
		dst = append(dst[:start], bytes.Trim(dst[start:], " \t")...)
	}
	return dst, sized(len(dst)-start, whole-start, t)
}

func sized(length, original int, t *Type) record.Outcome {
	switch {
	case t.MaxBytes > 0 && length > t.MaxBytes:
		return record.TooLarge
	case length < original:
		return record.Truncated
	}
	return record.Exact
}

// appendJSON serves objects, arrays, unions and unknown types.
func (c *coercer) appendJSON(dst []byte, v record.Value, column *column) ([]byte, record.Outcome) {
	switch kind := v.Kind(); {
	case column.kind == protocol.Object && kind != record.KindObject, column.kind == protocol.Array && kind != record.KindArray:
		return dst, record.Invalid
	case kind == record.KindString && column.typ.BareStrings:
		return c.appendText(dst, v, column.typ)
	}
	start := len(dst)
	dst = v.AppendJSON(dst)
	whole := len(dst)
	if column.typ.NoNUL {
		dst = withoutEscapedNUL(dst, start)
	}
	dst, outcome := c.json.fit(dst, start, column.typ)
	return dst, max(sized(len(dst)-start, whole-start, column.typ), outcome)
}

// appendData gives {} for a record that the column cannot hold, since Airbyte's raw tables allow no null.
func (c *coercer) appendData(dst []byte, r *record.Record, column *column) []byte {
	filled, outcome := c.appendJSON(dst, r.Data(), column)
	r.Note(-1, nil, outcome)
	if !outcome.Kept() {
		return append(filled[:len(dst)], "{}"...)
	}
	return filled
}

func appendMeta(dst []byte, r *record.Record, t *Type) []byte {
	start := len(dst)
	if dst = r.AppendMeta(dst); t.NoNUL {
		dst = withoutEscapedNUL(dst, start)
	}
	return dst
}

func appendFlag(dst []byte, v record.Value) ([]byte, record.Outcome) {
	truth, outcome := v.Bool()
	if truth {
		return append(dst, 1), outcome
	}
	return append(dst, 0), outcome
}

// micros reads the wall clock, whatever the offset.
func micros(m record.Moment) int64 { return m.Seconds*1_000_000 + int64(m.Nanos/1000) }

// Bounds in seconds since 1970. Each upper bound is the first that is too late.
const (
	secondsPerDay         = 24 * 60 * 60
	yearOne               = -62135596800
	yearTenThousand       = 253402300800
	postgresFirst         = -210866803200 // 24 November 4714 BC
	postgresEnd           = 9_000_000_000_000
	farthestOffsetSeconds = 14 * 60 * 60
)

func (t *Type) inRange(seconds int64) record.Outcome {
	if yearOne <= seconds && seconds < yearTenThousand || t.WideYears && postgresFirst <= seconds && seconds < postgresEnd {
		return record.Exact
	}
	return record.TooLarge
}

// clampMillis keeps an emitted_at within the years that every warehouse holds.
func clampMillis(millis int64) int64 { return min(max(millis, yearOne*1000), yearTenThousand*1000-1) }

func (t *Type) date(v record.Value) (int32, record.Outcome) {
	days, outcome := v.Date()
	if !outcome.Kept() {
		return 0, outcome
	}
	return days, max(outcome, t.inRange(int64(days)*secondsPerDay))
}

func (t *Type) timestamp(v record.Value, zoned bool) (record.Moment, record.Outcome) {
	m, outcome := v.Timestamp(zoned)
	if !outcome.Kept() {
		return m, outcome
	}
	return t.fit(m, max(outcome, t.inRange(m.Seconds), t.inRange(m.Seconds-int64(m.Offset))))
}

func (t *Type) timeOfDay(v record.Value, zoned bool) (record.Moment, record.Outcome) {
	m, outcome := t.fit(v.Time(zoned))
	m.Seconds = (m.Seconds + secondsPerDay) % secondsPerDay
	return m, outcome
}

// fit drops the digits that t cannot hold, and moves to UTC from an offset that no zone has.
func (t *Type) fit(m record.Moment, outcome record.Outcome) (record.Moment, record.Outcome) {
	if nanos := m.Nanos % 1000; nanos != 0 && !t.Nanoseconds {
		m.Nanos, outcome = m.Nanos-nanos, max(outcome, record.Truncated)
	}
	if m.Offset%60 != 0 || max(m.Offset, -m.Offset) > farthestOffsetSeconds {
		m.Seconds, m.Offset = m.Seconds-int64(m.Offset), 0
	}
	return m, outcome
}
