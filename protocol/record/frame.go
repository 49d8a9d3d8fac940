package record

import (
	"errors"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

const delimited = uint64(protowire.BytesType)

// The tags of AirbyteMessageProtobuf, of its record, and of a change in the record's meta.
const (
	tagRecord      = 1<<3 | delimited
	tagJSONMessage = 2<<3 | delimited
	tagProbe       = 3<<3 | delimited

	tagNamespace   = 1<<3 | delimited
	tagStream      = 2<<3 | delimited
	tagEmittedAt   = 3<<3 | uint64(protowire.VarintType)
	tagPartitionID = 4<<3 | delimited
	tagData        = 5<<3 | delimited
	tagMeta        = 6<<3 | delimited

	tagChanges      = 1<<3 | delimited
	tagChangeField  = 1<<3 | delimited
	tagChangeType   = 2<<3 | uint64(protowire.VarintType)
	tagChangeReason = 3<<3 | uint64(protowire.VarintType)
)

// The names of the protobuf enums, by number.
var (
	changeTypes   = []string{"NULLED", "TRUNCATED"}
	changeReasons = []string{
		"SOURCE_RECORD_SIZE_LIMITATION", "DESTINATION_RECORD_SIZE_LIMITATION", "PLATFORM_RECORD_SIZE_LIMITATION",
		"SOURCE_FIELD_SIZE_LIMITATION", "DESTINATION_FIELD_SIZE_LIMITATION", "PLATFORM_FIELD_SIZE_LIMITATION",
		"SOURCE_SERIALIZATION_ERROR", "DESTINATION_SERIALIZATION_ERROR", "PLATFORM_SERIALIZATION_ERROR",
		"SOURCE_RETRIEVAL_ERROR", "DESTINATION_TYPECAST_ERROR",
	}
)

func brokenFrame(offset int) error {
	return fmt.Errorf("the protobuf message is broken or cut off at byte %d", offset)
}

// DecodeFrame decodes one AirbyteMessageProtobuf, given without its length. It may read ahead within frame's capacity.
func (d *Decoder) DecodeFrame(frame []byte) (*Message, error) {
	d.Release()
	if err := d.decodeFrame(frame); err != nil {
		return nil, err
	}
	return &d.message, nil
}

func (d *Decoder) decodeFrame(frame []byte) error {
	if uint64(len(frame)) > math.MaxUint32 {
		return errTooLong
	}
	var member uint64
	var from, to int
	for i := 0; i < len(frame); {
		tag, start, end := wireField(frame, i)
		if end < 0 {
			return brokenFrame(i)
		}
		if tag == tagRecord || tag == tagJSONMessage || tag == tagProbe {
			if member != 0 {
				return fmt.Errorf("the protobuf message has a second payload at byte %d", i)
			}
			member, from, to = tag, start, end
		}
		i = end
	}
	switch {
	case member == tagRecord:
		return d.decodeWireRecord(frame[:to], from, -1)
	case member == tagJSONMessage:
		return d.decodeJSON(frame[from:to])
	case member == 0 && len(frame) > 0:
		// It may be a batch of rows, so it cannot be skipped.
		return errors.New("the protobuf message is of an unknown kind; the source must use version 0.0.2 of the data channel")
	}
	return nil
}

// wireEnvelope is the fields of a protobuf record but its values and its meta.
type wireEnvelope struct {
	name, namespace, partition Value
	emittedAt                  uint64
}

// decodeWireRecord decodes the record at b[from:]. Its stream's name comes before
// its values, unless the writer is unusual; then a second call is given the place.
func (d *Decoder) decodeWireRecord(b []byte, from, place int) error {
	r := &d.record
	var e wireEnvelope
	i, learns := from, true
	if o := &d.wireOpening; hasWord(b, i, borrowString(o.text)) && uint64(peek(b, i+len(o.text))) == tagData {
		e, i, learns = o.wireEnvelope, i+len(o.text), false
	}
	named, renamed := place >= 0, false
	values, firstValue := 0, 0
	for i < len(b) {
		tag, start, end := wireField(b, i)
		if end < 0 {
			return brokenFrame(i)
		}
		var err error
		switch tag {
		case tagNamespace:
			e.namespace, renamed = newValue(b[start:end], wireText, 0), true
		case tagStream:
			e.name, renamed = newValue(b[start:end], wireText, 0), true
		case tagEmittedAt:
			e.emittedAt = varint(b[start:end])
		case tagPartitionID:
			e.partition = newValue(b[start:end], wireText, 0)
		case tagMeta:
			err, learns = r.carryWireChanges(b[:end], start), false
		case tagData:
			if firstValue == 0 {
				if firstValue = i; learns {
					d.wireOpening.learn(b[from:i], &e)
				}
				if !named {
					place, renamed = d.placeOf(e.name, e.namespace), false
				}
				d.beginWire(place)
			}
			if place >= 0 {
				end, values, err = r.setWireValues(b, i, values)
			}
			r.received = b[firstValue:max(end, firstValue)]
		}
		if err != nil {
			return err
		}
		i = end
	}
	if !named && (renamed || place < 0) {
		if place = d.placeOf(e.name, e.namespace); place < 0 {
			return unknownStream(d.streamID(e.name, e.namespace))
		}
		r.clearFields()
		return d.decodeWireRecord(b, from, place)
	}
	if firstValue == 0 {
		d.beginWire(place)
	}
	if values > len(r.Fields) {
		return fmt.Errorf("a record of stream %s has %d values, but the catalog has %d fields for it; refresh the catalog",
			d.index.streams[place].SourceID, values, len(r.Fields))
	}
	r.EmittedAt, r.PartitionID, r.data = int64(e.emittedAt), e.partition.raw(), recordValue(r)
	d.accept(place)
	return nil
}

func (d *Decoder) placeOf(name, namespace Value) int {
	recent := &d.index.streams[d.recent].SourceID
	if recent.Name == string(name.raw()) && recent.Namespace == string(namespace.raw()) && recent.HasNamespace != namespace.IsNull() {
		return d.recent
	}
	if place, found := d.index.find(d.streamID(name, namespace)); found {
		return place
	}
	return -1
}

func (d *Decoder) beginWire(place int) {
	if place >= 0 {
		d.record.use(d.index.plans[place].ready())
	}
}

// setWireValues decodes the run of values at b[i:], which count others came
// before. It returns the run's end and the new count.
func (r *Record) setWireValues(b []byte, i, count int) (int, int, error) {
	for ; ; count++ {
		if i, count = r.takeShortValues(b, i, count); i == len(b) {
			return i, count, nil
		}
		tag, start, end := wireField(b, i)
		if tag != tagData {
			return i, count, nil
		}
		if order := r.plan.order(); start < end && count < len(order) {
			if err := r.setWireValue(int(order[count]), b[:end], start); err != nil {
				return 0, 0, err
			}
		}
		i = end
	}
}

// setWireValue decodes the AirbyteValueProtobuf at b[start:].
func (r *Record) setWireValue(field int, b []byte, start int) error {
	tag, from, to := wireField(b, start)
	for to >= 0 && to < len(b) { // of several members, the last counts
		start = to
		tag, from, to = wireField(b, start)
	}
	if to < 0 {
		return brokenFrame(start)
	}
	v, err := wireValue(tag, b, from, to)
	switch {
	case err == nil:
	case errors.Is(err, errBadValue):
		v = nullValue
		r.note(field, nil, Invalid)
	default:
		return fmt.Errorf("%w (at byte %d)", err, start)
	}
	if v.traits&damaged != 0 {
		r.note(field, nil, repaired)
	}
	r.set(field, v)
	return nil
}

func (r *Record) carryWireChanges(b []byte, i int) error {
	for i < len(b) {
		tag, start, end := wireField(b, i)
		if end < 0 {
			return brokenFrame(i)
		}
		if tag == tagChanges {
			change, err := r.wireChange(b[:end], start)
			if err != nil || !r.notes.carry(change) {
				return err
			}
		}
		i = end
	}
	return nil
}

func (r *Record) wireChange(b []byte, i int) (Change, error) {
	change := Change{Change: enumName(changeTypes, 0), Reason: enumName(changeReasons, 0)}
	for i < len(b) {
		tag, start, end := wireField(b, i)
		switch {
		case end < 0:
			return change, brokenFrame(i)
		case tag == tagChangeField:
			change.Field = r.texts.text(textValue(b, start, end))
		case tag == tagChangeType:
			change.Change = enumName(changeTypes, varint(b[start:end]))
		case tag == tagChangeReason:
			change.Reason = enumName(changeReasons, varint(b[start:end]))
		}
		i = end
	}
	return change, nil
}

func enumName(names []string, number uint64) []byte {
	if number >= uint64(len(names)) {
		return borrowBytes("UNRECOGNIZED")
	}
	return borrowBytes(names[number])
}

// StreamOfFrame returns the stream's name from the first bytes of a protobuf record, if they hold it.
func StreamOfFrame(prefix []byte) (name string, ok bool) {
	if uint64(peek(prefix, 0)) != tagRecord {
		return "", false
	}
	_, size := protowire.ConsumeVarint(prefix[1:])
	for i := 1 + size; i > 0 && i < len(prefix); {
		tag, start, end := wireField(prefix, i)
		if tag == tagStream {
			return string(textValue(prefix, start, end).AppendText(nil)), true
		}
		i = end
	}
	return "", false
}
