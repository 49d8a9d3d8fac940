package record_test

import (
	"testing"

	"github.com/google/uuid"

	"github.com/spillway/spillway/protocol/record"
)

func TestRawIDsAreOrderedAndTagged(t *testing.T) {
	run, last := uuid.New(), ""
	for range 20 {
		id := record.NewRawID(run)
		for i := range 300 {
			text := string(id[:])
			parsed, err := uuid.Parse(text)
			if err != nil || parsed.Version() != 7 || parsed.Variant() != uuid.RFC4122 || text <= last || text[19:28] != record.RunTag(run) {
				t.Fatalf("%s follows %s in run %s: %v", text, last, run, err)
			}
			last = text
			if id.Increment(); i%7 == 0 {
				id.SkipBlock()
			}
		}
	}
}
