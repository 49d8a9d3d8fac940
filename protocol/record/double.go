package record

import (
	"math"
	"math/bits"
	"strconv"
)

// A double gives back every decimal of exactDigits digits, which is less than exactLimit.
const (
	exactDigits = 15
	exactLimit  = 1e15
)

var powersOfFive = func() (powers [25]int64) {
	powers[0] = 1
	for i := range powers[1:] {
		powers[i+1] = 5 * powers[i]
	}
	return powers
}()

// Float64 accepts a number or a numeric string. It is Truncated unless the double
// gives the number back, as its exact value or as its shortest spelling.
func (v Value) Float64() (float64, Outcome) {
	if v.form == wireDouble {
		return v.wireDouble(), Exact
	}
	if v.form == wireInteger && within(v.wireInteger(), exactLimit) {
		return float64(v.wireInteger()), Exact
	}
	if n, scale, negative, ok := v.shortNumber(); ok && n < exactLimit {
		return signed(quotient(n, scale), negative), Exact
	}
	return v.longFloat64()
}

func (v Value) longFloat64() (float64, Outcome) {
	var spare, printed numberSpare
	d, ok := parseDecimal(v.numberText(&spare))
	if !ok {
		return 0, Invalid
	}
	if f, ok := d.unspell(); ok {
		return signed(f, d.negative), Exact
	}
	const maxPoint = 309
	if d.point > maxPoint {
		return 0, TooLarge
	}
	f := d.nearest()
	if math.IsInf(f, 0) {
		return 0, TooLarge
	}
	if d.digits() <= exactDigits && d.point > -300 {
		return f, Exact
	}
	if shortest, _ := parseDecimal(strconv.AppendFloat(printed[:0], f, 'e', -1, 64)); d.equals(&shortest) {
		return f, Exact
	}
	return f, truncatedIf(!d.isExactly(f))
}

// quotient returns n / 10^scale. It is correctly rounded while both are exact doubles.
func quotient(n int64, scale int) float64 { return float64(n) / math.Pow10(scale) }

func signed(f float64, negative bool) float64 {
	if negative {
		return -f
	}
	return f
}

// unspell returns the magnitude of the double whose shortest spelling d is, as most long
// numbers are. It also fails where one 128-bit division cannot tell.
func (d *decimal) unspell() (f float64, ok bool) {
	const maxDigits, maxExactScale, fractionBits, maxShift = 17, 22, 52, 58
	scale := d.digits() - d.point
	if d.digits() > maxDigits || scale < 0 || scale >= int64(len(powersOfFive)) {
		return 0, false
	}
	n := extend(extend(0, d.head), d.tail)
	if n < exactLimit {
		return quotient(n, int(scale)), scale <= maxExactScale
	}

	// In the unit that makes d n<<shift, doubles lie gap apart and d's last digit counts in steps.
	gap := powersOfFive[scale]
	nZeros, gapZeros := bits.LeadingZeros64(uint64(n)), bits.LeadingZeros64(uint64(gap))
	shift := fractionBits + nZeros - gapZeros
	if uint64(n)<<nZeros < uint64(gap)<<gapZeros {
		shift++
	}
	if shift < 0 || shift > maxShift {
		return 0, false
	}
	step := int64(1) << shift
	high, low := bits.Mul64(uint64(n), uint64(step))
	mantissa, remainder := bits.Div64(high, low, uint64(gap))
	above := int64(remainder) // how far d lies above the double
	if 2*above > gap {
		mantissa, above = mantissa+1, above-gap
	}
	fraction := mantissa & (1<<fractionBits - 1) // 0 at a power of two, where the gap changes
	isClosest := 2*max(above, -above) < step
	isShortest := 2*min(n%10*step-above, (10-n%10)*step+above) > gap
	exponent := uint64(1023 + fractionBits - shift - int(scale))
	return math.Float64frombits(exponent<<fractionBits | fraction), fraction != 0 && isClosest && isShortest
}

// maxDoubleDigits is more digits than the exact value of any double, or of a midpoint between two, has.
const maxDoubleDigits = 770

// nearest returns the closest double, in time that does not depend on d's length.
func (d *decimal) nearest() float64 {
	var spare [64]byte
	text := append(spare[:0], "-0."...)
	text = append(text, d.head[:min(len(d.head), maxDoubleDigits)]...)
	text = append(text, d.tail[:min(len(d.tail), max(maxDoubleDigits-len(d.head), 0))]...)
	if d.digits() > maxDoubleDigits {
		text = append(text, '1') // stands for the rest, which is not zero
	}
	text = strconv.AppendInt(append(text, 'e'), max(-400, d.point), 10)
	if !d.negative {
		text = text[1:]
	}
	f, _ := strconv.ParseFloat(borrowString(text), 64) // the only error comes with an infinity
	return f
}

// isExactly reports whether d is the very value of f, its nearest double.
func (d *decimal) isExactly(f float64) bool {
	// A binary fraction ends in 5, which rules out most numbers cheaply.
	if f == 0 || d.digits() > maxDoubleDigits || d.digits() > d.point && d.digit(d.digits()-1) != '5' {
		return false
	}
	var printed [maxDoubleDigits + 16]byte
	exact, _ := parseDecimal(strconv.AppendFloat(printed[:0], f, 'e', maxDoubleDigits, 64))
	return d.equals(&exact)
}
