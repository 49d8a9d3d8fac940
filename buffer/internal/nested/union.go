package nested

import (
	"slices"

	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
)

// mergeOptions adds options to merged, leaving no union and one object at most.
// Of arrays it leaves one with items and one without.
func mergeOptions(merged, options []*protocol.Type) []*protocol.Type {
	for _, option := range options {
		if option.Kind == protocol.Union {
			merged = mergeOptions(merged, option.Options)
			continue
		}
		i := slices.IndexFunc(merged, func(t *protocol.Type) bool {
			return t.Kind == option.Kind && (t.Items == nil) == (option.Items == nil)
		})
		switch {
		case i < 0:
			merged = append(merged, option)
		case option.Items != nil:
			merged[i] = &protocol.Type{Kind: protocol.Array, Items: either(merged[i].Items, option.Items)}
		case len(option.Fields) > 0:
			merged[i] = &protocol.Type{Kind: protocol.Object, Fields: mergeFields(merged[i].Fields, option.Fields)}
		}
	}
	return merged
}

func mergeFields(first, second []protocol.Field) []protocol.Field {
	fields := slices.Clone(first)
	places := make(map[string]int, len(first))
	for i, field := range first {
		places[field.Name] = i
	}
	for _, field := range second {
		if i, ok := places[field.Name]; ok {
			fields[i].Type = either(fields[i].Type, field.Type)
		} else {
			fields = append(fields, field)
		}
	}
	return fields
}

func either(a, b *protocol.Type) *protocol.Type {
	return &protocol.Type{Kind: protocol.Union, Options: []*protocol.Type{a, b}}
}

// nativeKinds gives the type that each kind of JSON value is without coercion.
var nativeKinds = [...]protocol.Kind{
	record.KindBool: protocol.Boolean, record.KindNumber: protocol.Number, record.KindString: protocol.String,
	record.KindObject: protocol.Object, record.KindArray: protocol.Array,
}

// choose returns the option for v: one of its own JSON kind, or else the first
// that keeps it exactly, or else the first that keeps it at all, or else nil.
func choose(options []Node, v record.Value) *Node {
	native := nativeKinds[v.Kind()]
	if native == protocol.Number {
		if integer := find(options, protocol.Integer); integer != nil {
			if _, outcome := v.Int64(); outcome == record.Exact {
				return integer
			}
		}
	}
	var best *Node
	if best = find(options, native); best != nil {
		if _, outcome := Coerce(native, v); outcome.Kept() {
			return best
		}
		best = nil
	}
	for i := range options {
		switch _, outcome := Coerce(options[i].Kind, v); {
		case outcome == record.Exact:
			return &options[i]
		case outcome.Kept() && best == nil:
			best = &options[i]
		}
	}
	return best
}

func find(options []Node, kind protocol.Kind) *Node {
	for i := range options {
		if options[i].Kind == kind {
			return &options[i]
		}
	}
	return nil
}
