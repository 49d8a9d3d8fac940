package duckdb

import (
	"encoding/binary"
	"errors"
	"reflect"
	"strings"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// widths has the size of a value of each type that is not text.
var widths = map[duckdb.Type]int{
	duckdb.TYPE_BOOLEAN: 1, duckdb.TYPE_BIGINT: 8, duckdb.TYPE_DOUBLE: 8, duckdb.TYPE_DECIMAL: 16, duckdb.TYPE_DATE: 4,
	duckdb.TYPE_TIME: 8, duckdb.TYPE_TIME_TZ: 8, duckdb.TYPE_TIMESTAMP: 8, duckdb.TYPE_TIMESTAMP_TZ: 8,
}

// engineTypes asks the engine for each type of the dialect, by DDL. Only so can the driver name JSON.
func engineTypes(conn *duckdb.Conn) (types map[string]duckdb.TypeInfo, err error) {
	var names []string
	for _, ofKind := range dialect.Types {
		for _, t := range ofKind {
			names = append(names, t.DDL)
		}
	}
	statement, err := conn.Prepare("SELECT NULL::" + strings.Join(names, ", NULL::"))
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	types = map[string]duckdb.TypeInfo{}
	for i, name := range names {
		if types[name], err = statement.(*duckdb.Stmt).ColumnTypeInfo(i); err != nil {
			return nil, err
		}
	}
	return types, nil
}

// text is duckdb_string_t: a length, and then up to 12 bytes padded with zeros,
// or else the first four and the address of all.
type text struct {
	length uint32
	inline [12]byte
}

// vector is the engine's memory for one column of a chunk.
type vector struct {
	width  int
	values []byte
	texts  []text
	valid  []uint64
}

// handleField is where the driver keeps a chunk's C handle to itself. Its own
// setters will not do, as they make a C call and a copy for each text.
const handleField = "chunk"

func checkHandle() error {
	if field, _ := reflect.TypeFor[duckdb.DataChunk]().FieldByName(handleField); field.Type != reflect.TypeFor[mapping.DataChunk]() {
		return errors.New("this version of duckdb-go holds its chunks otherwise; build with the one in Spillway's go.mod")
	}
	return nil
}

// emptyVectors appends the chunk's vectors, with every value null.
func emptyVectors(dst []vector, chunk duckdb.DataChunk, columns []duckdb.ColumnInfo) []vector {
	handle := mapping.DataChunk{Ptr: reflect.ValueOf(chunk).FieldByName(handleField).FieldByName("Ptr").UnsafePointer()}
	capacity := duckdb.GetDataChunkCapacity()
	for i, column := range columns {
		width := widths[column.T.InternalType()]
		engines := mapping.DataChunkGetVector(handle, mapping.IdxT(i))
		mapping.VectorEnsureValidityWritable(engines)
		v := vector{width: width, valid: unsafe.Slice((*uint64)(mapping.VectorGetValidity(engines)), capacity/64)}
		if data := mapping.VectorGetData(engines); width == 0 {
			v.texts = unsafe.Slice((*text)(data), capacity)
		} else {
			v.values = unsafe.Slice((*byte)(data), capacity*width)
		}
		clear(v.valid)
		dst = append(dst, v)
	}
	return dst
}

// setRow takes the cells of one row, which must stay where they are while the engine uses the chunk.
func setRow(vectors []vector, row uint, cells []byte) {
	for len(cells) > 0 {
		v := &vectors[binary.LittleEndian.Uint16(cells)]
		v.valid[row/64] |= 1 << (row % 64)
		switch cells = cells[2:]; v.width {
		case 0:
			value := cells[sizeBytes:lengthWithSize(cells)]
			v.texts[row].set(value)
			cells = cells[sizeBytes+len(value):]
		case 8:
			*(*[8]byte)(v.values[row*8:]) = [8]byte(cells)
			cells = cells[8:]
		default:
			cells = cells[copy(v.values[int(row)*v.width:], cells[:v.width]):]
		}
	}
}

func (t *text) set(value []byte) {
	if *t = (text{length: uint32(len(value))}); len(value) <= len(t.inline) {
		copy(t.inline[:], value)
		return
	}
	*(*[4]byte)(t.inline[:]) = [4]byte(value)
	binary.LittleEndian.PutUint64(t.inline[4:], uint64(uintptr(unsafe.Pointer(&value[0]))))
}
