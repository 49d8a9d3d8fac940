package parquet

import "encoding/binary"

// tag starts a cell, and gives its column, its repetition level and the width of
// its value, or 0 for a text. In a null cell the value is a definition level, and
// then the number of neighbouring columns that the cell stands for.
//
// A row starts with its raw id. It has no cell for a column whose definition
// level is 0, nor for the ids that are the same throughout a stream.
type tag uint32

const (
	tagSize      = 4
	nullWidth    = 1 + 4
	nullCellSize = tagSize + nullWidth

	repeatsShift = 4
	columnShift  = 10

	rawIDTag tag = rawIDColumn << columnShift
)

func makeTag(column int, repeats, width uint8) tag {
	return tag(column)<<columnShift | tag(repeats)<<repeatsShift | tag(width)
}

// uint32At is quicker than a slice to the end, whose start the compiler must mask.
func uint32At(b []byte, at int) uint32 { return binary.LittleEndian.Uint32(b[at : at+4 : at+4]) }

func tagOf(cell []byte) tag { return tag(binary.LittleEndian.Uint32(cell)) }

func (t tag) column() int    { return int(t >> columnShift) }
func (t tag) repeats() uint8 { return uint8(t % (1 << columnShift) >> repeatsShift) }
func (t tag) width() int     { return int(t % (1 << repeatsShift)) }

func (t tag) appendTo(dst []byte) []byte { return binary.LittleEndian.AppendUint32(dst, uint32(t)) }

func appendTextCell[Text string | []byte](dst []byte, t tag, text Text) []byte {
	return append(binary.LittleEndian.AppendUint64(dst, uint64(t)|uint64(len(text))<<32), text...)
}

func appendNumberCell(dst []byte, t tag, bits uint64) []byte {
	return binary.LittleEndian.AppendUint64(t.appendTo(dst), bits)[:len(dst)+tagSize+t.width()]
}

// readCell returns a cell's tag and the size of its value.
func readCell(cell []byte) (tag, int) {
	t := tagOf(cell)
	if t.width() == 0 {
		return t, asText.size(cell[tagSize:])
	}
	return t, t.width()
}

func readNullCell(cell []byte) (defined uint8, columns int) {
	return cell[tagSize], int(binary.LittleEndian.Uint32(cell[tagSize+1:]))
}
