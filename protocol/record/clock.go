package record

import (
	"bytes"
	"strings"
	"time"
)

const (
	// maxClockText is the length past which text is no date or time.
	maxClockText = 128
	maxYear      = 999_999_999
)

// clockParser reads the parts of a date or time from left to right.
type clockParser struct {
	text []byte
	at   int
	clock
}

func parseClock(text []byte) clock {
	if c, ok := isoClock(text); ok {
		return c
	}
	return anyClock(text)
}

func anyClock(text []byte) clock {
	if len(text) > maxClockText {
		return clock{outcome: Invalid}
	}
	p := clockParser{text: text}
	if !p.parse() {
		return clock{outcome: Invalid}
	}
	return p.clock
}

func (p *clockParser) parse() bool {
	if peek(p.text, 2) == ':' || peek(p.text, 1) == ':' {
		return p.timeOfDay() && p.zone()
	}
	beforeChrist := p.cutEra()
	if !p.date(beforeChrist) {
		return false
	}
	if p.at == len(p.text) {
		return true
	}
	if p.skip('T') || p.skip(' ') || p.skip('t') {
		return p.timeOfDay() && p.zone()
	}
	return false
}

func (p *clockParser) cutEra() (beforeChrist bool) {
	if n := len(p.text) - len(" BC"); n > 0 && p.text[n] == ' ' {
		if era := string(p.text[n:]); era == " BC" || era == " AD" {
			p.text = p.text[:n]
			return era == " BC"
		}
	}
	return false
}

func (p *clockParser) skip(c byte) bool {
	if peek(p.text, p.at) != c {
		return false
	}
	p.at++
	return true
}

// number reads from least to most digits, or returns -1.
func (p *clockParser) number(least, most int) (n int64) {
	start := p.at
	for ; p.at-start < most && isDigit(peek(p.text, p.at)); p.at++ {
		n = n*10 + int64(p.text[p.at]-'0')
	}
	if p.at-start < least {
		return -1
	}
	return n
}

func (p *clockParser) date(beforeChrist bool) bool {
	year, month, day := p.dateParts()
	if beforeChrist {
		if year < 1 {
			return false
		}
		year = 1 - year
	}
	if !isDate(year, month, day) {
		return false
	}
	if year > maxYear || year < -maxYear {
		p.outcome = TooLarge
	}
	p.Seconds, p.parts = daysSince1970(year, month, day)*secondsPerDay, hasDate
	return true
}

// dateParts returns a month of 0 if there is no date.
func (p *clockParser) dateParts() (year, month, day int64) {
	start, negative := skipSign(p.text, 0)
	p.at = start
	digits := skipDigits(p.text, start) - start
	after := peek(p.text, start+digits)
	// Digits that are followed by no month hold the month and day too.
	joined := start == 0 && (digits == 6 || digits == 8) && (after == 0 || after|0x20 == 't' || after == ' ')
	if joined {
		digits -= 4
	}
	switch year = p.number(digits, digits); {
	case digits == 2 && start == 0:
		year += 2000
	case digits < 4 || digits > 18:
		return 0, 0, 0
	case negative:
		year = -year
	}
	if joined {
		return year, p.number(2, 2), p.number(2, 2)
	}
	p.skipSeparator()
	if month = p.monthName(); month == 0 {
		month = p.number(1, 2)
		if !p.skipSeparator() {
			return 0, 0, 0
		}
	} else {
		p.skipSeparator()
	}
	return year, month, p.number(1, 2)
}

func (p *clockParser) skipSeparator() bool {
	return p.skip('-') || p.skip('/') || p.skip('.') || p.skip(' ')
}

func (p *clockParser) monthName() int64 {
	const length = 3
	if name := p.text[p.at:]; len(name) >= length && !isDigit(name[0]) {
		for month := time.January; month <= time.December; month++ {
			if strings.EqualFold(borrowString(name[:length]), month.String()[:length]) {
				p.at += length
				return int64(month)
			}
		}
	}
	return 0
}

// longestMonths has room for any month that four bits can name.
var longestMonths = [16]uint8{1: 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func isDate(year, month, day int64) bool {
	return uint64(month) <= 12 && uint64(day-1) < uint64(longestMonths[month&15]) && (month<<5|day != 2<<5|29 || isLeap(year))
}

func isLeap(year int64) bool { return year&3 == 0 && (year%25 != 0 || year&15 == 0) }

// daysSince1970 is several times faster than time.Date. It counts years from
// March, so that a leap day comes last, and from an origin before every year.
func daysSince1970(year, month, day int64) int64 {
	const (
		cycles       = maxYear/400 + 2
		daysPerCycle = 146_097
		daysTo1970   = 719_468
	)
	early := (month - 3) >> 63 // -1 before March; a branch could not be foreseen
	year, month = year+early, month-3+12&early
	y := uint64(year + 400*cycles)
	days := y*365 + y/4 - y/100 + y/400 + (153*uint64(month)+2)/5
	return int64(days) + day - 1 - daysPerCycle*cycles - daysTo1970
}

func (p *clockParser) timeOfDay() bool {
	hour := p.number(1, 2)
	if !p.skip(':') {
		return false
	}
	minute, second := p.number(2, 2), int64(0)
	hasSeconds := p.skip(':')
	if hasSeconds {
		second = p.number(2, 2)
	}
	p.Seconds += hour*3600 + minute*60 + second
	p.parts |= hasTime
	if hasSeconds && (p.skip('.') || p.skip(',')) && !p.fraction() {
		return false
	}
	return uint64(hour) < 24 && uint64(minute) < 60 && uint64(second) < 60
}

func (p *clockParser) fraction() bool {
	start := p.at
	nanos := p.number(1, 9)
	p.Nanos = int32(nanos) * [...]int32{0, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}[p.at-start]
	for ; isDigit(peek(p.text, p.at)); p.at++ {
		p.outcome = max(p.outcome, truncatedIf(p.text[p.at] != '0'))
	}
	return nanos >= 0
}

// zone reads all that is left, which may be nothing.
func (p *clockParser) zone() bool {
	if p.at == len(p.text) {
		return true
	}
	p.parts |= hasZone
	p.skip(' ')
	rest := p.text[p.at:]
	if len(rest) == 1 {
		return rest[0]|0x20 == 'z'
	}
	// Java adds the region to an offset, as in +01:00[Europe/Paris].
	if peek(rest, len(rest)-1) == ']' {
		rest, _, _ = bytes.Cut(rest, []byte("["))
		p.text = p.text[:p.at+len(rest)]
	}
	if hasWord(rest, 0, "GMT") || hasWord(rest, 0, "UTC") {
		p.at += len("GMT")
	}
	if c := peek(p.text, p.at); c == '+' || c == '-' {
		return p.offset()
	}
	var known bool
	p.Offset, known = namedOffset(rest, p.clock)
	return known
}

const maxOffset = 18 * 3600

func (p *clockParser) offset() bool {
	var negative bool
	p.at, negative = skipSign(p.text, p.at)
	start := p.at
	seconds := p.number(1, 2) * 3600
	if p.at-start == 2 || peek(p.text, p.at) == ':' {
		for unit := int64(60); unit > 0 && seconds >= 0 && p.at < len(p.text); unit /= 60 {
			p.skip(':')
			n := p.number(2, 2)
			if uint64(n) >= 60 {
				return false
			}
			seconds += n * unit
		}
	}
	if p.Offset = int32(seconds); negative {
		p.Offset = -p.Offset
	}
	return uint64(seconds) <= maxOffset && p.at == len(p.text)
}
