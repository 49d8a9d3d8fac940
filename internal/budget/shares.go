package budget

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/internal/buffering"
	"github.com/spillway/spillway/internal/intake"
	"github.com/spillway/spillway/protocol"
)

const (
	// What the sync loop will come to hold for a stream that has rows, and for a partition.
	streamCost    = 800
	partitionCost = 400
	// maxCode bounds how much of a large program's file is ever resident.
	maxCode     = 24 * mib
	minPool     = 2 * mib
	manyStreams = 100
	// maxWorkers is where one reader can no longer feed more.
	maxWorkers = 16
)

// Needs is what a sync will ask of the caps.
type Needs struct {
	Traits      buffer.Traits
	Streams     int
	Inputs      int
	Partitioned bool
	// What the destination takes for itself.
	Memory, Disk int64
}

// Shares is the division of the caps.
type Shares struct {
	// Workers is the number of scanners, and also of block encoders.
	Workers int
	// Assemblers is the number of files that may be laid out at once.
	Assemblers    int
	Chunk         intake.ChunkSize
	Pool          int
	Spool         int64
	MaxBlocks     int64
	MaxPartitions int
	// Heap is the limit for the Go runtime, and GCPercent how much garbage may gather below it.
	Heap      int64
	GCPercent int
}

// Divide shares out what the process does not hold already.
func (c Caps) Divide(needs Needs, held int64) (Shares, error) {
	s := Shares{Spool: c.Disk - min(needs.Disk, c.Disk/2), MaxBlocks: c.Memory / (3 << 10), MaxPartitions: int(c.Memory/mib) * 400}
	fixed := codeSize() + held + needs.Memory + int64(needs.Streams)*streamCost
	if needs.Partitioned {
		fixed += int64(s.MaxPartitions) * partitionCost
	}
	rows := int64(needs.Traits.BlockSize + buffering.BlockSlack)
	fewestAssemblers := func() int { return (s.Workers + 1) / 2 }
	working := func() int64 {
		encoders := s.Workers + fewestAssemblers() // Assemble takes as much as one
		return int64((intake.Slots(s.Workers)+needs.Inputs)*s.Chunk.BatchMemory()+encoders*needs.Traits.EncoderMemory) + int64(s.Workers)*rows
	}
	// An eighth is room for garbage and for the lists of blocks and files.
	spare := c.Memory - c.Memory/8 - fixed
	s.Workers, s.Chunk = min(runtime.GOMAXPROCS(0), maxWorkers), intake.LargeChunks
	for s.Workers > 1 && 2*int64(s.Workers)*rows > s.Spool/2 {
		s.Workers--
	}
	for working()+int64(s.Workers)*rows > spare && (s.Workers > 1 || s.Chunk == intake.LargeChunks) {
		if s.Workers <= 2 && s.Chunk == intake.LargeChunks {
			s.Chunk = intake.SmallChunks
		} else {
			s.Workers--
		}
	}
	if least := fixed + working(); least > c.Memory {
		return s, protocol.ConfigErrorf("this catalog and destination need at least %d MiB of memory, but the cap is %d MiB; "+
			"raise buffer.memory_mb, or split the catalog", least/mib+8, c.Memory/mib)
	}
	// A larger pool would spill a little less, but miss the processor's caches more.
	left, fullPool := spare-working(), c.Memory/4
	s.Pool = int(min(max(left, minPool), fullPool, s.Spool/8))
	if s.Assemblers = fewestAssemblers(); left-fullPool >= int64((s.Workers-s.Assemblers)*needs.Traits.EncoderMemory) {
		s.Assemblers = s.Workers
	}
	s.Heap = c.Memory - c.Memory/32 - codeSize() - int64(s.Pool) - int64(s.Workers)*rows
	// With few streams the heap is mostly buffers, which cost the collector nothing,
	// so it can run often and keep a long sync as small as a short one.
	if s.GCPercent = 100; needs.Streams < manyStreams && !needs.Partitioned {
		s.GCPercent = 25
	}
	return s, nil
}

// codeSize is an upper bound on the resident part of the program's file.
func codeSize() int64 {
	if path, err := os.Executable(); err == nil {
		if info, err := os.Stat(path); err == nil {
			return min(info.Size(), maxCode)
		}
	}
	return maxCode
}

// Heap watches the memory of the Go runtime. The zero Heap is ready to use.
type Heap struct{ trimmed int64 }

// Trim returns garbage to the system, if enough may have gathered to matter,
// and reports what the runtime still holds.
func (h *Heap) Trim() int64 {
	const worthwhile = 2 * mib
	held := runtimeMemory()
	if held > max(h.trimmed, 8*mib)+worthwhile {
		debug.FreeOSMemory()
		held = runtimeMemory()
		h.trimmed = held
	}
	return held
}

func runtimeMemory() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
