package spool

import (
	"context"
	"sync"

	"github.com/spillway/spillway/internal/offheap"
)

// pageSize is small so that tens of thousands of queues waste little.
const pageSize = 512

// Pool is the memory that all queues share. When it runs short, the fullest
// queues spill to the disk. One goroutine owns the pool and its queues; only a
// Batch may be used by another.
type Pool struct {
	disk    *Disk
	pages   offheap.Region
	next    []int32  // the page that follows each page, in its queue or in the free list
	active  []*Queue // every queue that holds pages, and some that no longer do
	owned   int      // pages in queues
	spilled int64
	free    chain
	fresh   int32 // pages from here on were never used, and take no memory

	spill   *spill // the latest
	scratch []byte

	mu       sync.Mutex
	returned chain
	refilled chan struct{}
}

// chain is a list of pages.
type chain struct{ head, tail, count int32 }

// NewPool makes a pool of size bytes that spills to disk.
func NewPool(disk *Disk, size int) (*Pool, error) {
	pages, err := offheap.Map(size)
	if err != nil {
		return nil, err
	}
	return &Pool{disk: disk, pages: pages, next: make([]int32, size/pageSize), refilled: make(chan struct{}, 1)}, nil
}

// Close frees the pool's memory. No Batch may be in use.
func (p *Pool) Close() {
	_ = p.spill.wait() // nothing that it wrote is read any more
	p.pages.Unmap()
}

// Spilled returns the disk space that the queues hold.
func (p *Pool) Spilled() int64 { return p.spilled }

// Shed spills every queue and gives the pool's memory back. No Batch may be in use.
func (p *Pool) Shed() error {
	if err := p.spillFullest(p.owned); err != nil {
		return err
	}
	if err := p.spill.wait(); err != nil {
		return err
	}
	p.free, p.returned, p.fresh = chain{}, chain{}, 0
	p.pages.Discard()
	return nil
}

func (p *Pool) page(index int32) []byte {
	return p.pages[int(index)*pageSize:][:pageSize]
}

func (p *Pool) join(front *chain, back chain) {
	switch {
	case back.count == 0:
	case front.count == 0:
		*front = back
	default:
		p.next[front.tail] = back.head
		front.tail, front.count = back.tail, front.count+back.count
	}
}

// refill makes the free list non-empty, preferring pages that are already resident.
func (p *Pool) refill(ctx context.Context) error {
	for {
		p.mu.Lock()
		p.join(&p.free, p.returned)
		p.returned = chain{}
		p.mu.Unlock()
		switch {
		case p.free.count > 0:
			return nil
		case int(p.fresh) < len(p.next):
			p.free = chain{p.fresh, p.fresh, 1}
			p.fresh++
		default: // a spill or batches hold an eighth of the pages, and are about to return them
			select {
			case <-p.refilled:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

func (p *Pool) giveBack(pages chain) {
	p.mu.Lock()
	p.join(&p.returned, pages)
	p.mu.Unlock()
	select {
	case p.refilled <- struct{}{}:
	default:
	}
}

func (p *Pool) detachPages(q *Queue) chain {
	pages := q.pages
	p.owned -= int(pages.count)
	q.pages, q.cached = chain{}, 0
	return pages
}

// gather fills dst from the chain that starts at page, and returns the page after the last one used.
func (p *Pool) gather(dst []byte, page int32) int32 {
	for len(dst) > 0 {
		dst = dst[copy(dst, p.page(page)):]
		page = p.next[page]
	}
	return page
}
