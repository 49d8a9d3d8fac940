//go:build !amd64

package record

import "unicode/utf8"

func plainRun(b []byte, i int) (end int, high bool) { return plainRunPortable(b, i) }

func validText(b []byte, start, end int) bool { return utf8.Valid(b[start:end]) }

// Here scanData's own loop takes every member.
var canScanExpected = false

func scanExpected(_ []byte, i, previous int, _ *Record, _ *habits) (end, last int, t traits) {
	return i, previous, 0
}
