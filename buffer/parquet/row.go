package parquet

import (
	"encoding/binary"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/buffer/internal/nested"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
)

// rowEncoder is the nested.Sink that writes cells.
type rowEncoder struct {
	walker *nested.Walker
	row    []byte
	start  int // of the row in it
	// repeats is the repetition level of the next cell.
	repeats uint8
	// nullEnd is where the row's latest null cell ends.
	nullEnd int
}

func (f *fileFormat) NewRowEncoder() buffer.RowEncoder {
	e := &rowEncoder{}
	e.walker = nested.NewWalker(&f.plans, e)
	return e
}

func (e *rowEncoder) AppendRow(dst []byte, r *record.Record) []byte {
	e.start, e.nullEnd = len(dst), 0
	dst = appendTextCell(dst, rawIDTag, r.ID[:])
	dst = appendNumberCell(dst, makeTag(extractedAtColumn, 0, 8), uint64(r.EmittedAt))
	columns, values, present := e.walker.Begin(r)
	for _, i := range present {
		n, v := &columns[i], values[i]
		if nested.IsNumber(n.Kind) {
			bits, outcome := nested.Coerce(n.Kind, v)
			if r.Note(int(i), nil, outcome); outcome.Kept() {
				dst = appendNumberCell(dst, leafTag(n, 0), bits)
			}
		} else if text, ok := v.PlainText(); ok && n.Kind == protocol.String {
			dst = appendTextCell(dst, leafTag(n, 0), text)
		} else {
			e.row = dst
			e.walker.Column(int(i))
			dst, e.row = e.row, nil
		}
	}
	for i, change := range r.Changes() {
		repeats := uint8(min(i, 1))
		dst = appendTextCell(dst, makeTag(changedFieldColumn, repeats, 0), change.Field)
		dst = appendTextCell(dst, makeTag(changeColumn, repeats, 0), change.Change)
		dst = appendTextCell(dst, makeTag(reasonColumn, repeats, 0), change.Reason)
	}
	return dst
}

var kindWidths = func() (byKind [16]uint8) {
	for kind, s := range storages {
		byKind[kind] = widths[s]
	}
	return byKind
}()

// leafTag is for a value of n that is present.
func leafTag(n *nested.Node, repeats uint8) tag {
	return makeTag(firstUserColumn+int(n.Leaf), repeats, kindWidths[n.Kind&15])
}

// appendNulls ends every leaf of n at a definition level. It widens the last
// cell if it can, so that a row does not grow with the members that it lacks.
func (e *rowEncoder) appendNulls(n *nested.Node, defined uint8) {
	t := makeTag(firstUserColumn+int(n.Leaf), e.repeats, nullWidth)
	if e.nullEnd == len(e.row) {
		last := e.row[len(e.row)-nullCellSize:]
		if lastDefined, columns := readNullCell(last); lastDefined == defined && tagOf(last)+makeTag(columns, 0, 0) == t {
			binary.LittleEndian.PutUint32(last[tagSize+1:], uint32(columns+n.Leaves()))
			return
		}
	}
	e.row = binary.LittleEndian.AppendUint32(append(t.appendTo(e.row), defined), uint32(n.Leaves()))
	e.nullEnd = len(e.row)
}

func (e *rowEncoder) Null(n *nested.Node) {
	if n.Defined > 1 {
		e.appendNulls(n, n.Defined-1)
	}
}

func (e *rowEncoder) Number(n *nested.Node, bits uint64) {
	e.row = appendNumberCell(e.row, leafTag(n, e.repeats), bits)
}

func (e *rowEncoder) Text(n *nested.Node, v record.Value) {
	row := appendTextCell(e.row, leafTag(n, e.repeats), "")
	e.row = n.AppendText(row, v)
	binary.LittleEndian.PutUint32(e.row[len(row)-lengthSize:], uint32(len(e.row)-len(row)))
}

func (e *rowEncoder) Object(*nested.Node) {}

func (e *rowEncoder) Option(union, option *nested.Node) {
	e.row = appendTextCell(e.row, leafTag(union, e.repeats), union.OptionName(option))
	for i := range union.Children {
		if other := &union.Children[i]; other != option {
			e.Null(other)
		}
	}
}

func (e *rowEncoder) BeginArray(*nested.Node) int { return int(e.repeats) }

func (e *rowEncoder) Element(n *nested.Node, index int) {
	if index > 0 {
		e.repeats = n.Repeats + 1
	}
}

func (e *rowEncoder) EndArray(n *nested.Node, repeatsBefore, count int) {
	e.repeats = uint8(repeatsBefore)
	if count == 0 {
		e.appendNulls(n, n.Defined)
	}
}

func (e *rowEncoder) RowSize() int { return len(e.row) - e.start }
