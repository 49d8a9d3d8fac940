package record

import (
	"encoding/binary"
	"math/bits"
)

// shortValue is the memory at a value of under 128 bytes: its tag and size, its
// member's tag, and that member's payload or its size.
type shortValue [24]byte

const tagNull = numberOfNull << 3

var booleans = [2]Value{falseValue, trueValue}

// takeShortValues does what setWireValue would for the values from b[i] on, while
// each is short, valid and spelled as encoders spell it. It checks a word at a
// time, and so reads ahead within b's capacity.
func (r *Record) takeShortValues(b []byte, i, count int) (end, newCount int) {
	for order := r.plan.order(); count < len(order) && i+len(shortValue{}) <= cap(b); count++ {
		s := (*shortValue)(b[i : i+len(shortValue{}) : i+len(shortValue{})])
		end := i + 2 + int(s[1])
		if uint64(s[0]) != tagData || s[1] >= 0x80 || end > len(b) {
			break
		}
		size, payload := int(s[1])-1, binary.LittleEndian.Uint64(s[3:])
		v, ok := newValue(s[3:], 0, 0), false
		switch v.size = uint32(size); uint64(s[2]) {
		case tagString:
			if int(s[3]) == size-1 {
				v = textValue(b, i+4, end)
				ok = v.traits&damaged == 0
			}
		case tagInteger:
			v.form, ok = wireInteger, varintSize(payload) == size
		case tagDate:
			v.form, ok = wireDate, varintSize(payload) == size && size <= 4
		case tagDouble:
			const notFinite = 0x7ff << 52
			v.form, ok = wireDouble, size == 8 && payload&notFinite != notFinite
		case tagBoolean:
			v, ok = booleans[s[3]&1], size == 1 && s[3] <= 1
		case tagNull:
			v, ok = nullValue, size == 1 && s[3] == 0
		case tagTimestampTZ:
			if int(s[3]) == size-1 {
				v, ok = newValue(b[i+4:end], wireTimestampTZ, 0), s.isInstant(end-i)
			}
		}
		if !ok {
			break
		}
		r.set(int(order[count]), v)
		i = end
	}
	return i, count
}

// varintSize returns the size of the varint that starts word, or more than any short value has if it is longer than word.
func varintSize(word uint64) int {
	lastBit := bits.TrailingZeros64(^word & highBits)
	return (lastBit+1)/8 | lastBit&64<<1
}

// isInstant reports whether the timestamp that ends at s[end] has seconds that
// are surely in range, less than a second of nanoseconds, and no offset.
func (s *shortValue) isInstant(end int) bool {
	const (
		secondsAt, maxSecondsSize = 5, 6
		// Varints compare as numbers do, once their high bits are clear.
		second = 1_000_000_000
		spread = second&0x7f | second>>7&0x7f<<8 | second>>14&0x7f<<16 | second>>21&0x7f<<24 | second>>28<<32
	)
	at := secondsAt + varintSize(binary.LittleEndian.Uint64(s[secondsAt:]))
	if s[secondsAt-1] != 1<<3 || at > secondsAt+maxSecondsSize {
		return false
	}
	nanos := binary.LittleEndian.Uint64(s[at+1:])
	size := varintSize(nanos)
	return at == end || s[at] == 2<<3 && at+1+size == end && nanos&(1<<(8*size)-1)&^highBits < spread
}
