package nested

import (
	"math"

	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
)

// Coerce says whether a kind accepts v. Where the kind is stored as a number, it
// returns that too: 0 or 1, a two's complement integer, or the bits of a double.
func Coerce(kind protocol.Kind, v record.Value) (uint64, record.Outcome) {
	switch kind {
	case protocol.Boolean:
		set, outcome := v.Bool()
		if set {
			return 1, outcome
		}
		return 0, outcome
	case protocol.Integer:
		integer, outcome := v.Int64()
		return uint64(integer), outcome
	case protocol.Number:
		number, outcome := v.Float64()
		return math.Float64bits(number), outcome
	case protocol.Date:
		days, outcome := v.Date()
		return uint64(days), outcome
	case protocol.Time, protocol.TimeTZ:
		moment, parsed := v.Time(kind == protocol.TimeTZ)
		micros, outcome := moment.MicrosOfDay()
		return uint64(micros), max(parsed, outcome)
	case protocol.Timestamp, protocol.TimestampTZ:
		moment, parsed := v.Timestamp(kind == protocol.TimestampTZ)
		micros, outcome := moment.Micros()
		return uint64(micros), max(parsed, outcome)
	case protocol.Object, protocol.Array:
		if nativeKinds[v.Kind()] != kind {
			return 0, record.Invalid
		}
	}
	return 0, record.Exact
}

// IsNumber reports whether this kind is stored as the number that Coerce returns.
func IsNumber(kind protocol.Kind) bool {
	return protocol.Boolean <= kind && kind <= protocol.TimestampTZ
}

// IsText reports whether a leaf of this kind is stored as a string.
func IsText(kind protocol.Kind) bool { return !IsNumber(kind) && kind != protocol.Union }

// AppendText appends what a leaf that IsText holds for v.
func (n *Node) AppendText(dst []byte, v record.Value) []byte {
	if n.Kind == protocol.String {
		return v.AppendText(dst)
	}
	return v.AppendJSON(dst)
}
