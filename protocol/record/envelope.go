package record

import (
	"errors"
	"fmt"
)

// envelope holds the members of a message's "record" until the line is known to be whole.
type envelope struct {
	name, namespace, data, emittedAt, meta, partition, file Value
	// place is the stream that name and namespace gave when data began, if resolved.
	place    int
	resolved bool
	// opens says that all the message has told before its "record" is the type RECORD.
	opens bool
}

// envelopeKey is key for the keys around a record's data. It compares the usual
// ones in place, which is several times faster than scanning them.
func (c *cursor) envelopeKey(spare *[maxWord]byte) string {
	var key string
	switch b, i := c.text, c.at; {
	case hasWord(b, i, `"emitted_at":`):
		key = "emitted_at"
	case hasWord(b, i, `"type":`):
		key = "type"
	case hasWord(b, i, `"record":`):
		key = "record"
	case hasWord(b, i, `"stream":`):
		key = "stream"
	case hasWord(b, i, `"data":`):
		key = "data"
	case hasWord(b, i, `"namespace":`):
		key = "namespace"
	case hasWord(b, i, `"partition_id":`):
		key = "partition_id"
	default:
		return borrowString(c.key().shortText(spare[:], maxWord))
	}
	c.at = skipSpace(c.text, c.at+len(key)+len(`"":`))
	return key
}

func (d *Decoder) scanEnvelope(c *cursor, e *envelope) {
	if c.enter('{') {
		d.scanEnvelopeMembers(c, e)
	} else {
		c.value()
	}
}

func (d *Decoder) scanEnvelopeMembers(c *cursor, e *envelope) {
	var spare [maxWord]byte
	for c.next('}') {
		switch c.envelopeKey(&spare) {
		case "stream":
			e.name, e.resolved = c.value(), false
		case "namespace":
			e.namespace, e.resolved = c.value(), false
		case "data":
			if peek(c.text, c.at) == '{' {
				p := d.likelyPlan(e)
				d.opening.learn(c.text[:c.at], e, p)
				e.data = d.scanData(c, p)
			} else {
				e.data = c.value()
			}
		case "emitted_at":
			e.emittedAt = c.value()
		case "meta":
			e.meta = c.value()
		case "partition_id":
			e.partition = c.value()
		case "file_reference":
			e.file = c.value()
		default:
			c.value()
		}
	}
}

// likelyPlan guesses the schema of data that may come before its stream's name
// or namespace. Only a wrong guess costs a second scan.
func (d *Decoder) likelyPlan(e *envelope) *plan {
	if e.name.form != formString {
		return d.index.plans[d.recent].ready()
	}
	id := d.streamID(e.name, e.namespace)
	if e.namespace.form == 0 && d.index.streams[d.recent].SourceID.Name == id.Name {
		e.place, e.resolved = d.recent, !d.index.streams[d.recent].SourceID.HasNamespace
	} else if e.place, e.resolved = d.find(id); e.place < 0 {
		return schemaless
	}
	return d.index.plans[e.place].ready()
}

func (d *Decoder) finishRecord(e *envelope) error {
	if !e.resolved {
		if e.name.form != formString {
			return errors.New(`the RECORD message has no "record" with a "stream" name`)
		}
		id := d.streamID(e.name, e.namespace)
		if e.place, e.resolved = d.find(id); !e.resolved {
			return unknownStream(id)
		}
	}
	r := &d.record
	if e.data.form != formObject {
		return d.lacks(e, `a "data" that is a JSON object`)
	}
	var ok bool
	if r.EmittedAt, ok = e.emittedAt.milliseconds(); !ok {
		return d.lacks(e, `an "emitted_at" that is a number of milliseconds`)
	}
	if p := d.index.plans[e.place]; p != r.plan {
		d.scanData(&cursor{text: e.data.raw()}, p.ready())
	}
	r.data, r.received = e.data, e.data.raw()
	if !e.partition.IsNull() {
		r.PartitionID = r.texts.text(e.partition)
	}
	if e.file.form == formObject {
		r.file.StagingPath = r.texts.text(e.file.member("staging_file_url"))
		r.file.RelativePath = r.texts.text(e.file.member("source_file_relative_path"))
		r.File = &r.file
	}
	if e.meta.form == formObject {
		r.carryChanges(e.meta.member("changes"))
	}
	d.accept(e.place)
	return nil
}

func (d *Decoder) lacks(e *envelope, what string) error {
	return fmt.Errorf("a record of stream %s lacks %s", d.index.streams[e.place].SourceID, what)
}

func (r *Record) carryChanges(changes Value) {
	for it := changes.Elements(); it.Next(); {
		text := func(key string) []byte { return r.texts.text(it.value.member(key)) }
		if it.value.form == formObject && !r.notes.carry(Change{text("field"), text("change"), text("reason")}) {
			return
		}
	}
}

// StreamOf returns the stream's name from the first bytes of a RECORD line, if they hold it.
func StreamOf(prefix []byte) (name string, ok bool) {
	c := cursor{text: prefix, at: messageStart(prefix)}
	for _, key := range []string{"record", "stream"} {
		if !c.enter('{') {
			return "", false
		}
		for ok = c.next('}'); ok && !c.key().is(key); ok = c.next('}') {
			c.value()
		}
		if !ok {
			return "", false
		}
	}
	if v := c.value(); v.form == formString {
		return string(v.AppendText(nil)), true
	}
	return "", false
}
