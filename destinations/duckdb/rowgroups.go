package duckdb

import (
	"context"
	"math/bits"
)

const (
	// fullRowGroup is the engine's default, which suits queries best, and smallestRowGroup is its minimum.
	fullRowGroup     = 122880
	smallestRowGroup = 2048
	// cellBytes is about the least that a value takes until its row group is compressed, even if it is null.
	cellBytes = 8
)

// content is roughly what the database holds.
type content struct {
	bytes, cells, rows int64
}

func (c *content) add(other content) {
	*c = content{c.bytes + other.bytes, c.cells + other.cells, c.rows + other.rows}
}

// size is what the rows take in the engine's memory.
func (c content) size() int64 { return max(c.bytes, c.cells*cellBytes) }

func (c content) rowBytes() int64 { return max(c.size()/max(c.rows, 1), 1) }

const contentQuery = "SELECT (SELECT used_blocks * block_size FROM pragma_database_size() WHERE database_name = '" + database + "'), " +
	"CAST(COALESCE(SUM(estimated_size * column_count), 0) AS BIGINT), CAST(COALESCE(SUM(estimated_size), 0) AS BIGINT) " +
	"FROM duckdb_tables() WHERE database_name = '" + database + "'"

// weigh starts from the stored rows, since any checkpoint merges the groups of every table up to the size in force.
func (d *driver) weigh(ctx context.Context) error {
	var stored content
	if err := d.db.QueryRowContext(ctx, contentQuery).Scan(&stored.bytes, &stored.cells, &stored.rows); err != nil {
		return explain(err)
	}
	d.grow(stored)
	return nil
}

func (d *driver) grow(by content) {
	d.content.add(by)
	d.limits.rowGroup = d.content.rowGroup(int64(d.limits.memoryMB) << 20)
}

// rowGroup returns how many rows the engine should gather before it writes them.
// It spills a group that outgrows its memory, so heavy rows get groups of at most
// a quarter of that. The size holds for the whole file, so it follows the mean row.
func (c content) rowGroup(memory int64) int {
	if c.size() < memory/8 || c.rowBytes()*fullRowGroup <= memory {
		return fullRowGroup
	}
	return 1 << (bits.Len64(uint64(max(memory/4/c.rowBytes(), smallestRowGroup))) - 1)
}
