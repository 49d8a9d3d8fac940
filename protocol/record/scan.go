package record

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
)

// The scan functions validate one piece of JSON that starts at b[i], and keep
// nothing of it. They return its end, or ^offset of the first byte that is wrong.

// maxDepth is how many arrays and objects may nest within one value.
const maxDepth = 1000

// peek returns 0, which JSON allows nowhere, outside b.
func peek(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n') }
func isDigit(c byte) bool { return c-'0' <= 9 }

func skipSpace(b []byte, i int) int {
	for uint(i) < uint(len(b)) && isSpace(b[i]) {
		i++
	}
	return i
}

// skipLoose is skipSpace that adds loose to t if there was any.
func skipLoose(b []byte, i int, t traits) (int, traits) {
	for uint(i) < uint(len(b)) && isSpace(b[i]) {
		i++
		t |= loose
	}
	return i, t
}

func skipDigits(b []byte, i int) int {
	for ; i+8 <= len(b); i += 8 {
		if others := nonDigits(binary.LittleEndian.Uint64(b[i:]) ^ zeros); others != 0 {
			return i + bits.TrailingZeros64(others)/8
		}
	}
	for isDigit(peek(b, i)) {
		i++
	}
	return i
}

// scanValue scans a value that lies depth levels down.
func scanValue(b []byte, i, depth int) (end int, f form, t traits) {
	switch peek(b, i) {
	case '"':
		end, t = scanString(b, i)
		return end, formString, t
	case '{':
		end, t = scanContainer(b, i, depth, '}')
		return end, formObject, t
	case '[':
		end, t = scanContainer(b, i, depth, ']')
		return end, formArray, t
	case 'n':
		return scanWord(b, i, "null"), formNull, 0
	case 't':
		return scanWord(b, i, "true"), formBool, 0
	case 'f':
		return scanWord(b, i, "false"), formBool, 0
	}
	return scanNumber(b, i), formNumber, 0
}

// valueAt returns what scanValue found at b[i:end].
func valueAt(b []byte, i, end int, f form, t traits) Value {
	if f == formString {
		i, end = i+1, end-1
	}
	return newValue(b[i:end], f, t)
}

func hasWord(b []byte, i int, word string) bool {
	return len(b)-i >= len(word) && string(b[i:i+len(word)]) == word
}

func scanWord(b []byte, i int, word string) int {
	if hasWord(b, i, word) {
		return i + len(word)
	}
	for n := 0; peek(b, i) == word[n]; n++ {
		i++
	}
	return ^i
}

func scanNumber(b []byte, i int) int {
	if peek(b, i) == '-' {
		i++
	}
	end := skipDigits(b, i)
	if end == i {
		return ^i
	}
	if b[i] == '0' && end > i+1 {
		return ^(i + 1)
	}
	if peek(b, end) == '.' {
		i = end + 1
		if end = skipDigits(b, i); end == i {
			return ^i
		}
	}
	if peek(b, end)|0x20 == 'e' {
		i = end + 1
		if sign := peek(b, i); sign == '+' || sign == '-' {
			i++
		}
		if end = skipDigits(b, i); end == i {
			return ^i
		}
	}
	return end
}

func scanString(b []byte, i int) (int, traits) {
	end, high := plainRun(b, i+1)
	if !high && peek(b, end) == '"' {
		return end + 1, 0
	}
	return finishString(b, i, end, high)
}

// finishString goes on from i with a string that is more than plain ASCII.
func finishString(b []byte, start, i int, high bool) (int, traits) {
	var t traits
	for peek(b, i) == '\\' {
		t |= escaped
		if c := peek(b, i+1); c != '/' && shortEscapes[c] != 0 {
			i += 2
		} else {
			r, size := decodeEscape(b[i:])
			if size <= 0 {
				return ^(i - size), 0
			}
			i += size
			if t |= loose; utf16.IsSurrogate(r) {
				t |= damaged
			}
		}
		if peek(b, i) != '\\' {
			var more bool
			i, more = plainRun(b, i)
			high = high || more
		}
	}
	if peek(b, i) != '"' {
		return ^i, 0
	}
	if high && !validText(b, start+1, i) {
		t |= escaped | loose | damaged
	}
	return i + 1, t
}

// scanColon scans from the end of a key to the start of its value.
func scanColon(b []byte, i int, t traits) (int, traits) {
	if peek(b, i) != ':' {
		if i, t = skipLoose(b, i, t); peek(b, i) != ':' {
			return ^i, t
		}
	}
	return skipLoose(b, i+1, t)
}

func scanContainer(b []byte, i, depth int, closer byte) (int, traits) {
	if depth == maxDepth {
		return ^i, tooDeep
	}
	i, all := skipLoose(b, i+1, 0)
	if peek(b, i) == closer {
		return i + 1, all
	}
	for {
		var t traits
		if closer == '}' {
			if peek(b, i) != '"' {
				return ^i, 0
			}
			if i, t = scanString(b, i); i < 0 {
				return i, 0
			}
			if i, all = scanColon(b, i, all|t); i < 0 {
				return i, 0
			}
		}
		if i, _, t = scanValue(b, i, depth+1); i < 0 {
			return i, t
		}
		i, all = skipLoose(b, i, all|t)
		switch peek(b, i) {
		case ',':
			i, all = skipLoose(b, i+1, all)
		case closer:
			return i + 1, all
		default:
			return ^i, 0
		}
	}
}
