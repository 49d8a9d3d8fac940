package record

import (
	"unsafe"
)

// JSONKind is the kind of JSON value that a Value is, or would be if written as JSON.
type JSONKind uint8

// The kinds of value. Protobuf dates and times are KindString.
const (
	KindMissing JSONKind = iota
	KindNull
	KindBool
	KindNumber
	KindString
	KindObject
	KindArray
)

// form says what a Value's bytes hold. Its low three bits are the JSONKind.
type form uint8

const (
	formNull   = form(KindNull)
	formBool   = form(KindBool)
	formNumber = form(KindNumber)
	formString = form(KindString) // the text between the quotes
	formObject = form(KindObject)
	formArray  = form(KindArray)

	kindMask = 7
	wireStep = 8 // forms from here on are not JSON text

	wireInteger     = formNumber + wireStep
	wireDouble      = formNumber + 2*wireStep
	wireText        = formString + wireStep
	wireDate        = formString + 2*wireStep
	wireTime        = formString + 3*wireStep
	wireTimeTZ      = formString + 4*wireStep
	wireTimestamp   = formString + 5*wireStep
	wireTimestampTZ = formString + 6*wireStep
	wireRecord      = formObject + wireStep // points at a Record, not at bytes
)

// traits are what the scanner saw in a value, at any depth. Most values have
// none, and are copied as they are.
type traits uint8

const (
	escaped traits = 1 << iota // a string's text and its JSON spelling differ
	loose                      // not spelled as AppendJSON spells it
	damaged                    // invalid UTF-8 or a lone surrogate
	tooDeep                    // only after a failed scan
)

// Value is one value of a record, from JSON or protobuf alike. It borrows the
// input's bytes. The zero Value is a missing field.
type Value struct {
	// A pointer and a short length take half the room of a slice with tags.
	start  unsafe.Pointer
	size   uint32
	form   form
	traits traits
}

func newValue(raw []byte, f form, t traits) Value {
	return Value{unsafe.Pointer(unsafe.SliceData(raw)), uint32(len(raw)), f, t}
}

func recordValue(r *Record) Value { return Value{start: unsafe.Pointer(r), form: wireRecord} }

func (v Value) record() *Record { return (*Record)(v.start) }
func (v Value) raw() []byte     { return unsafe.Slice((*byte)(v.start), v.size) }

func (v Value) address() uint32 { return uint32(uintptr(v.start)) }

// offsetIn returns where in text v starts.
func (v Value) offsetIn(text []byte) int { return int(v.address() - newValue(text, 0, 0).address()) }

// moved returns v, which is missing or lies in text, as it lies in a copy of text.
func (v Value) moved(text, copied []byte) Value {
	if v.size == 0 {
		return Value{form: v.form}
	}
	return newValue(copied[v.offsetIn(text):][:v.size], v.form, v.traits)
}

// borrowBytes and borrowString convert without a copy, for callees that only read.
func borrowBytes(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) }
func borrowString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

var (
	nullValue  = newValue([]byte("null"), formNull, 0)
	trueValue  = newValue([]byte("true"), formBool, 0)
	falseValue = newValue([]byte("false"), formBool, 0)
)

// Kind returns the kind of v.
func (v Value) Kind() JSONKind { return JSONKind(v.form & kindMask) }

// IsNull reports whether v is missing or null.
func (v Value) IsNull() bool { return v.form <= formNull }

// Bool accepts only true and false.
func (v Value) Bool() (bool, Outcome) {
	if v.form != formBool {
		return false, Invalid
	}
	return v.size == trueValue.size, Exact
}

// PlainText returns what AppendText would append, if that needs no copy.
func (v Value) PlainText() ([]byte, bool) {
	rewritten := loose
	if v.form == formString {
		rewritten = escaped
	}
	if v.traits&rewritten != 0 || v.form == 0 || v.form >= wireStep && v.form != wireText {
		return nil, false
	}
	return v.raw(), true
}

// NeedsNoEscape reports that v is a string whose PlainText exists and holds no
// quote, backslash or control character.
func (v Value) NeedsNoEscape() bool {
	return v.traits == 0 && (v.form == formString || v.form == wireText)
}

// AppendText appends v coerced to a string: a string's text, which is always
// valid UTF-8, or the JSON of anything else.
func (v Value) AppendText(dst []byte) []byte {
	if text, ok := v.PlainText(); ok {
		return append(dst, text...)
	}
	if v.Kind() == KindString {
		return v.appendString(dst)
	}
	return v.AppendJSON(dst)
}

func (v Value) appendString(dst []byte) []byte {
	switch v.form {
	case formString:
		return appendUnescaped(dst, v.raw(), v.traits)
	case wireText:
		return appendRun(dst, v.raw(), v.traits)
	}
	return v.wireClock().appendText(dst)
}

// shortText returns the text of a JSON string, in spare's memory if it has escapes.
// Of one longer than limit it may return just a beginning, still longer than limit.
func (v Value) shortText(spare []byte, limit int) []byte {
	if v.form != formString {
		return nil
	}
	if v.traits == 0 {
		return v.raw()
	}
	enough := (limit + 2) * len(`\u0000`)
	return appendUnescaped(spare[:0], v.raw()[:min(int(v.size), enough)], v.traits)
}

// maxWord is the length of the longest key or constant of the protocol.
const maxWord = 32

// is reports whether v is the string word.
func (v Value) is(word string) bool {
	var spare [maxWord]byte
	return string(v.shortText(spare[:], maxWord)) == word
}

// AppendJSON appends v as compact JSON: the same bytes however the source spaced
// or escaped it. Numbers keep their text, and a missing value is null.
func (v Value) AppendJSON(dst []byte) []byte {
	switch {
	case v.NeedsNoEscape():
		return append(append(append(dst, '"'), v.raw()...), '"')
	case v.form == 0:
		return append(dst, "null"...)
	case v.Kind() == KindString:
		return append(v.appendEscaped(append(dst, '"')), '"')
	case v.form == wireRecord:
		return v.record().appendFields(dst)
	case v.form >= wireStep:
		return v.appendWireNumber(dst)
	case v.traits&loose != 0:
		return appendCompact(dst, v.raw(), v.traits, replaceSurrogates)
	}
	return append(dst, v.raw()...)
}

func (v Value) appendEscaped(dst []byte) []byte {
	switch {
	case v.form == formString && v.traits&loose == 0:
		return append(dst, v.raw()...)
	case v.form == formString:
		dst, _ = appendRespelled(dst, v.raw(), 0, v.traits, replaceSurrogates)
		return dst
	case v.form == wireText:
		return appendEscapedText(dst, v.raw(), v.traits)
	}
	return v.appendString(dst)
}

// Displaces reports whether a value is lost when v takes the place of earlier, as that of a repeated key does.
func (v Value) Displaces(earlier Value) bool {
	return !earlier.IsNull() && (v.form != earlier.form || string(v.raw()) != string(earlier.raw()))
}
