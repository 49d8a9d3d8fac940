package record

const habitCount = 4096

// habits remembers the order in which a source writes its fields. Plans share
// it, so what it holds is only ever a guess.
type habits struct {
	// successors holds how far the field after each lay from the next in catalog order.
	successors [habitCount]int16
	// erratic says that the last record belied so many guesses that making them does not pay.
	erratic bool
	// surprises counts the guesses that the current record belies.
	surprises int
}

// scanData scans the object at c into the record's fields. It is the hot loop:
// the expected key is compared in place, and a plain string takes one call.
func (d *Decoder) scanData(c *cursor, p *plan) Value {
	r := &d.record
	r.clearFields()
	r.use(p)
	b, start := c.text, c.at
	i, all := skipLoose(b, start+1, 0)
	guessing, vector := p.plain && !d.habits.erratic, p.plain && len(p.fields) > 0 && canScanExpected
	previous, repeated := -1, false
	d.habits.surprises = 0
	for more := peek(b, i) != '}'; more; {
		if peek(b, i) != '"' {
			return c.fail(^i, 0)
		}
		if vector {
			var t traits
			i, previous, t = scanExpected(b, i, previous, r, &d.habits)
			if all |= t; b[i] == '}' {
				break
			}
		}
		successor := &d.habits.successors[(p.salt+uint32(previous))%habitCount]
		field := previous + 1 + int(*successor)
		var key Value
		if guessing && uint(field) < uint(len(p.fields)) && hasKey(b, i+1, p.fields[field].Name) {
			i += len(p.fields[field].Name) + 2
		} else {
			end, high := plainRun(b, i+1)
			var t traits
			if high || peek(b, end) != '"' {
				if end, t = finishString(b, i, end, high); end < 0 {
					return c.fail(end, 0)
				}
				end--
			}
			key, i, all = newValue(b[i+1:end], formString, t), end+1, all|t
			expected := field
			if field = p.field(r.keyText(key)); field >= 0 {
				*successor = int16(field - previous - 1)
				d.habits.surprises += int(min(uint(field-expected), 1))
			}
		}
		if peek(b, i) == ':' && peek(b, i+1) > ' ' {
			i++
		} else if i, all = scanColon(b, i, all); i < 0 {
			return c.fail(i, 0)
		}

		var v Value
		if peek(b, i) == '"' {
			end, high := plainRun(b, i+1)
			var t traits
			if high || peek(b, end) != '"' {
				if end, t = finishString(b, i, end, high); end < 0 {
					return c.fail(end, 0)
				}
				end--
			}
			v, i = newValue(b[i+1:end], formString, t), end+1
		} else {
			end, f, t := scanValue(b, i, 0)
			if end < 0 {
				return c.fail(end, t)
			}
			v, i = newValue(b[i:end], f, t), end
		}

		switch {
		case field < 0:
			r.skipUndeclared(key, v)
		case r.Fields[field].form != 0:
			r.overwrite(field, v)
			repeated = true
		default:
			r.set(field, v)
			previous = field
		}
		if (v.traits|key.traits)&damaged != 0 && field >= 0 {
			r.note(field, nil, repaired)
		}
		i, all = skipLoose(b, i, all|v.traits)
		if more = peek(b, i) == ','; more {
			i, all = skipLoose(b, i+1, all)
		}
	}
	if repeated {
		r.relist()
	}
	if peek(b, i) != '}' {
		return c.fail(^i, 0)
	}
	d.habits.erratic = d.habits.surprises*3 > len(r.Present)
	c.at = i + 1
	return newValue(b[start:c.at], formObject, all)
}

// hasKey reports whether name and a quote start at b[i].
func hasKey(b []byte, i int, name string) bool {
	end := i + len(name)
	return peek(b, end) == '"' && string(b[i:end]) == name
}

func (r *Record) skipUndeclared(key, v Value) {
	text := r.keyText(key)
	r.undeclared = r.undeclared || !v.IsNull()
	r.reserved = r.reserved || hasWord(text, 0, reservedPrefix)
	if (key.traits|v.traits)&damaged != 0 {
		r.noteKey(text, repaired)
	}
}
