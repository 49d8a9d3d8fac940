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
	// What a thread needs to load rows. To dedup them it needs twice as much.
	memoryPerLoaderMB = 128
	memoryPerColumnKB = 768 // three of the engine's blocks
)

// limits are the engine's. It spills rows to disk, but each thread holds a block
// for every column and 2,048 whole values, which wide tables and huge records can outgrow.
type limits struct {
	memoryMB, ceilingMB, rowGroup int
	// A load may take up to loaders threads, and any other statement takes threads.
	threads, loaders int
}

func newLimits(configuredMB int, catalog *protocol.Catalog) limits {
	perLoader, wanted := memoryPerLoaderMB, defaultMemoryMB
	for _, stream := range catalog.Streams {
		need := len(stream.Schema.Fields) * memoryPerColumnKB >> 10
		perLoader = max(perLoader, need)
		if stream.Mode == protocol.Dedup {
			need *= 2
		}
		wanted = max(wanted, need)
	}
	l := limits{memoryMB: cmp.Or(configuredMB, min(wanted, ceilingMB)), ceilingMB: cmp.Or(configuredMB, ceilingMB), rowGroup: fullRowGroup}
	threadsOf := func(eachMB int) int { return max(min(runtime.GOMAXPROCS(0), l.memoryMB/eachMB), 1) }
	l.threads, l.loaders = threadsOf(2*perLoader), threadsOf(perLoader)
	return l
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
		l.loaders = l.threads
	case d.threads > 1:
		l.loaders = 1
	case l.memoryMB < l.ceilingMB:
		l.memoryMB = min(2*l.memoryMB, l.ceilingMB)
	default:
		return explain(err)
	}
	return protocol.TransientErrorf("DuckDB ran out of memory, so it goes on with %d MiB and %d threads", d.limits.memoryMB, d.limits.threads)
}
