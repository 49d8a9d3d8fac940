package intake

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/internal/offheap"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
)

// longExpansion is the address space reserved for what a long message becomes,
// as a multiple of its size. Only what is used takes memory.
const longExpansion = 8

// scanner is one worker's state.
type scanner struct {
	*Options
	decoder *record.Decoder
	encoder buffer.RowEncoder
	changes map[Change]int64
	key     []byte
}

func newScanner(o *Options, index *record.Index) *scanner {
	s := &scanner{Options: o, decoder: record.NewDecoder(index), changes: map[Change]int64{}}
	if o.Format != nil {
		s.encoder = o.Format.NewRowEncoder()
	}
	return s
}

// scan turns as much of b.rest into events as fits.
func (s *scanner) scan(b *Batch) {
	// Another core read these last. One sweep takes their memory back far sooner than many small writes.
	clear(b.rows)
	clear(b.Events[:cap(b.Events)])
	b.Events, b.checkpoints = b.Events[:0], b.checkpoints[:0]
	if b.err != nil { // the reader's, about the message that it could not hand on
		b.lines++
		return
	}
	if b.err = b.prepareOutput(s.Chunk); b.err != nil {
		return
	}
	defer s.decoder.Release()
	for len(b.rest) > 0 && len(b.rows)+len(b.text) < s.Chunk.maxOutput() && len(b.Events) < s.Chunk.maxEvents() {
		b.lines++
		size := len(b.rest)
		message, err := s.decode(b)
		if err == nil {
			err = s.add(b, message, size-len(b.rest))
		} else if b.last && protocol.TypeOf(err) == protocol.SystemFailure {
			err = protocol.TransientErrorf("%w; the input ends here, so the source did not finish", err)
		}
		if b.err = err; err != nil {
			return
		}
	}
}

func (b *Batch) prepareOutput(chunk ChunkSize) (err error) {
	if b.longInput == nil {
		if b.rows == nil {
			b.rows = make([]byte, 0, chunk.maxOutput()+int(chunk)/4)
		}
		b.rows, b.text = b.rows[:0], b.text[:0]
		return nil
	}
	half := len(b.rest) * longExpansion
	if b.longOutput, err = offheap.Map(2 * half); err != nil {
		return err
	}
	b.spareRows, b.spareText = b.rows, b.text
	b.rows, b.text = b.longOutput[:0:half], b.longOutput[half:half]
	return nil
}

func (s *scanner) decode(b *Batch) (message *record.Message, err error) {
	if !s.Protobuf {
		message, b.rest, err = s.decoder.DecodeLine(b.rest)
		return message, err
	}
	frame, size := protowire.ConsumeBytes(b.rest)
	if size < 0 {
		return nil, errors.New("the protobuf message is cut off")
	}
	b.rest = b.rest[size:]
	return s.decoder.DecodeFrame(frame)
}

func (s *scanner) add(b *Batch, message *record.Message, size int) error {
	switch message.Type {
	case record.Ignored:
	case record.RecordMessage:
		return s.addRecord(b, message.Record, size)
	case record.CheckpointMessage:
		c := message.Checkpoint
		var count Count
		if b.source.Name != "" {
			count = b.countOf(c.State())
		}
		b.checkpoints = append(b.checkpoints, Checkpoint{
			Shared: c.Shared, Empty: c.Empty, Position: c.Position,
			Echo: b.keep(c.AppendEcho(b.text)), State: b.keep(c.AppendState(b.text)), Count: count,
		})
		b.Events = append(b.Events, Event{Type: message.Type, Stream: c.Stream, Checkpoint: &b.checkpoints[len(b.checkpoints)-1]})
	default:
		b.Events = append(b.Events, Event{Type: message.Type, Stream: message.Stream, line: b.lines})
	}
	return nil
}

func (b *Batch) countOf(state record.Value) Count {
	count := Count{ID: -1, Records: -1}
	integer := func(into *int64, v record.Value) {
		if n, outcome := v.Int64(); outcome == record.Exact && !v.IsNull() {
			*into = n
		}
	}
	for members := state.Members(); members.Next(); {
		switch key, _ := members.Key().PlainText(); string(key) {
		case "id":
			integer(&count.ID, members.Value())
		case "partition_id":
			count.Partition = b.keep(members.Value().AppendText(b.text))
		case "sourceStats":
			for stats := members.Value().Members(); stats.Next(); {
				if key, _ := stats.Key().PlainText(); string(key) == "recordCount" {
					integer(&count.Records, stats.Value())
				}
			}
		}
	}
	return count
}

// keep takes b.text with something appended, and returns that something.
func (b *Batch) keep(text []byte) (added []byte) {
	added, b.text = text[len(b.text):len(text):len(text)], text
	return added
}

func (s *scanner) addRecord(b *Batch, r *record.Record, size int) (err error) {
	route := &s.Routes[r.Stream.Index]
	// A message and its row are in memory together, and must leave room for the rest.
	r.ID, r.MaxRow = b.nextID, s.MaxSize/4*7
	b.nextID.Increment()
	tally := Tally{Count: 1, InputBytes: int64(size), Oldest: r.EmittedAt, Newest: r.EmittedAt}
	if route.Digest {
		digest := r.Digest()
		tally.Digest = [2]uint64{digest.Lo, digest.Hi}
	}
	var attachment *Attachment
	if r.File != nil && r.Stream.IncludeFiles {
		if attachment, err = s.attach(r); err != nil {
			return err
		}
	}
	if s.key = s.key[:0]; route.Partition != nil {
		s.key = route.Partition(s.key, r)
	}
	start := len(b.rows)
	if s.encoder != nil {
		b.rows = s.encoder.AppendRow(b.rows, r)
	}
	if len(b.rows)-start > r.MaxRow {
		b.rows = b.rows[:start]
		return protocol.ConfigErrorf("a record of stream %s is %d bytes, and grows past %d MiB in this format, "+
			"which the memory cap cannot hold; raise buffer.memory_mb", r.Stream.ID, size, r.MaxRow>>20)
	}
	for _, noted := range r.Noted() {
		s.changes[Change{r.Stream, noted}]++
	}
	if n := len(b.Events); n > 0 && attachment == nil {
		if run := &b.Events[n-1]; run.Stream == r.Stream && run.Type == record.RecordMessage &&
			bytes.Equal(run.Partition, s.key) && bytes.Equal(run.SourcePartition, r.PartitionID) {
			run.Rows = b.rows[start-len(run.Rows):]
			run.Add(&tally)
			return nil
		}
	}
	b.Events = append(b.Events, Event{
		Type: record.RecordMessage, Stream: r.Stream, Rows: b.rows[start:], Tally: tally, Attachment: attachment,
		Partition: b.keep(append(b.text, s.key...)), SourcePartition: b.keep(append(b.text, r.PartitionID...)),
	})
	return nil
}

func (s *scanner) attach(r *record.Record) (*Attachment, error) {
	relative := path.Clean(strings.TrimLeft(string(r.File.RelativePath), "/"))
	if !filepath.IsLocal(relative) || relative == "." {
		return nil, fmt.Errorf("a record of stream %s has a source_file_relative_path that leads outside the stream's folder", r.Stream.ID)
	}
	destination, err := s.AttachmentPath(r.Stream, relative)
	if err != nil {
		return nil, err
	}
	attachment := &Attachment{StagingPath: string(r.File.StagingPath), Destination: destination}
	r.SetFilePath(destination)
	return attachment, nil
}
