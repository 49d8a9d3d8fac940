package record

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"

	"github.com/spillway/spillway/protocol"
)

// MessageType is what a message means to a destination.
type MessageType uint8

// The types of message.
const (
	// Ignored is a blank line, a probe, or a message that does not concern a destination.
	Ignored MessageType = iota
	// Stray is a line that is plainly not a message, such as a source's log text.
	Stray
	RecordMessage
	CheckpointMessage
	// StreamRunning is the status STARTED or RUNNING.
	StreamRunning
	StreamComplete
	StreamIncomplete
	// SourceError is an ERROR trace.
	SourceError
)

// Message is a decoded message. It is valid until its Decoder decodes the next.
type Message struct {
	Type       MessageType
	Record     *Record     // of a RecordMessage
	Checkpoint *Checkpoint // of a CheckpointMessage
	// Stream is the stream that the message names, if the catalog has it.
	Stream *protocol.Stream
}

// Decoder decodes messages for one goroutine. Its memory depends neither on the
// number of streams nor on the size of records.
type Decoder struct {
	index      *Index
	message    Message
	record     Record
	checkpoint Checkpoint
	// recent is the place of the last record's stream, which the next likely shares.
	recent      int
	habits      habits
	opening     opening
	wireOpening wireOpening
}

// NewDecoder returns a Decoder for the streams of index.
func NewDecoder(index *Index) *Decoder { return &Decoder{index: index} }

const byteOrderMark = "\xef\xbb\xbf"

var errTooLong = errors.New("the message is longer than 4 GiB")

// DecodeLine decodes the first line of buf, which ends at a line feed or at the
// end of buf. rest is what follows the line, also after an error. Errors give
// offsets from the start of the line, and hold none of its data. It may read
// ahead within buf's capacity.
func (d *Decoder) DecodeLine(buf []byte) (msg *Message, rest []byte, err error) {
	line := buf
	if end := bytes.IndexByte(buf, '\n'); end >= 0 {
		line, rest = buf[:end], buf[end+1:]
	}
	d.Release()
	if err := d.decodeJSON(line); err != nil {
		return nil, rest, err
	}
	return &d.message, rest, nil
}

// Release ends the last message and drops every reference to its bytes, so that
// an idle Decoder does not keep a huge line alive.
func (d *Decoder) Release() {
	r := &d.record
	r.clearFields()
	r.texts.reset()
	r.data, r.received, r.PartitionID = Value{}, nil, nil
	if r.File != nil {
		r.File, r.file = nil, FileReference{}
	}
	if d.message.Checkpoint != nil {
		d.checkpoint = Checkpoint{}
	}
	d.message = Message{}
}

func messageStart(line []byte) int {
	i := skipSpace(line, 0)
	for hasWord(line, i, byteOrderMark) {
		i = skipSpace(line, i+len(byteOrderMark))
	}
	return i
}

func (d *Decoder) decodeJSON(line []byte) error {
	if uint64(len(line)) > math.MaxUint32 {
		return errTooLong
	}
	var record envelope
	c := cursor{text: line}
	if p := d.skipOpening(&c, &record); p != nil {
		record.data = d.scanData(&c, p)
		if d.scanEnvelopeMembers(&c, &record); c.at == len(line)-1 && line[c.at] == '}' {
			return d.finishRecord(&record)
		}
		return d.decodeMembers(&c, 0, recordKind, &record)
	}
	start := messageStart(line)
	if start == len(line) {
		return nil
	}
	if c.at = start; !c.enter('{') || !startsObject(line, c.at) {
		return d.stray(line)
	}
	return d.decodeMembers(&c, start, Value{}, &record)
}

var recordKind = newValue([]byte("RECORD"), formString, 0)

