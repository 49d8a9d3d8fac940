package record

import "encoding/binary"

// isoClock reads the spellings that nearly all sources use, a word at a time:
// 2024-03-09, then perhaps T07:05:01, up to eight decimals, and Z or +01:00.
// What it declines is left to clockParser, which agrees with it on the rest.
func isoClock(text []byte) (c clock, ok bool) {
	const dateEnd, timeEnd = len("2024-03-09"), len("2024-03-09T07:05:01")
	if len(text) < dateEnd {
		return c, false
	}
	year, month, day, ok := digitPairsOf(binary.LittleEndian.Uint64(text[2:]), '-')
	tens, ones := text[0]-'0', text[1]-'0'
	year += int64(tens)*1000 + int64(ones)*100
	if !ok || tens > 9 || ones > 9 || !isDate(year, month, day) {
		return c, false
	}
	c.Seconds, c.parts = daysSince1970(year, month, day)*secondsPerDay, hasDate
	if len(text) < timeEnd {
		return c, len(text) == dateEnd
	}
	hour, minute, second, ok := digitPairsOf(binary.LittleEndian.Uint64(text[dateEnd+1:]), ':')
	if !ok || text[dateEnd] != 'T' && text[dateEnd] != ' ' || hour > 23 || minute > 59 || second > 59 {
		return c, false
	}
	c.Seconds, c.parts = c.Seconds+hour*3600+minute*60+second, hasDate|hasTime

	end := len(text)
	if text[end-1] == 'Z' {
		end, c.parts = end-1, c.parts|hasZone
	} else if sign := text[end-len("+01:00")]; sign == '+' || sign == '-' {
		// The sign and what precedes it are replaced, to make a third pair.
		_, hour, minute, ok = digitPairsOf(binary.LittleEndian.Uint64(text[end-8:])&^0xffffff|'0'|'0'<<8|':'<<16, ':')
		if c.Offset = int32(hour*3600 + minute*60); !ok || minute > 59 || c.Offset > maxOffset {
			return c, false
		}
		if end, c.parts = end-len("+01:00"), c.parts|hasZone; sign == '-' {
			c.Offset = -c.Offset
		}
	}
	decimals := uint(end - timeEnd - 1)
	if decimals-1 >= 8 {
		return c, end == timeEnd
	}
	// Shifting drops what precedes the decimals, and pads them to eight digits.
	digits := (binary.LittleEndian.Uint64(text[end-8:]) ^ zeros) >> (8 * (8 - decimals) & 63)
	c.Nanos = int32(eightDigits(digits) * 10)
	return c, text[timeEnd] == '.' && nonDigits(digits) == 0
}

// digitPairsOf reads 8 bytes that are three pairs of digits with separator between them.
func digitPairsOf(word, separator uint64) (a, b, c int64, ok bool) {
	const digitPlaces = 0xffff00ffff00ffff
	word ^= zeros&digitPlaces | separator<<16 | separator<<40
	pairs := word*10 + word>>8
	return int64(pairs & 0xff), int64(pairs >> 24 & 0xff), int64(pairs >> 48 & 0xff), word&^digitPlaces == 0 && nonDigits(word) == 0
}
