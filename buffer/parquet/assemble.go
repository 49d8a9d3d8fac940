package parquet

import (
	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/protocol"
)

const (
	magic = "PAR1"

	// These bound the memory for a row group's indexes, and for a file's footer.
	maxGroupBlocks = 2048
	maxChunkPieces = 8192
	indexMemory    = 256 << 10
	windowMemory   = 64 << 10
	maxFileChunks  = 4096
)

// assembler holds the buffers that one call of Assemble uses.
type assembler struct {
	chunks  chunkWriter
	columns []column
	pieces  []piece
	bounds  []byte
	merged  []byte
	ahead   [windowMemory]byte
}

func (f *fileFormat) Assemble(file buffer.Assembly, stream *protocol.Stream, blocks []buffer.Block) error {
	var a *assembler
	select {
	case a = <-f.idle:
	default:
		a = &assembler{chunks: chunkWriter{settings: &f.settings, pager: newPager(f.codec)}}
	}
	root := f.plans.Root(stream.Schema)
	a.columns = listColumns(a.columns, root)
	groups, err := splitRowGroups(blocks, f.rowGroupBytes, len(a.columns))
	if err == nil {
		err = a.write(file, newFooter(describe(stream.ID, root), f.codecID, countRows(blocks), len(groups)), groups)
	}

	a.chunks.out = nil
	clear(a.pieces[:cap(a.pieces)])
	select {
	case f.idle <- a:
	default:
	}
	return err
}

// splitRowGroups closes a group once its blocks have the wanted size, within the bounds on memory.
func splitRowGroups(blocks []buffer.Block, wanted int64, columns int) (groups [][]buffer.Block, err error) {
	var total int64
	for _, block := range blocks {
		total += block.Size()
	}
	wanted = max(wanted, total/int64(max(maxFileChunks/columns, 1)))
	var size int64
	start, pieces := 0, 0
	for i, block := range blocks {
		t, err := readTrailer(block)
		if err != nil {
			return nil, err
		}
		size, pieces = size+block.Size(), pieces+t.mostSections
		if size >= wanted || pieces >= maxChunkPieces || i+1-start == maxGroupBlocks || i+1 == len(blocks) {
			groups, start, size, pieces = append(groups, blocks[start:i+1]), i+1, 0, 0
		}
	}
	return groups, nil
}

func countRows(blocks []buffer.Block) (rows int) {
	for _, block := range blocks {
		rows += block.Rows()
	}
	return rows
}

func (a *assembler) write(file buffer.Assembly, footer *footer, groups [][]buffer.Block) error {
	if _, err := file.Write([]byte(magic)); err != nil {
		return err
	}
	for _, blocks := range groups {
		if err := a.writeRowGroup(file, footer, blocks); err != nil {
			return err
		}
	}
	return footer.writeTo(file)
}

func (a *assembler) writeRowGroup(file buffer.Assembly, footer *footer, blocks []buffer.Block) (err error) {
	indexes, windows := make([]indexReader, len(blocks)), make([]window, len(blocks))
	for i, block := range blocks {
		share := windowMemory / len(blocks)
		windows[i] = window{block: block, held: a.ahead[i*share:][:0:share]}
		if indexes[i], err = newIndexReader(block, indexMemory/len(blocks)); err != nil {
			return err
		}
	}
	footer.beginRowGroup()
	for i, c := range a.columns {
		chunk := chunk{column: i, storage: c.storage, offset: file.Size()}
		if err := a.gather(&chunk, indexes, windows); err != nil {
			return err
		}
		if chunk.sizes, err = a.chunks.write(file, c.storage, a.pieces); err != nil {
			return err
		}
		footer.addChunk(&chunk)
	}
	footer.endRowGroup(countRows(blocks))
	return nil
}

// gather lists the pieces of a chunk, and sums up their values.
func (a *assembler) gather(c *chunk, indexes []indexReader, windows []window) error {
	a.pieces, a.bounds = a.pieces[:0], a.bounds[:0]
	for i, index := range indexes {
		for p := (piece{from: &windows[i]}); ; {
			bounds, found, err := index.next(c.column, &p.section)
			if err != nil {
				return err
			}
			if !found {
				break
			}
			a.pieces = append(a.pieces, p)
			c.entries, c.values = c.entries+int64(p.entries), c.values+int64(p.values)
			a.merged = append(append(a.merged[:0], a.bounds...), bounds...)
			a.bounds = appendBounds(a.bounds[:0], c.storage, a.merged)
		}
	}
	c.bounds = a.bounds
	return nil
}
