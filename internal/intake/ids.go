package intake

import (
	"time"

	"github.com/google/uuid"

	"github.com/spillway/spillway/protocol/record"
)

// idLag is how far the time in a raw id may lie before its row's arrival. Ids
// that share their time compress well, also where streams are interleaved.
const idLag = time.Second

// idBlocks gives each chunk a block of raw ids, which is more than it has records.
type idBlocks struct {
	next  record.RawID
	left  int
	since time.Time
}

func (b *idBlocks) take(run uuid.UUID, now time.Time) record.RawID {
	if b.left == 0 || now.Sub(b.since) >= idLag {
		*b = idBlocks{next: record.NewRawID(run), left: record.RawIDBlock - 1, since: now}
	}
	id := b.next
	b.next.SkipBlock()
	b.left--
	return id
}
