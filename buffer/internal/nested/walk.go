package nested

import (
	"slices"
	"strconv"

	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
)

// Sink takes the coerced values of a column, depth first and in schema order.
type Sink interface {
	Null(n *Node)
	// Number takes 0 or 1 for a Boolean, the bits of a double for a Number, and otherwise an int64.
	Number(n *Node, bits uint64)
	// Text takes a value for n.AppendText.
	Text(n *Node, v record.Value)
	// Object is followed by a value for each member.
	Object(n *Node)
	// Option is followed by a value for the option, which is not null.
	Option(union, option *Node)
	// BeginArray returns a mark for EndArray. Between them, Element precedes each value.
	BeginArray(n *Node) (mark int)
	Element(n *Node, index int)
	EndArray(n *Node, mark, count int)
	// RowSize returns the bytes of the row so far.
	RowSize() int
}

// Walker coerces the values of records, notes what changes, and passes them to a Sink.
type Walker struct {
	plans *Plans
	sink  Sink

	schema *protocol.Type
	root   *Node

	record  *record.Record
	field   int
	path    []step
	members []record.Value // a stack, with a place for each member of each open object
	text    []byte
	outline record.Outline
}

// step is a member's name, or else an element's index.
type step struct {
	name  string
	index int
}

const (
	notAnElement = -1
	// maxKeptText keeps one huge key from holding memory for the rest of a sync.
	maxKeptText = 64 << 10
)

// NewWalker returns a Walker for one goroutine.
func NewWalker(plans *Plans, sink Sink) *Walker {
	return &Walker{plans: plans, sink: sink}
}

// A stream without a schema has one column, whose value only Column knows.
var onlyColumn, unsplit = []int32{0}, []record.Value{{}}

// Begin starts on a record. It returns the columns, their values, and the places of those that have one, in any order.
func (w *Walker) Begin(r *record.Record) (columns []Node, values []record.Value, present []int32) {
	if w.schema != r.Stream.Schema {
		w.schema, w.root = r.Stream.Schema, w.plans.Root(r.Stream.Schema)
	}
	w.record = r
	if len(w.schema.Fields) == 0 {
		return w.root.Children, unsplit, onlyColumn
	}
	r.NoteUndeclared()
	return w.root.Children, r.Fields, r.Present
}

// Column walks the value of one column. A format is quicker to take a column
// that IsNumber, or a String with plain text, by itself.
func (w *Walker) Column(i int) {
	if len(w.schema.Fields) == 0 {
		w.sink.Text(&w.root.Children[0], w.record.Data())
		return
	}
	w.field = i
	w.outline.Reset()
	w.value(&w.root.Children[i], w.record.Fields[i])
}

func (w *Walker) value(n *Node, v record.Value) {
	switch {
	case v.IsNull():
		w.sink.Null(n)
		return
	case n.Kind == protocol.String:
		w.sink.Text(n, v)
		return
	case n.Kind == protocol.Union:
		w.union(n, v)
		return
	}
	bits, outcome := Coerce(n.Kind, v)
	if outcome != record.Exact {
		w.note(outcome)
	}
	switch {
	case !outcome.Kept():
		w.sink.Null(n)
	case IsNumber(n.Kind):
		w.sink.Number(n, bits)
	case n.Group == nil:
		w.sink.Text(n, v)
	case n.Kind == protocol.Object:
		w.object(n, v)
	default:
		w.array(n, v)
	}
}

func (w *Walker) union(n *Node, v record.Value) {
	option := choose(n.Children, v)
	if option == nil {
		w.note(record.Invalid)
		w.sink.Null(n)
		return
	}
	w.sink.Option(n, option)
	w.value(option, v)
}

func (w *Walker) array(n *Node, v record.Value) {
	mark, depth, count := w.sink.BeginArray(n), len(w.path), 0
	w.path = append(w.path, step{})
	elements := w.outline.Elements(v) // not in the loop's header, which would copy it for each element
	for ; elements.Next(); count++ {
		if count > 0 && w.record.MaxRow > 0 && w.sink.RowSize() > w.record.MaxRow {
			break // only arrays can make a row far larger than its JSON
		}
		w.path[depth].index = count
		w.sink.Element(n, count)
		w.value(&n.Children[0], elements.Value())
	}
	w.path = w.path[:depth]
	w.sink.EndArray(n, mark, count)
}

func (w *Walker) object(n *Node, v record.Value) {
	base, depth := len(w.members), len(w.path)
	w.members = slices.Grow(w.members, len(n.fields))[:base+len(n.fields)]
	next, members := 0, w.outline.Members(v)
	for members.Next() {
		if i := n.place(w.plain(members.Key()), next); i >= 0 {
			if earlier := w.members[base+i]; !earlier.IsNull() && members.Value().Displaces(earlier) {
				w.noteMember(members.Key(), record.Truncated)
			}
			w.members[base+i], next = members.Value(), i+1
		} else if !members.Value().IsNull() {
			w.noteMember(members.Key(), record.Invalid)
		}
	}
	if cap(w.text) > maxKeptText {
		w.text = nil
	}
	w.sink.Object(n)
	for i := range n.Children {
		w.path = append(w.path[:depth], step{name: n.fields[i].Name, index: notAnElement})
		w.value(&n.Children[i], w.members[base+i])
	}
	clear(w.members[base:])
	w.members, w.path = w.members[:base], w.path[:depth]
}

func (w *Walker) plain(key record.Value) []byte {
	if text, ok := key.PlainText(); ok {
		return text
	}
	w.text = key.AppendText(w.text[:0])
	return w.text
}

// place returns the index of the member with this name, or -1. Most often it is the expected one.
func (g *Group) place(name []byte, expected int) int {
	if expected < len(g.fields) && g.fields[expected].Name == string(name) {
		return expected
	}
	if g.places == nil {
		return slices.IndexFunc(g.fields, func(field protocol.Field) bool { return field.Name == string(name) })
	}
	if i, ok := g.places[string(name)]; ok {
		return i
	}
	return -1
}

func (w *Walker) note(outcome record.Outcome) {
	if len(w.path) == 0 {
		w.record.Note(w.field, nil, outcome)
		return
	}
	w.spellPath()
	w.record.Note(w.field, w.text[:len(w.text)-1], outcome)
}

func (w *Walker) noteMember(key record.Value, outcome record.Outcome) {
	w.spellPath()
	w.text = key.AppendText(w.text)
	w.record.Note(w.field, w.text, outcome)
}

// spellPath sets text to the path below the column, with a dot after each step.
func (w *Walker) spellPath() {
	w.text = w.text[:0]
	for _, step := range w.path {
		if step.index == notAnElement {
			w.text = append(append(w.text, step.name...), '.')
		} else {
			w.text = append(strconv.AppendInt(append(w.text, '['), int64(step.index), 10), "]."...)
		}
	}
}
