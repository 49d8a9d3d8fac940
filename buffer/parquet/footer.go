package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/spillway/spillway/internal/version"
)

// chunk is what the footer says of a column chunk.
type chunk struct {
	column          int
	storage         storage
	offset          int64
	sizes           chunkSizes
	entries, values int64
	bounds          []byte
}

// footer encodes a file's metadata as its chunks are written, which takes a
// tenth of the memory that format.FileMetaData would. So it spells out the fields
// of that struct and of format.RowGroup. It keeps its first error for writeTo.
type footer struct {
	paths   [][]string
	codec   format.CompressionCodec
	encoded bytes.Buffer
	writer  thrift.Writer
	encoder *thrift.Encoder
	err     error

	metadata              format.ColumnChunk
	groupRaw, groupStored int64
}

// The ids of fields in FileMetaData and RowGroup.
const (
	fileVersion, fileSchema, fileRows, fileRowGroups, fileCreatedBy, fileColumnOrders = 1, 2, 3, 4, 6, 7

	groupColumns, groupRawSize, groupRows, groupStoredSize = 1, 2, 3, 6
)

func newFooter(s *schema, codec format.CompressionCodec, rows, rowGroups int) *footer {
	f := &footer{paths: s.paths, codec: codec}
	f.writer = new(thrift.CompactProtocol).NewWriter(&f.encoded)
	f.encoder = thrift.NewEncoder(f.writer)
	f.field(fileVersion, thrift.I32)
	f.check(f.writer.WriteInt32(1))
	f.list(fileSchema, len(s.elements))
	for i := range s.elements {
		f.check(f.encoder.Encode(&s.elements[i]))
	}
	f.number(fileRows, int64(rows))
	f.list(fileRowGroups, rowGroups)
	return f
}

func (f *footer) check(err error) { f.err = cmp.Or(f.err, err) }

func (f *footer) field(id int16, t thrift.Type) {
	f.check(f.writer.WriteField(thrift.Field{ID: id, Type: t}))
}

func (f *footer) number(id int16, number int64) {
	f.field(id, thrift.I64)
	f.check(f.writer.WriteInt64(number))
}

func (f *footer) list(id int16, structs int) {
	f.field(id, thrift.LIST)
	f.check(f.writer.WriteList(thrift.List{Size: int32(structs), Type: thrift.STRUCT}))
}

func (f *footer) beginRowGroup() {
	f.groupRaw, f.groupStored = 0, 0
	f.list(groupColumns, len(f.paths))
}

var (
	plainEncodings      = []format.Encoding{format.Plain, format.RLE}
	dictionaryEncodings = []format.Encoding{format.Plain, format.RLE, format.RLEDictionary}
)

func (f *footer) addChunk(c *chunk) {
	f.metadata.MetaData = format.ColumnMetaData{
		Type: physicalTypes[c.storage], Encoding: plainEncodings, PathInSchema: f.paths[c.column], Codec: f.codec,
		NumValues: c.entries, TotalUncompressedSize: c.sizes.raw, TotalCompressedSize: c.sizes.stored,
		DataPageOffset: c.offset + c.sizes.dictionary,
		Statistics:     statistics(c.storage, c.bounds, c.entries-c.values),
	}
	if c.sizes.dictionary > 0 {
		f.metadata.MetaData.Encoding, f.metadata.MetaData.DictionaryPageOffset = dictionaryEncodings, c.offset
	}
	f.check(f.encoder.Encode(&f.metadata))
	f.groupRaw, f.groupStored = f.groupRaw+c.sizes.raw, f.groupStored+c.sizes.stored
}

func (f *footer) endRowGroup(rows int) {
	f.number(groupRawSize, f.groupRaw)
	f.number(groupRows, int64(rows))
	f.number(groupStoredSize, f.groupStored)
	f.field(0, thrift.STOP)
}

func (f *footer) writeTo(w io.Writer) error {
	f.field(fileCreatedBy, thrift.BINARY)
	f.check(f.writer.WriteString("spillway version " + version.Version))
	// Readers ignore bounds unless their order is stated.
	f.list(fileColumnOrders, len(f.paths))
	start := f.encoded.Len()
	f.check(f.encoder.Encode(&format.ColumnOrder{Value: &format.TypeDefinedOrder{}}))
	f.encoded.Write(bytes.Repeat(f.encoded.Bytes()[start:], len(f.paths)-1))
	f.field(0, thrift.STOP)
	if f.err != nil {
		return f.err
	}
	_, err := w.Write(append(binary.LittleEndian.AppendUint32(f.encoded.Bytes(), uint32(f.encoded.Len())), magic...))
	return err
}
