package spool

import (
	"cmp"
	"slices"
)

// spillSize is the most that one write to the disk moves.
const spillSize = 256 << 10

// spill writes pages to their queues' tapes while the pool's owner goes on.
// Until it is done, those tapes may be neither read nor changed.
type spill struct {
	done chan struct{}
	err  error
}

// spilling is pages that belong at the end of a tape.
type spilling struct {
	tape   Tape
	pages  chain
	cached int64
}

// wait returns the error of the spill, or of any before it. s may be nil.
func (s *spill) wait() error {
	if s == nil {
		return nil
	}
	<-s.done
	return s.err
}

// spillFullest starts to free at least this many pages, once the spill before is done.
func (p *Pool) spillFullest(pages int) error {
	if err := p.spill.wait(); err != nil {
		return err
	}
	slices.SortFunc(p.active, func(a, b *Queue) int { return cmp.Compare(a.pages.count, b.pages.count) })
	s := &spill{done: make(chan struct{})}
	p.spill = s
	var parts []spilling
	defer func() { go p.storeAll(s, parts) }() // also those that found room before one did not
	for target := p.owned - pages; p.owned > target; {
		fullest := p.active[len(p.active)-1]
		part, err := p.detachToTape(fullest)
		if err != nil {
			return err
		}
		fullest.active, p.active, parts = false, p.active[:len(p.active)-1], append(parts, part)
	}
	return nil
}

func (p *Pool) storeAll(s *spill, parts []spilling) {
	defer close(s.done)
	for i := range parts {
		s.err = cmp.Or(s.err, p.store(&parts[i]))
	}
}

// Spill moves all of q to the disk before it returns.
func (p *Pool) Spill(q *Queue) error {
	if err := p.spill.wait(); err != nil {
		return err
	}
	part, err := p.detachToTape(q)
	if err != nil {
		return err
	}
	return p.store(&part)
}

// detachToTape makes room on q's tape for its pages.
func (p *Pool) detachToTape(q *Queue) (spilling, error) {
	cached := q.cached
	if err := p.lengthen(q, cached); err != nil {
		return spilling{}, err
	}
	return spilling{q.tape, p.detachPages(q), cached}, nil
}

func (p *Pool) lengthen(q *Queue, size int64) error {
	q.tape.disk = p.disk
	p.spilled -= q.tape.Footprint()
	err := q.tape.reserve(size)
	if p.spilled += q.tape.Footprint(); err == nil {
		q.tape.size += size
	}
	return err
}

// store gives the pages back even if it fails.
func (p *Pool) store(s *spilling) error {
	defer p.giveBack(s.pages)
	if p.scratch == nil && s.cached > 0 {
		p.scratch = make([]byte, spillSize)
	}
	for page, left := s.pages.head, s.cached; left > 0; left -= spillSize {
		part := p.scratch[:min(left, spillSize)]
		page = p.gather(part, page)
		if err := s.tape.writeAt(part, s.tape.size-left); err != nil {
			return err
		}
	}
	return nil
}
