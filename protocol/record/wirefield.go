package record

import "google.golang.org/protobuf/encoding/protowire"

// wireField returns the tag of the field at b[i] and the bounds of its payload.
// end is negative if the field is broken.
func wireField(b []byte, i int) (tag uint64, start, end int) {
	// Nearly every field has a one-byte tag, and is short.
	if i+1 < len(b) && b[i] < 0x80 && b[i] >= 1<<3 {
		switch tag = uint64(b[i]); protowire.Type(tag & 7) {
		case protowire.BytesType:
			start, end = i+2, i+2+int(b[i+1])
			if b[i+1] >= 0x80 {
				high := int(peek(b, i+2))
				if high >= 0x80 {
					break
				}
				start, end = i+3, i+3+int(b[i+1]&0x7f)+high<<7
			}
			if end <= len(b) {
				return tag, start, end
			}
		case protowire.VarintType:
			for end = i + 1; end < min(len(b), i+10); end++ {
				if b[end] < 0x80 {
					return tag, i + 1, end + 1
				}
			}
		case protowire.Fixed64Type:
			if end = i + 9; end <= len(b) {
				return tag, i + 1, end
			}
		}
	}
	return anyWireField(b, i)
}

func anyWireField(b []byte, i int) (tag uint64, start, end int) {
	number, kind, size := protowire.ConsumeTag(b[i:])
	if size < 0 || kind == protowire.StartGroupType {
		return 0, 0, -1
	}
	tag, start = protowire.EncodeTag(number, kind), i+size
	if kind == protowire.BytesType {
		payload, size := protowire.ConsumeBytes(b[start:])
		if size < 0 {
			return 0, 0, -1
		}
		return tag, start + size - len(payload), start + size
	}
	if size = protowire.ConsumeFieldValue(number, kind, b[start:]); size < 0 {
		return 0, 0, -1
	}
	return tag, start, start + size
}

// varint decodes a payload that wireField has checked.
func varint(payload []byte) (n uint64) {
	for i, c := range payload {
		n |= uint64(c&0x7f) << (7 * uint(i) & 63)
	}
	return n
}

// varints reads a message whose fields 1 to 3 are varints.
func varints(b []byte) (first, second, third uint64, ok bool) {
	var fields [4]uint64
	for i := 0; i < len(b); {
		if tag := b[i]; tag == 1<<3 || tag == 2<<3 || tag == 3<<3 {
			n, size := protowire.ConsumeVarint(b[i+1:])
			if size < 0 {
				return 0, 0, 0, false
			}
			fields[tag>>3&3], i = n, i+1+size
			continue
		}
		tag, _, end := wireField(b, i)
		if end < 0 || tag>>3 <= 3 {
			return 0, 0, 0, false
		}
		i = end
	}
	return fields[1], fields[2], fields[3], true
}
