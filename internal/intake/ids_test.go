package intake

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/spillway/spillway/protocol/record"
)

func TestIDsAscendOverAnyNumberOfChunks(t *testing.T) {
	var ids idBlocks
	run, now, last := uuid.New(), time.Now(), ""
	for chunk := range 2*record.RawIDBlock + 2 {
		id := ids.take(run, now)
		if string(id[:]) <= last || string(id[19:28]) != record.RunTag(run) {
			t.Fatalf("chunk %d has id %s after %s", chunk, id[:], last)
		}
		if chunk%record.RawIDBlock < 2 {
			// No record of a chunk is shorter than its stream's name and the tags around it.
			for range int(LargeChunks)/len("\x04\x0a\x02\x12\x00") - 1 {
				id.Increment()
			}
		}
		last = string(id[:])
	}
}

func TestIDsShareTheirTimeOnlyBriefly(t *testing.T) {
	var ids idBlocks
	run, now := uuid.New(), time.Now()
	timeAfter := func(wait time.Duration) string {
		id := ids.take(run, now.Add(wait))
		return string(id[:18])
	}
	if first, soon, late := timeAfter(0), timeAfter(idLag/2), timeAfter(idLag); soon != first || late <= first {
		t.Errorf("got times %s, %s and %s", first, soon, late)
	}
}
