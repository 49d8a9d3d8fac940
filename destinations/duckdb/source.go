package duckdb

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/spillway/spillway/destinations/warehouse"
	"github.com/spillway/spillway/internal/offheap"
)

const (
	// rowsFunction is the table function that gives the rows of the statement's source.
	rowsFunction = "_spillway_rows"
	// windowSize is what one of the engine's threads reads at a time, unless a row is longer.
	windowSize = 2 << 20
	sizeBytes  = 4
)

type sourceKey struct{}

var rowsOfSource = duckdb.ParallelChunkTableFunction{
	BindArgumentsContext: func(ctx context.Context, _ map[string]any, _ ...any) (duckdb.ParallelChunkTableSource, error) {
		if s, ok := ctx.Value(sourceKey{}).(*source); ok {
			return s, nil
		}
		return nil, errors.New("no load is under way")
	},
}

func loadStatement(load *warehouse.Load) string {
	return fmt.Sprintf("INSERT INTO %s (%s) FROM %s()", load.Table, strings.Join(load.Columns, ", "), rowsFunction)
}

// source hands the files of one load to the engine's threads. Nothing is parsed:
// the cells are already as the engine holds them.
type source struct {
	columns    []duckdb.ColumnInfo
	longestRow int
	content    content

	lock    sync.Mutex
	files   []*io.SectionReader
	offset  int64 // in the first of files
	windows []offheap.Region
	err     error
}

func newSource(load *warehouse.Load, types map[string]duckdb.TypeInfo) (*source, error) {
	s := &source{longestRow: load.LongestRow}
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
	return s, nil
}

// close returns the first error that the engine was given. The statement must have ended.
func (s *source) close() error {
	for _, window := range s.windows {
		window.Unmap()
	}
	return s.err
}

func (s *source) ColumnInfos() []duckdb.ColumnInfo { return s.columns }

func (s *source) Cardinality() *duckdb.CardinalityInfo {
	return &duckdb.CardinalityInfo{Cardinality: uint(s.content.rows), Exact: true}
}

func (*source) Init() duckdb.ParallelTableSourceInfo {
	return duckdb.ParallelTableSourceInfo{MaxThreads: runtime.GOMAXPROCS(0)}
}

// thread is what one of the engine's threads holds.
type thread struct {
	// window is outside Go's heap, since the engine's vectors point into it until their next filling.
	window  offheap.Region
	rows    []byte
	vectors []vector
}

func (*source) NewLocalState() any { return &thread{} }

func (s *source) FillChunk(state any, chunk duckdb.DataChunk) error {
	t := state.(*thread)
	if len(t.rows) == 0 {
		if err := s.refill(t); err != nil {
			return err
		}
	}
	t.vectors = emptyVectors(t.vectors[:0], chunk, s.columns)
	count := 0
	for capacity := duckdb.GetDataChunkCapacity(); count < capacity && len(t.rows) > 0; count++ {
		end := lengthWithSize(t.rows)
		setRow(t.vectors, uint(count), t.rows[sizeBytes:end])
		t.rows = t.rows[end:]
	}
	return chunk.SetSize(count)
}

// lengthWithSize measures the row or the text that starts b.
func lengthWithSize(b []byte) int { return sizeBytes + int(binary.LittleEndian.Uint32(b)) }

func (s *source) refill(t *thread) error {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.err == nil && t.window == nil {
		t.window, s.err = offheap.Map(max(windowSize, s.longestRow))
		s.windows = append(s.windows, t.window)
	}
	if s.err == nil && len(s.files) > 0 {
		t.rows, s.err = s.readRows(t.window)
	}
	return s.err
}

// readRows returns at least one whole row.
func (s *source) readRows(window []byte) ([]byte, error) {
	file := s.files[0]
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
