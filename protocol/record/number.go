package record

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// numberSpare has room for the text of every protobuf number and most numeric strings.
type numberSpare [48]byte

// maxEscapedNumber keeps a huge text in a numeric column from being copied.
const maxEscapedNumber = 8 << 10

// numberText returns the text of a number or a string, or else nothing.
func (v Value) numberText(spare *numberSpare) []byte {
	switch {
	case v.form == formNumber, v.NeedsNoEscape():
		return v.raw()
	case v.Kind() == KindNumber:
		return v.appendWireNumber(spare[:0])
	case v.form == formString && v.size <= maxEscapedNumber:
		return v.appendString(spare[:0])
	}
	return nil
}

// integer accepts a number with no fraction, and a string of digits.
func (v Value) integer(spare *numberSpare) (decimal, bool) {
	d, ok := parseDecimal(v.numberText(spare))
	return d, ok && d.digits() <= d.point && (d.bare || v.Kind() == KindNumber)
}

// shortNumber reads a JSON number of up to 16 characters and no exponent, or an integer
// of up to 18, as magnitude / 10^scale. It takes eight digits at a time.
func (v Value) shortNumber() (magnitude int64, scale int, negative, ok bool) {
	if v.form != formNumber {
		return 0, 0, false, false
	}
	text := v.raw()
	if negative = text[0] == '-'; negative {
		text = text[1:]
	}
	if len(text) > 16 {
		magnitude, ok = longDigits(text)
		return magnitude, 0, negative, ok
	}
	low := lastDigits(text)
	var high uint64
	if len(text) > 8 {
		high = (binary.LittleEndian.Uint64(text) ^ zeros) << (8 * uint(16-len(text)) & 63)
	}
	// A digit is now below 16. Of the other characters, e and E have bit 6, and the point has bit 4.
	if (high|low)&(0x40*everyByte) != 0 {
		return 0, 0, false, false
	}
	if point := low & (0x10 * everyByte); point != 0 {
		low, high, scale = withoutPoint(low, point)|high>>56, high<<8, bits.LeadingZeros64(point)/8
	} else if point := high & (0x10 * everyByte); point != 0 {
		high, scale = withoutPoint(high, point), 8+bits.LeadingZeros64(point)/8
	}
	if magnitude = eightDigits(low); high != 0 {
		magnitude += eightDigits(high) * 1e8
	}
	return magnitude, scale, negative, true
}

// longDigits reads 17 or 18 digits, as many generated keys have.
func longDigits(text []byte) (n int64, ok bool) {
	if len(text) > 18 {
		return 0, false
	}
	for _, part := range [...][]byte{text[:len(text)-16], text[:len(text)-8], text} {
		digits := lastDigits(part)
		if nonDigits(digits) != 0 {
			return 0, false
		}
		n = n*1e8 + eightDigits(digits)
	}
	return n, true
}

// extend returns n with digits written after it, which must fit.
func extend(n int64, digits []byte) int64 {
	for ; len(digits) > 8; digits = digits[8:] {
		n = n*1e8 + eightDigits(lastDigits(digits[:8]))
	}
	if len(digits) == 0 {
		return n
	}
	return n*powersOfFive[len(digits)]<<len(digits) + eightDigits(lastDigits(digits))
}

const zeros = '0' * everyByte

// nonDigits sets the high bit of the first byte of values that is above 9, and of none before it.
func nonDigits(values uint64) uint64 { return (values + 0x76*everyByte | values) & highBits }

// lastDigits returns the values of the last eight characters of text, which is
// not empty, after as many zeros as it lacks. The first is the lowest byte.
func lastDigits(text []byte) uint64 {
	if len(text) >= 8 {
		return binary.LittleEndian.Uint64(text[len(text)-8:]) ^ zeros
	}
	return (shortWord(text) ^ zeros) << (8 * uint(8-len(text)) & 63)
}

// withoutPoint moves the digits before the point, which is bit 4 of its byte, up into its place.
func withoutPoint(digits, point uint64) uint64 {
	return digits&(point>>4-1)<<8 | digits&-(point<<4)
}

func eightDigits(digits uint64) int64 {
	pairs := digits * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	fours := pairs * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(fours * (10000<<32 + 1) >> 32)
}

// Int64 accepts a number with no fraction, like 3, 3.0 or 3e2, and a string of digits.
func (v Value) Int64() (int64, Outcome) {
	if v.form == wireInteger {
		return v.wireInteger(), Exact
	}
	if n, scale, negative, ok := v.shortNumber(); ok && scale == 0 {
		if negative {
			n = -n
		}
		return n, Exact
	}
	return v.longInt64()
}

func (v Value) longInt64() (int64, Outcome) {
	var spare numberSpare
	d, ok := v.integer(&spare)
	if !ok {
		return 0, Invalid
	}
	if n, fits := d.whole(); fits {
		return n, Exact
	}
	return 0, TooLarge
}

// milliseconds reads an emitted_at, which some sources give with a fraction.
func (v Value) milliseconds() (int64, bool) {
	if n, outcome := v.Int64(); outcome == Exact || v.form != formNumber {
		return n, outcome == Exact
	}
	d, _ := parseDecimal(v.raw())
	return d.whole()
}

// AppendInteger appends what Int64 accepts, up to maxDigits digits, as plain
// decimal text. It leaves dst as it is unless the value is kept.
func (v Value) AppendInteger(dst []byte, maxDigits int) ([]byte, Outcome) {
	if text := v.plainDecimal(maxDigits, 0); text != nil {
		return append(dst, text...), Exact
	}
	if v.form == wireInteger && maxDigits >= 19 {
		return strconv.AppendInt(dst, v.wireInteger(), 10), Exact
	}
	var spare numberSpare
	d, ok := v.integer(&spare)
	if !ok {
		return dst, Invalid
	}
	return d.appendRounded(dst, maxDigits, 0)
}

// AppendDecimal appends a number or a numeric string as plain decimal text with no
// trailing zeros, rounded half away from zero to scale digits after the point.
// It leaves dst as it is unless the value is kept.
func (v Value) AppendDecimal(dst []byte, integerDigits, scale int) ([]byte, Outcome) {
	if text := v.plainDecimal(integerDigits, scale); text != nil {
		return append(dst, text...), Exact
	}
	var spare numberSpare
	d, ok := parseDecimal(v.numberText(&spare))
	if !ok {
		return dst, Invalid
	}
	return d.appendRounded(dst, integerDigits, scale)
}

// plainDecimal returns what appendRounded would spell, if a JSON number starts with just that, and otherwise nil.
func (v Value) plainDecimal(integerDigits, scale int) []byte {
	if v.form != formNumber {
		return nil
	}
	text := v.raw()
	start, negative := skipSign(text, 0)
	point := skipDigits(text, start)
	if point < len(text) {
		if text[point] != '.' || skipDigits(text, point+1) < len(text) {
			return nil
		}
		for len(text) > point && (text[len(text)-1] == '0' || len(text) == point+1) {
			text = text[:len(text)-1]
		}
	}
	if point-start > integerDigits || len(text)-point-1 > scale || negative && string(text) == "-0" {
		return nil
	}
	return text
}
