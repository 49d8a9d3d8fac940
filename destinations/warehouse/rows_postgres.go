package warehouse

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
)

const (
	// PostgreSQL counts from 1 January 2000.
	postgresEpochDays   = 10957
	postgresEpochMicros = postgresEpochDays * secondsPerDay * 1_000_000
	jsonbVersion        = 1
	nullLength          = 0xFFFFFFFF
	negativeNumeric     = 0x4000
)

var be = binary.BigEndian

// tupleEncoder writes rows that PostgreSQL need not parse: a count of cells, and
// each cell after its length. Its kinds are varchar, boolean, bigint, numeric,
// the five date and time types, and jsonb.
type tupleEncoder struct {
	coercer
	decimal []byte
}

func (e *tupleEncoder) AppendRow(dst []byte, r *record.Record) []byte {
	t, start := e.tables[r.Stream.Index], len(dst)
	if !t.routed {
		return e.appendTuple(dst, t, r)
	}
	dst = e.appendTuple(slices.Grow(dst, routeBytes)[:start+routeBytes], t, r)
	t.putRoute(dst[start:], r)
	return dst
}

func (e *tupleEncoder) appendTuple(dst []byte, t *table, r *record.Record) []byte {
	dst = be.AppendUint16(dst, uint16(len(t.encoded)))
	if columns, wholeRecord := fieldsOf(t); wholeRecord {
		dst = closeCell(e.appendData(append(openCell(dst), jsonbVersion), r, &columns[0]), len(dst))
	} else {
		dst = e.appendFields(dst, r, columns)
		e.checkKeys(t, r)
	}
	dst = append(be.AppendUint32(dst, uint32(len(r.ID))), r.ID[:]...)
	dst = be.AppendUint64(be.AppendUint32(dst, 8), uint64(clampMillis(r.EmittedAt)*1000-postgresEpochMicros))
	dst = be.AppendUint64(be.AppendUint32(dst, 8), uint64(r.Stream.Generation))
	return closeCell(appendMeta(append(openCell(dst), jsonbVersion), r, t.encoded[len(t.encoded)-1].typ), len(dst))
}

// openCell appends a null, which closeCell turns into the length of what follows it.
func openCell(dst []byte) []byte { return be.AppendUint32(dst, nullLength) }

func closeCell(dst []byte, cell int) []byte {
	be.PutUint32(dst[cell:], uint32(len(dst)-cell-4))
	return dst
}

func (e *tupleEncoder) appendFields(dst []byte, r *record.Record, columns []column) []byte {
	for i := range columns {
		cell := len(dst)
		if dst = openCell(dst); r.Fields[i].IsNull() {
			continue
		}
		filled, outcome := e.appendValue(dst, r.Fields[i], &columns[i])
		if outcome != record.Exact {
			r.Note(i, nil, outcome)
		}
		if outcome.Kept() {
			dst = closeCell(filled, cell)
		}
	}
	r.NoteUndeclared()
	return dst
}

func (e *tupleEncoder) appendValue(dst []byte, v record.Value, c *column) (_ []byte, outcome record.Outcome) {
	switch t := c.typ; c.kind {
	case protocol.String:
		return e.appendText(dst, v, t)
	case protocol.Boolean:
		return appendFlag(dst, v)
	case protocol.Integer:
		n, outcome := v.Int64()
		return be.AppendUint64(dst, uint64(n)), outcome
	case protocol.Number:
		if e.decimal, outcome = v.AppendDecimal(e.decimal[:0], t.IntegerDigits, t.Scale); outcome.Kept() {
			dst = appendNumeric(dst, e.decimal)
		}
		return dst, outcome
	case protocol.Date:
		days, outcome := t.date(v)
		return be.AppendUint32(dst, uint32(days-postgresEpochDays)), outcome
	case protocol.Time, protocol.TimeTZ:
		m, outcome := t.timeOfDay(v, c.kind == protocol.TimeTZ)
		if dst = be.AppendUint64(dst, uint64(micros(m))); c.kind == protocol.TimeTZ {
			dst = be.AppendUint32(dst, uint32(-m.Offset))
		}
		return dst, outcome
	case protocol.Timestamp, protocol.TimestampTZ:
		m, outcome := t.timestamp(v, c.kind == protocol.TimestampTZ)
		return be.AppendUint64(dst, uint64(micros(m)-int64(m.Offset)*1_000_000-postgresEpochMicros)), outcome
	default:
		return e.appendJSON(append(dst, jsonbVersion), v, c)
	}
}

// appendNumeric converts plain decimal text to groups of four digits, which
// meet at the decimal point. The server drops groups of zeros at the front.
func appendNumeric(dst, text []byte) []byte {
	var sign uint16
	if text[0] == '-' {
		sign, text = negativeNumeric, text[1:]
	}
	whole, fraction, _ := bytes.Cut(text, []byte{'.'})
	wholeGroups := (len(whole) + 3) / 4
	header := len(dst)
	dst = be.AppendUint16(be.AppendUint16(dst, 0), uint16(wholeGroups-1))
	dst = be.AppendUint16(be.AppendUint16(dst, sign), uint16(len(fraction)))
	groups := len(dst)
	if len(fraction) == 0 { // so that 1e100000 is as short here as in the input
		dst = appendGroups(dst, bytes.TrimRight(whole, "0"), 4*wholeGroups-len(whole))
	} else {
		dst = appendGroups(appendGroups(dst, whole, 4*wholeGroups-len(whole)), fraction, 0)
	}
	be.PutUint16(dst[header:], uint16((len(dst)-groups)/2))
	return dst
}

// appendGroups puts some zeros before digits, and enough after them to fill the last group.
func appendGroups(dst, digits []byte, zeros int) []byte {
	for i := -zeros; i < len(digits); {
		var group uint16
		for end := i + 4; i < end; i++ {
			if group *= 10; 0 <= i && i < len(digits) {
				group += uint16(digits[i] - '0')
			}
		}
		dst = be.AppendUint16(dst, group)
	}
	return dst
}
