package record

import (
	"fmt"

	"github.com/spillway/spillway/protocol"
)

// Index finds a catalog's streams by the names that messages use. One Index
// serves all the Decoders of a sync.
type Index struct {
	streams []*protocol.Stream
	plans   []*plan // by Stream.Index
	// named gives a stream of each name, and namesakes the others of that name.
	named     map[string]int32
	namesakes map[protocol.StreamID]int32
}

// roomyFields is how many fields get roomy plans, which take up to 64 bytes for each.
const roomyFields = 4096

// NewIndex indexes the streams of catalog by their SourceID.
func NewIndex(catalog *protocol.Catalog) *Index {
	x := &Index{
		streams:   catalog.Streams,
		plans:     make([]*plan, len(catalog.Streams)),
		named:     map[string]int32{},
		namesakes: map[protocol.StreamID]int32{},
	}
	plans := map[*protocol.Type]*plan{}
	fields := 0
	for i, stream := range catalog.Streams {
		if plans[stream.Schema] == nil {
			fields += len(stream.Schema.Fields)
			plans[stream.Schema] = &plan{fields: stream.Schema.Fields, salt: uint32(len(plans)) * 0x9e3779b1, roomy: fields <= roomyFields}
		}
		x.plans[i] = plans[stream.Schema]
		if _, taken := x.named[stream.SourceID.Name]; taken {
			x.namesakes[stream.SourceID] = int32(i)
		} else {
			x.named[stream.SourceID.Name] = int32(i)
		}
	}
	return x
}

// find returns the place of the stream id. If there is none it returns false,
// with the place of a stream of that name or else -1.
func (x *Index) find(id protocol.StreamID) (place int, found bool) {
	first, ok := x.named[id.Name]
	if !ok {
		return -1, false
	}
	if known := &x.streams[first].SourceID; known.Namespace == id.Namespace && known.HasNamespace == id.HasNamespace {
		return int(first), true
	}
	if other, ok := x.namesakes[id]; ok {
		return int(other), true
	}
	return int(first), false
}

func unknownStream(id protocol.StreamID) error {
	const longest = 300
	where := "no namespace"
	if id.HasNamespace {
		where = fmt.Sprintf("namespace %.*q", longest, id.Namespace)
	}
	return fmt.Errorf("a record is of stream %.*q with %s, which is not in the catalog; refresh the catalog or add the stream",
		longest, id.Name, where)
}
