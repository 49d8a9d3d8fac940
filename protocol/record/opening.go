package record

// maxOpening is room for a long stream name and namespace.
const maxOpening = 512

// opening is the text before the data of an earlier record, if that text gave
// only the stream. A line that repeats it, but for the stream's name, means the
// same up to there, so it is compared and not scanned.
type opening struct {
	text []byte
	// name and namespace point into text.
	name, namespace Value
	nameStart       int
	place           int
	resolved        bool
	plan            *plan
}

// learn keeps head, from which e was scanned.
func (o *opening) learn(head []byte, e *envelope, p *plan) {
	rest := envelope{name: e.name, namespace: e.namespace, place: e.place, resolved: e.resolved, opens: true}
	if *e != rest || e.name.form != formString || len(head) > maxOpening {
		return
	}
	o.text = append(o.text[:0], head...)
	o.name, o.namespace, o.nameStart = e.name.moved(head, o.text), e.namespace.moved(head, o.text), e.name.offsetIn(head)
	o.place, o.resolved, o.plan = e.place, e.resolved, p
}

// skipOpening moves c to the data of a line that starts as the opening does, and
// returns the data's likely plan. For any other line it returns nil.
func (d *Decoder) skipOpening(c *cursor, e *envelope) *plan {
	o := &d.opening
	if o.plan == nil {
		return nil
	}
	if hasWord(c.text, 0, borrowString(o.text)) && peek(c.text, len(o.text)) == '{' {
		c.at, e.name, e.namespace, e.place, e.resolved = len(o.text), o.name, o.namespace, o.place, o.resolved
		return o.plan
	}
	if !hasWord(c.text, 0, borrowString(o.text[:o.nameStart])) {
		return nil
	}
	end, t := scanString(c.text, o.nameStart-1)
	after := o.text[o.nameStart+int(o.name.size)+1:]
	if end < 0 || !hasWord(c.text, end, borrowString(after)) || peek(c.text, end+len(after)) != '{' {
		return nil
	}
	c.at, e.name, e.namespace = end+len(after), valueAt(c.text, o.nameStart-1, end, formString, t), o.namespace
	p := d.likelyPlan(e)
	if e.place == d.recent {
		o.plan = nil // a run of another stream has begun, so learn its opening next
	}
	return p
}

// wireOpening is the like for protobuf: the fields before the first value of an
// earlier record. A source that is fast enough to matter repeats even their time.
type wireOpening struct {
	text []byte
	wireEnvelope
}

func (o *wireOpening) learn(head []byte, e *wireEnvelope) {
	if len(head) <= maxOpening {
		o.text = append(o.text[:0], head...)
		o.wireEnvelope = wireEnvelope{e.name.moved(head, o.text), e.namespace.moved(head, o.text), e.partition.moved(head, o.text), e.emittedAt}
	}
}
