package record

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/google/uuid"
)

// RawID is the text of a row's _airbyte_raw_id, a UUIDv7 of the form
// tttttttt-tttt-7ttt-rrrr-rrrrcccccccc: time, a tag of the run, and a counter.
// A run's ids sort by arrival, whatever the clock does.
type RawID [36]byte

// NewRawID returns an id that sorts after every earlier one of this process,
// and can be counted up 2^32 times.
func NewRawID(run uuid.UUID) RawID {
	id := uuid.Must(uuid.NewV7())
	copy(id[8:12], run[8:12])
	binary.BigEndian.PutUint32(id[12:], 0)
	return RawID([]byte(id.String()))
}

// RunTag returns characters 20 to 28, counting from 1, of every raw id of the run.
func RunTag(run uuid.UUID) string {
	return hex.EncodeToString(run[8:10]) + "-" + hex.EncodeToString(run[10:12])
}

// Increment moves id to the next row.
func (id *RawID) Increment() { id.countUp(len(id) - 1) }

// RawIDBlock is the number of ids that SkipBlock passes. An id has room for as many blocks.
const RawIDBlock = 1 << 16

// SkipBlock moves id on by RawIDBlock rows.
func (id *RawID) SkipBlock() { id.countUp(len(id) - 5) }

func (id *RawID) countUp(digit int) {
	for i := digit; ; i-- {
		switch id[i] {
		case 'f':
			id[i] = '0'
			continue
		case '9':
			id[i] = 'a'
		default:
			id[i]++
		}
		return
	}
}
