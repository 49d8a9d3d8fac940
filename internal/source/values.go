package source

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"sync"
	"time"
)

// value appends one JSON value of a row.
type value func(dst []byte, r *row) []byte

const (
	secondsPerDay = 24 * 60 * 60
	firstUpdate   = 1_704_067_200 // 2024-01-01
	calendarStart = firstUpdate/secondsPerDay - 3650
	calendarDays  = 4096
)

func keyValue(dst []byte, r *row) []byte { return strconv.AppendInt(dst, r.key, 10) }

func positionValue(dst []byte, r *row) []byte { return strconv.AppendInt(dst, r.position+1, 10) }

func groupValue(groups int) value {
	return func(dst []byte, r *row) []byte { return strconv.AppendInt(dst, r.key%int64(groups), 10) }
}

func integerBelow(limit int) value {
	return func(dst []byte, r *row) []byte { return strconv.AppendInt(dst, int64(r.skewed(limit)), 10) }
}

func amountValue(dst []byte, r *row) []byte {
	dst = strconv.AppendInt(dst, int64(r.skewed(5000)), 10)
	cents := twoDigits(r.below(100))
	return append(dst, '.', cents[0], cents[1])
}

// doubleValue has the 16 or 17 digits of a computed number, and a size between 1e-6 and 1e4.
func doubleValue(dst []byte, r *row) []byte {
	return strconv.AppendFloat(dst, float64(int64(r.random()))/(1<<63)*math.Pow10(r.below(10)-5), 'g', -1, 64)
}

func booleanValue(dst []byte, r *row) []byte { return strconv.AppendBool(dst, r.below(8) > 0) }

func oneOf(texts ...string) value {
	return func(dst []byte, r *row) []byte { return append(dst, texts[r.skewed(len(texts))]...) }
}

func anyOf(values ...value) value {
	return func(dst []byte, r *row) []byte { return values[r.below(len(values))](dst, r) }
}

func sometimesNull(oneIn int, v value) value {
	return func(dst []byte, r *row) []byte {
		if r.below(oneIn) == 0 {
			return append(dst, "null"...)
		}
		return v(dst, r)
	}
}

func textValue(v *vocabulary, least, most int) value {
	return func(dst []byte, r *row) []byte {
		return append(v.appendText(append(dst, '"'), r, least+r.below(most-least+1)), '"')
	}
}

func nameValue(v *vocabulary) value {
	return func(dst []byte, r *row) []byte {
		dst = v.appendWord(append(dst, '"'), r)
		return append(v.appendWord(append(dst, ' '), r), '"')
	}
}

func emailValue(v *vocabulary) value {
	domain := oneOf(`@example.com"`, `@example.org"`, `@mail.example.net"`, `@shop.example"`)
	return func(dst []byte, r *row) []byte {
		dst = v.appendWord(append(dst, '"'), r)
		dst = v.appendWord(append(dst, '.'), r)
		return domain(dst, r)
	}
}

func referenceValue(dst []byte, r *row) []byte {
	var id [6]byte
	random := r.random()
	binary.LittleEndian.PutUint32(id[:], uint32(random))
	binary.LittleEndian.PutUint16(id[4:], uint16(random>>32))
	return append(hex.AppendEncode(append(dst, `"ord_`...), id[:]), '"')
}

func listValue(most int, element value) value {
	return func(dst []byte, r *row) []byte {
		dst = append(dst, '[')
		for i := range r.below(most + 1) {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = element(dst, r)
		}
		return append(dst, ']')
	}
}

func dateValue(dst []byte, r *row) []byte {
	return append(appendDate(append(dst, '"'), firstUpdate/secondsPerDay-r.below(3650)), '"')
}

func timestampValue(dst []byte, r *row) []byte {
	return appendTimestamp(dst, firstUpdate-int64(r.below(365*secondsPerDay)), r.below(1e6))
}

// updatedAtValue rises strictly with the position, so it can be a cursor.
func updatedAtValue(dst []byte, r *row) []byte {
	return appendTimestamp(dst, firstUpdate+r.position/4, int(r.position%4)*250_000+r.below(250_000))
}

func deletedAtValue(dst []byte, r *row) []byte {
	if r.deleted {
		return updatedAtValue(dst, r)
	}
	return append(dst, "null"...)
}

// calendar spells the days around the first update, in which nearly all dates fall.
var calendar = sync.OnceValue(func() *[calendarDays][len(time.DateOnly)]byte {
	var days [calendarDays][len(time.DateOnly)]byte
	for i := range days {
		formatDate(days[i][:0], calendarStart+i)
	}
	return &days
})

func formatDate(dst []byte, day int) []byte {
	return time.Unix(int64(day)*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
}

func appendDate(dst []byte, day int) []byte {
	if i := day - calendarStart; i < calendarDays {
		return append(dst, calendar()[i][:]...)
	}
	return formatDate(dst, day)
}

func appendTimestamp(dst []byte, seconds int64, micros int) []byte {
	clock := int(seconds % secondsPerDay)
	h, m, s := twoDigits(clock/3600), twoDigits(clock/60%60), twoDigits(clock%60)
	a, b, c := twoDigits(micros/10_000), twoDigits(micros/100%100), twoDigits(micros%100)
	return append(appendDate(append(dst, '"'), int(seconds/secondsPerDay)),
		'T', h[0], h[1], ':', m[0], m[1], ':', s[0], s[1], '.', a[0], a[1], b[0], b[1], c[0], c[1], 'Z', '"')
}

func twoDigits(n int) [2]byte { return [2]byte{'0' + byte(n)/10, '0' + byte(n)%10} }