// decodeMembers decodes the rest of the message that begins at start, given what came before c.
func (d *Decoder) decodeMembers(c *cursor, start int, kind Value, record *envelope) error {
	var (
		state, trace Value
		spare        [maxWord]byte
	)
	for c.next('}') {
		switch c.envelopeKey(&spare) {
		case "type":
			kind = c.value()
		case "record":
			*record = envelope{opens: start == 0 && kind.is("RECORD") && state.form == 0 && trace.form == 0}
			d.scanEnvelope(c, record)
		case "state":
			state = c.value()
		case "trace":
			trace = c.value()
		default:
			c.value()
		}
	}
	if err := c.finish(); err != nil {
		return err
	}
	switch string(kind.shortText(spare[:], maxWord)) {
	case "RECORD":
		return d.finishRecord(record)
	case "STATE":
		return d.decodeCheckpoint(newValue(c.text[start:c.at], formObject, loose), state)
	case "TRACE":
		d.decodeTrace(trace)
	}
	if record.name.form == formString && record.data.form == formObject {
		return errors.New(`the message holds a record, but its "type" is not "RECORD"`)
	}
	if kind.form != formString {
		d.message.Type = Stray
	}
	return nil
}

// startsObject tells JSON from text like "{main} started", at i after the brace.
func startsObject(line []byte, i int) bool {
	i = skipSpace(line, i)
	return i == len(line) || line[i] == '"'
}

var embeddedMessage = regexp.MustCompile(`type["']\s*:\s*["'](RECORD|STATE|TRACE)["']|"record"\s*:\s*\{\s*"(stream|namespace|data)"`)

// stray accepts a line that is not a JSON object, unless skipping it could lose a message.
func (d *Decoder) stray(line []byte) error {
	if found := embeddedMessage.FindIndex(line); found != nil {
		return fmt.Errorf("the line is not a JSON object but has part of a message at byte %d; "+
			"the source must write each message as JSON on a line of its own", found[0])
	}
	if at := bytes.IndexByte(line, 0); at >= 0 {
		return fmt.Errorf("the line has a NUL at byte %d; the input must be UTF-8 text, not UTF-16 or compressed", at)
	}
	d.message.Type = Stray
	return nil
}

func (d *Decoder) decodeTrace(trace Value) {
	var about Value
	switch kind := trace.member("type"); {
	case kind.is("ERROR"):
		about, d.message.Type = trace.member("error"), SourceError
	case kind.is("STREAM_STATUS"):
		about = trace.member("stream_status")
		switch status := about.member("status"); {
		case status.is("STARTED"), status.is("RUNNING"):
			d.message.Type = StreamRunning
		case status.is("COMPLETE"):
			d.message.Type = StreamComplete
		case status.is("INCOMPLETE"):
			d.message.Type = StreamIncomplete
		}
	}
	d.message.Stream, _ = d.described(about.member("stream_descriptor"))
}

// described returns the catalog's stream for a stream descriptor, and whether that has a name.
func (d *Decoder) described(descriptor Value) (stream *protocol.Stream, named bool) {
	name, namespace := descriptor.pair("name", "namespace")
	if name.form != formString {
		return nil, false
	}
	if place, found := d.find(d.streamID(name, namespace)); found {
		stream = d.index.streams[place]
	}
	return stream, true
}

// streamID borrows its texts, like everything else of a message.
func (d *Decoder) streamID(name, namespace Value) protocol.StreamID {
	return protocol.StreamID{
		Name:         borrowString(d.record.texts.text(name)),
		Namespace:    borrowString(d.record.texts.text(namespace)),
		HasNamespace: !namespace.IsNull(),
	}
}

func (d *Decoder) find(id protocol.StreamID) (place int, found bool) {
	if d.index.streams[d.recent].SourceID == id {
		return d.recent, true
	}
	return d.index.find(id)
}

// accept makes the Decoder's record, which has its fields, the message.
func (d *Decoder) accept(place int) {
	d.recent = place
	d.record.Stream = d.index.streams[place]
	d.message = Message{Type: RecordMessage, Record: &d.record, Stream: d.record.Stream}
}
