package spool

import "context"

// Queue is a byte sequence whose end is in a Pool and whose start, if it has
// spilled, is on disk. The zero Queue is empty and holds nothing. It must not
// be copied.
type Queue struct {
	tape   Tape
	cached int64 // bytes in pages; all but the last page are full
	pages  chain
	active bool
}

// Size returns the number of bytes in the queue.
func (q *Queue) Size() int64 { return q.tape.size + q.cached }

// Spilled returns how many of them are on disk.
func (q *Queue) Spilled() int64 { return q.tape.size }

// Append adds data to q.
func (p *Pool) Append(ctx context.Context, q *Queue, data []byte) error {
	if len(data) > len(p.pages)/4 {
		if err := p.Spill(q); err != nil {
			return err
		}
		if err := p.lengthen(q, int64(len(data))); err != nil {
			return err
		}
		return q.tape.writeAt(data, q.tape.size-int64(len(data)))
	}
	for len(data) > 0 {
		if q.cached%pageSize == 0 {
			if err := p.extend(ctx, q); err != nil {
				return err
			}
		}
		n := copy(p.page(q.pages.tail)[q.cached%pageSize:], data)
		q.cached, data = q.cached+int64(n), data[n:]
	}
	return nil
}

func (p *Pool) extend(ctx context.Context, q *Queue) error {
	if p.owned > len(p.next)*7/8 {
		if err := p.spillFullest(len(p.next) / 4); err != nil {
			return err
		}
	}
	if p.free.count == 0 {
		if err := p.refill(ctx); err != nil {
			return err
		}
	}
	page := p.free.head
	p.free.head, p.free.count = p.next[page], p.free.count-1
	p.join(&q.pages, chain{page, page, 1})
	p.owned++
	if !q.active {
		q.active, p.active = true, append(p.active, q)
	}
	return nil
}

// Truncate keeps the first size bytes of q.
func (p *Pool) Truncate(q *Queue, size int64) {
	keep := size - q.tape.size
	pages := p.detachPages(q)
	if keep < 0 {
		_ = p.spill.wait() // whatever reads a tape reports its error
		p.spilled -= q.tape.Footprint()
		q.tape.Truncate(size)
		p.spilled += q.tape.Footprint()
	} else if keep > 0 {
		q.pages, q.cached = chain{pages.head, pages.head, int32((keep + pageSize - 1) / pageSize)}, keep
		for range q.pages.count - 1 {
			q.pages.tail = p.next[q.pages.tail]
		}
		pages.head, pages.count = p.next[q.pages.tail], pages.count-q.pages.count
		p.owned += int(q.pages.count)
	}
	p.join(&p.free, pages)
}

// Batch is the former content of a queue. It holds pages of the pool, so it
// must be consumed soon.
type Batch struct {
	pool   *Pool
	spill  *spill // that may still be writing to tape
	tape   Tape
	pages  chain
	cached int64
}

// Take empties q into a Batch.
func (p *Pool) Take(q *Queue) Batch {
	q.tape.disk = p.disk
	batch := Batch{pool: p, tape: q.tape, cached: q.cached}
	if batch.pages = p.detachPages(q); q.tape.size > 0 {
		batch.spill = p.spill
	}
	p.spilled -= q.tape.Footprint()
	q.tape = Tape{}
	return batch
}

// TakeTape empties q into a Tape, which holds no memory and so can wait.
func (p *Pool) TakeTape(q *Queue) (Tape, error) {
	if q.Size() > 0 {
		if err := p.Spill(q); err != nil {
			return Tape{}, err
		}
	}
	return p.Take(q).tape, nil
}

// Size returns the number of bytes in the batch.
func (b *Batch) Size() int64 { return b.tape.size + b.cached }

// Consume moves the content to dst, which is Size bytes long, and frees the batch.
func (b *Batch) Consume(dst []byte) error {
	b.pool.gather(dst[b.tape.size:], b.pages.head)
	b.pool.giveBack(b.pages)
	err := b.spill.wait()
	if err == nil {
		_, err = b.tape.ReadAt(dst[:b.tape.size], 0)
	}
	b.tape.Free()
	return err
}
