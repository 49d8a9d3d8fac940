package duckdb

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/spillway/spillway/destinations/warehouse"
	"github.com/spillway/spillway/internal/offheap"
)

const (
	// rowsFunction is the table function that gives the rows of the statement's source.
	rowsFunction = "_spillway_rows"
	// windowSize is what is read at a time, unless a row is longer.
	windowSize = 2 << 20
	sizeBytes  = 4
)

type sourceKey struct{}

var rowsOfSource = duckdb.ChunkTableFunction{
	BindArgumentsContext: func(ctx context.Context, _ map[string]any, _ ...any) (duckdb.ChunkTableSource, error) {
		if s, ok := ctx.Value(sourceKey{}).(*source); ok {
			return s, nil
		}
		return nil, errors.New("no load is under way")
	},
}

func loadStatement(load *warehouse.Load) string {
	return fmt.Sprintf("INSERT INTO %s (%s) FROM %s()", load.Table, strings.Join(load.Columns, ", "), rowsFunction)
}

// source hands the files of one load to the engine, in order. Nothing is parsed:
// the cells are already as the engine holds them.
type source struct {
	columns []duckdb.ColumnInfo
	content content
	files   []*io.SectionReader
	offset  int64 // in the first of files

	// window is outside Go's heap, since the engine's vectors point into it until their next filling.
	window  offheap.Region
	rows    []byte // those of window that the engine has not had
	vectors []vector
	err     error
}

func newSource(load *warehouse.Load, types map[string]duckdb.TypeInfo) (s *source, err error) {
	s = &source{}
	for i, t := range load.Types {
		s.columns = append(s.columns, duckdb.ColumnInfo{Name: fmt.Sprint("c", i), T: types[t.DDL]})
	}
	for file, err := range load.Files {
		if err != nil {
			return nil, err
		}
		s.files = append(s.files, file.Reader())
		s.content.add(content{file.Size, file.Rows * int64(len(s.columns)), file.Rows})
	}
	s.window, err = offheap.Map(max(windowSize, load.LongestRow))
	return s, err
}

// close returns the first error that the engine was given. The statement must have ended.
func (s *source) close() error {
	s.window.Unmap()
	return s.err
}

func (s *source) ColumnInfos() []duckdb.ColumnInfo { return s.columns }

func (s *source) Cardinality() *duckdb.CardinalityInfo {
	return &duckdb.CardinalityInfo{Cardinality: uint(s.content.rows), Exact: true}
}

func (*source) Init() {}

func (s *source) FillChunk(chunk duckdb.DataChunk) error {
	if len(s.rows) == 0 && len(s.files) > 0 {
		if s.rows, s.err = s.readRows(); s.err != nil {
			return s.err
		}
	}
	s.vectors = emptyVectors(s.vectors[:0], chunk, s.columns)
	count := 0
	for capacity := duckdb.GetDataChunkCapacity(); count < capacity && len(s.rows) > 0; count++ {
		end := lengthWithSize(s.rows)
		setRow(s.vectors, uint(count), s.rows[sizeBytes:end])
		s.rows = s.rows[end:]
	}
	return chunk.SetSize(count)
}

// lengthWithSize measures the row or the text that starts b.
func lengthWithSize(b []byte) int { return sizeBytes + int(binary.LittleEndian.Uint32(b)) }

// readRows returns at least one whole row.
func (s *source) readRows() ([]byte, error) {
	file, window := s.files[0], s.window
	read := window[:min(windowSize, file.Size()-s.offset)]
	_, err := file.ReadAt(read, s.offset)
	if err != nil {
		return nil, err
	}
	end := 0
	for end+sizeBytes <= len(read) && end+lengthWithSize(read[end:]) <= len(read) {
		end += lengthWithSize(read[end:])
	}
	if end == 0 {
		end = lengthWithSize(read)
		_, err = file.ReadAt(window[len(read):end], s.offset+int64(len(read)))
	}
	if s.offset += int64(end); s.offset == file.Size() {
		s.files, s.offset = s.files[1:], 0
	}
	return window[:end], err
}
