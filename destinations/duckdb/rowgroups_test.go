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
