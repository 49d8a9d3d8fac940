package avro

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/buffer/internal/nested"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
)

const (
	nullBranch = 0
	endOfItems = 0
)

// rowEncoder is the nested.Sink that writes Avro's binary encoding.
type rowEncoder struct {
	walker  *nested.Walker
	row     []byte
	start   int      // of the row in it
	present []uint64 // a bit for each column, to visit them in order
	changes []byte
}

func (f *format) NewRowEncoder() buffer.RowEncoder {
	e := &rowEncoder{}
	e.walker = nested.NewWalker(&f.plans, e)
	return e
}

func (e *rowEncoder) AppendRow(dst []byte, r *record.Record) []byte {
	e.start = len(dst)
	dst = appendString(dst, r.ID[:])
	dst = binary.AppendVarint(binary.AppendVarint(dst, r.EmittedAt), r.Stream.SyncID)
	changesAt := len(dst)
	dst = e.appendColumns(binary.AppendVarint(append(dst, endOfItems), r.Stream.Generation), r)

	// The changes precede the columns, but are known only after them.
	changes := r.Changes()
	if len(changes) == 0 {
		return dst
	}
	e.changes = binary.AppendVarint(e.changes[:0], int64(len(changes)))
	for _, change := range changes {
		e.changes = appendString(appendString(appendString(e.changes, change.Field), change.Change), change.Reason)
	}
	dst = slices.Insert(dst, changesAt, e.changes...)
	if cap(e.changes) > writeSize {
		e.changes = nil
	}
	return dst
}

func (e *rowEncoder) appendColumns(dst []byte, r *record.Record) []byte {
	columns, values, present := e.walker.Begin(r)
	e.present = append(e.present[:0], make([]uint64, (len(columns)+63)/64)...)
	for _, column := range present {
		e.present[column>>6] |= 1 << (column & 63)
	}
	next := 0
	for i, word := range e.present {
		for ; word != 0; word &= word - 1 {
			column := i<<6 + bits.TrailingZeros64(word)
			dst, next = appendNulls(dst, column-next), column+1
			n, v := &columns[column], values[column]
			if nested.IsNumber(n.Kind) {
				number, outcome := nested.Coerce(n.Kind, v)
				if r.Note(column, nil, outcome); outcome.Kept() {
					dst = appendNumber(dst, n, number)
				} else {
					dst = append(dst, nullBranch)
				}
			} else if text, ok := v.PlainText(); ok && n.Kind == protocol.String {
				dst = appendString(appendBranch(dst, n), text)
			} else {
				e.row = dst
				e.walker.Column(column)
				dst, e.row = e.row, nil
			}
		}
	}
	return appendNulls(dst, len(columns)-next)
}

func appendNulls(dst []byte, count int) []byte {
	if count > 0 {
		return append(dst, make([]byte, count)...)
	}
	return dst
}

func appendNumber(dst []byte, n *nested.Node, number uint64) []byte {
	switch dst = appendBranch(dst, n); n.Kind {
	case protocol.Boolean:
		return append(dst, byte(number))
	case protocol.Number:
		return binary.LittleEndian.AppendUint64(dst, number)
	}
	return binary.AppendVarint(dst, int64(number))
}

func appendString[Text string | []byte](dst []byte, text Text) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

// appendBranch starts a value that is not null. A branch is below 64, so it takes one byte.
func appendBranch(dst []byte, n *nested.Node) []byte { return append(dst, n.Branch<<1) }

// setLong writes a number over the one byte that was left for it, and makes room if it is longer.
func (e *rowEncoder) setLong(at, number int) {
	var scratch [binary.MaxVarintLen64]byte
	if encoded := binary.AppendVarint(scratch[:0], int64(number)); len(encoded) == 1 {
		e.row[at] = encoded[0]
	} else {
		e.row = slices.Replace(e.row, at, at+1, encoded...)
	}
}

func (e *rowEncoder) Null(*nested.Node) { e.row = append(e.row, nullBranch) }

func (e *rowEncoder) Number(n *nested.Node, number uint64) { e.row = appendNumber(e.row, n, number) }

func (e *rowEncoder) Text(n *nested.Node, v record.Value) {
	row := appendBranch(e.row, n)
	if n.Kind == protocol.String {
		if text, ok := v.PlainText(); ok {
			e.row = appendString(row, text)
			return
		}
	}
	e.row = n.AppendText(append(row, 0), v)
	e.setLong(len(row), len(e.row)-len(row)-1)
}

func (e *rowEncoder) Object(n *nested.Node) { e.row = appendBranch(e.row, n) }

// Option writes nothing: the option's own branch tells it.
func (e *rowEncoder) Option(_, _ *nested.Node) {}

func (e *rowEncoder) BeginArray(n *nested.Node) int {
	e.row = append(appendBranch(e.row, n), endOfItems)
	return len(e.row) - 1
}

func (e *rowEncoder) Element(*nested.Node, int) {}

func (e *rowEncoder) EndArray(_ *nested.Node, countAt, count int) {
	if count > 0 {
		e.row = append(e.row, endOfItems)
		e.setLong(countAt, count)
	}
}

func (e *rowEncoder) RowSize() int { return len(e.row) - e.start }
