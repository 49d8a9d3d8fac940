package record

import (
	"encoding/binary"
	"math/bits"
)

const (
	everyByte = 0x0101010101010101
	highBits  = 0x80 * everyByte
)

// plainRunPortable returns the place of the first quote, backslash or control
// character from i on, or len(b), and whether it passed a byte above ASCII.
func plainRunPortable(b []byte, i int) (end int, high bool) {
	var passed uint64
	for ; i+8 <= len(b); i += 8 {
		word := binary.LittleEndian.Uint64(b[i:])
		// Flipping bit 1 moves the quote to 0x20, next to the control characters.
		low := (word ^ 2*everyByte) - 0x21*everyByte
		backslash := (word ^ '\\'*everyByte) - everyByte
		if stops := (low | backslash) &^ word & highBits; stops != 0 {
			passed |= word & (stops ^ (stops - 1))
			return i + bits.TrailingZeros64(stops)/8, passed&highBits != 0
		}
		passed |= word
	}
	for ; i < len(b) && b[i] >= ' ' && b[i] != '"' && b[i] != '\\'; i++ {
		passed |= uint64(b[i])
	}
	return i, passed&highBits != 0
}

// shortWord returns 1 to 7 bytes as a little-endian word, with few branches on their number.
func shortWord(b []byte) uint64 {
	n := uint(len(b))
	if n >= 4 {
		return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4)&63)
	}
	return uint64(b[0]) | uint64(b[n/2])<<(8*(n/2)&63) | uint64(b[n-1])<<(8*(n-1)&63)
}
