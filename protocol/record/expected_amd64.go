package record

import (
	"golang.org/x/sys/cpu"

	"github.com/spillway/spillway/protocol"
)

var canScanExpected = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// schemaField gives the assembly the layout of another package's type.
type schemaField protocol.Field

var _ schemaField

// scanExpected does what scanData's loop would for the members from the key at
// b[i] on, while each has an expected key and a simple value: plain ASCII text,
// a number without exponent, true, false or null. Erratic habits expect any key
// that its hash finds at once. It stops at the quote of any other member, or at
// the closing brace. It reads ahead within b's capacity.
//
//go:noescape
func scanExpected(b []byte, i, previous int, r *Record, h *habits) (end, last int, t traits)
