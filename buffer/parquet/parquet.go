// Package parquet writes Parquet files whose row groups can be far larger than
// the memory that it uses.
//
// A row is a list of cells, one for each value that is present. A block holds
// sections of each column, and ends with an index of them. Where a section is
// long and its values do not repeat, it is a finished page, which a file
// includes as it is. Any other is a fragment: Assemble joins the fragments of
// many blocks into full pages, with one dictionary for each column chunk.
package parquet

import (
	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/buffer/internal/nested"
)

const (
	blockSize = 1 << 20
	// bufferMemory covers the buffers of a blockEncoder, or of an assembler less its dictionary.
	bufferMemory = 3 << 20
	// idleAssemblers is the most kept for reuse, so that a short file costs no new compressor.
	idleAssemblers = 16
)

type fileFormat struct {
	settings
	plans nested.Plans
	idle  chan *assembler
}

// New returns the Parquet format.
func New(config Config) (buffer.Format, error) {
	s, err := config.settings()
	if err != nil {
		return nil, err
	}
	return &fileFormat{settings: s, idle: make(chan *assembler, idleAssemblers)}, nil
}

func (f *fileFormat) Traits() buffer.Traits {
	return buffer.Traits{
		Extension:     ".parquet",
		BlockSize:     blockSize,
		EncoderMemory: bufferMemory + max(f.dictionaryBytes, 1<<20) + f.codec.Memory,
	}
}
