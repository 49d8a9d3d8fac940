package duckdb

import (
	"cmp"
	"errors"
	"regexp"
	"runtime"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/spillway/spillway/protocol"
)

const (
	defaultMemoryMB = 256
	// ceilingMB is how far the default may rise.
	ceilingMB = 2048
	// memoryPerThreadMB makes the default one thread. A load cannot use more and keep its rows in order.
	memoryPerThreadMB = 256
	// memoryPerColumnKB is six of the engine's blocks, which a dedup needs. An append needs half.
	memoryPerColumnKB = 1536
)

// limits are the engine's. It spills rows to disk, but each thread holds a block
// for every column and 2,048 whole values, which wide tables and huge records can outgrow.
type limits struct {
	memoryMB, ceilingMB, threads, rowGroup int
}

func newLimits(configuredMB int, catalog *protocol.Catalog) limits {
	perThread, wanted := memoryPerThreadMB, defaultMemoryMB
	for _, stream := range catalog.Streams {
		need := len(stream.Schema.Fields) * memoryPerColumnKB >> 10
		if perThread = max(perThread, need); stream.Mode != protocol.Dedup {
			need /= 2
		}
		wanted = max(wanted, need)
	}
	memoryMB := cmp.Or(configuredMB, min(wanted, ceilingMB))
	return limits{memoryMB, cmp.Or(configuredMB, ceilingMB), max(min(runtime.GOMAXPROCS(0), memoryMB/perThread), 1), fullRowGroup}
}

var memoryMessage = regexp.MustCompile(`failed to pin block|could not allocate block|failed to allocate data`)

// outOfMemory also finds it as the cause of a failed commit or checkpoint.
func outOfMemory(err error) bool {
	cause, ok := errors.AsType[*duckdb.Error](err)
	return ok && (cause.Type == duckdb.ErrorTypeOutOfMemory || memoryMessage.MatchString(cause.Msg))
}

// explain makes a lack of memory transient while the next session can have more for each thread.
func (d *driver) explain(err error) error {
	switch l := &d.limits; {
	case !outOfMemory(err):
		return explain(err)
	case l.threads > 1:
		l.threads /= 2
	case l.memoryMB < l.ceilingMB:
		l.memoryMB = min(2*l.memoryMB, l.ceilingMB)
	default:
		return explain(err)
	}
	return protocol.TransientErrorf("DuckDB ran out of memory, so it goes on with %d MiB and %d threads", d.limits.memoryMB, d.limits.threads)
}
