package duckdb

import "testing"

func TestRowGroup(t *testing.T) {
	const memory = 256 << 20
	for name, c := range map[string]struct {
		content
		want int
	}{
		"empty":                  {content{}, fullRowGroup},
		"a few heavy rows":       {content{bytes: 1 << 20, rows: 10}, fullRowGroup},
		"light rows":             {content{bytes: 400e6, cells: 14e6, rows: 1e6}, fullRowGroup},
		"heavy rows":             {content{bytes: 100e6, rows: 10e3}, 4096},
		"huge rows":              {content{bytes: 100e6, rows: 5}, smallestRowGroup},
		"heavy among many light": {content{bytes: 100e6 + 400e6, rows: 10e3 + 1e6}, fullRowGroup},
		"wide rows of nulls":     {content{bytes: 10e6, cells: 300e6, rows: 1e6}, 16384},
	} {
		if got := c.rowGroup(memory); got != c.want {
			t.Errorf("%s: got %d rows, want %d", name, got, c.want)
		}
	}
}

func TestLoaders(t *testing.T) {
	four := limits{memoryMB: 512, threads: 2, loaders: 4}
	for name, c := range map[string]struct {
		content
		want int
	}{
		"empty":                 {content{}, 2},
		"light rows":            {content{bytes: 300e6, rows: 1e6}, 4},
		"enough rows for three": {content{bytes: 120e6, rows: 400e3}, 3},
		"heavy rows":            {content{bytes: 2e9, rows: 1e6}, 2},
		"wide rows of nulls":    {content{bytes: 10e6, cells: 300e6, rows: 1e6}, 2},
	} {
		if got := c.loaders(four); got != c.want {
			t.Errorf("%s: got %d threads, want %d", name, got, c.want)
		}
	}
}
