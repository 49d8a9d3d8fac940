package warehouse

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
)

var le = binary.LittleEndian

// cellEncoder writes DuckDBCells.
type cellEncoder struct {
	coercer
	decimal []byte
}

func (e *cellEncoder) AppendRow(dst []byte, r *record.Record) []byte {
	t, start := e.tables[r.Stream.Index], len(dst)
	dst = openSized(dst)
	columns, wholeRecord := fieldsOf(t)
	if wholeRecord {
		dst = le.AppendUint16(dst, 0)
		dst = closeSized(e.appendData(openSized(dst), r, &columns[0]), len(dst))
	} else {
		dst = e.appendFields(dst, r, columns)
		e.checkKeys(t, r)
	}
	meta := uint16(len(columns))
	dst = append(le.AppendUint32(le.AppendUint16(dst, meta), uint32(len(r.ID))), r.ID[:]...)
	dst = le.AppendUint64(le.AppendUint16(dst, meta+1), uint64(clampMillis(r.EmittedAt)*1000))
	dst = le.AppendUint64(le.AppendUint16(dst, meta+2), uint64(r.Stream.Generation))
	dst = le.AppendUint16(dst, meta+3)
	dst = closeSized(appendMeta(openSized(dst), r, t.encoded[meta+3].typ), len(dst))
	t.noteRow(len(dst) - start)
	return closeSized(dst, start)
}

// openSized leaves room for the size of what follows, which closeSized fills in.
func openSized(dst []byte) []byte { return le.AppendUint32(dst, 0) }

func closeSized(dst []byte, start int) []byte {
	le.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

func (e *cellEncoder) appendFields(dst []byte, r *record.Record, columns []column) []byte {
	slices.Sort(r.Present) // so that changes are noted in the catalog's order
	for _, field := range r.Present {
		filled, outcome := e.appendValue(le.AppendUint16(dst, uint16(field)), r.Fields[field], &columns[field])
		if r.Note(int(field), nil, outcome); outcome.Kept() {
			dst = filled
		}
	}
	r.NoteUndeclared()
	return dst
}

func (e *cellEncoder) appendValue(dst []byte, v record.Value, c *column) (_ []byte, outcome record.Outcome) {
	switch t := c.typ; c.kind {
	case protocol.String:
		filled, outcome := e.appendText(openSized(dst), v, t)
		return closeSized(filled, len(dst)), outcome
	case protocol.Boolean:
		return appendFlag(dst, v)
	case protocol.Integer:
		n, outcome := v.Int64()
		return le.AppendUint64(dst, uint64(n)), outcome
	case protocol.Number:
		if t.IntegerDigits == 0 {
			f, outcome := v.Float64()
			return le.AppendUint64(dst, math.Float64bits(f)), outcome
		}
		if e.decimal, outcome = v.AppendDecimal(e.decimal[:0], t.IntegerDigits, t.Scale); outcome.Kept() {
			dst = appendScaled(dst, e.decimal, t.Scale)
		}
		return dst, outcome
	case protocol.Date:
		days, outcome := t.date(v)
		return le.AppendUint32(dst, uint32(days)), outcome
	case protocol.Time:
		m, outcome := t.timeOfDay(v, false)
		return le.AppendUint64(dst, uint64(micros(m))), outcome
	case protocol.TimeTZ:
		const offsetBits, farthestOffset = 24, 16*60*60 - 1
		m, outcome := t.timeOfDay(v, true)
		return le.AppendUint64(dst, uint64(micros(m))<<offsetBits|uint64(farthestOffset-m.Offset)), outcome
	case protocol.Timestamp, protocol.TimestampTZ:
		m, outcome := t.timestamp(v, c.kind == protocol.TimestampTZ)
		return le.AppendUint64(dst, uint64(micros(m)-int64(m.Offset)*1_000_000)), outcome
	default:
		filled, outcome := e.appendJSON(openSized(dst), v, c)
		return closeSized(filled, len(dst)), outcome
	}
}

// appendScaled appends plain decimal text times 10^scale, as a 128-bit integer.
func appendScaled(dst, text []byte, scale int) []byte {
	var low, high, carry uint64
	push := func(digit byte) {
		overflow, product := bits.Mul64(low, 10)
		low, carry = bits.Add64(product, uint64(digit), 0)
		high = high*10 + overflow + carry
	}
	for i, c := range text {
		if c == '.' {
			scale -= len(text) - i - 1
		} else if c != '-' {
			push(c - '0')
		}
	}
	for range scale {
		push(0)
	}
	if text[0] == '-' {
		low, carry = bits.Sub64(0, low, 0)
		high = -high - carry
	}
	return le.AppendUint64(le.AppendUint64(dst, low), high)
}
