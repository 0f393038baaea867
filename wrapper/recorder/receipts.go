package recorder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"profwrap/wrapper/internal/ctl"
	"profwrap/wrapper/internal/spool"
)

const (
	maxReceipts = 64
	awaitPeriod = 10 * time.Millisecond
)

// receipts are the latest uploads, for those who wait for one. They outlast the spool.
type receipts struct {
	mutex sync.Mutex
	// urls has each upload under its entry's id.
	urls   map[int]string
	order  []int
	latest *ctl.Event
}

func (r *receipts) add(id int, url string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.urls == nil {
		r.urls = map[int]string{}
	}
	r.urls[id], r.order, r.latest = url, append(r.order, id), &ctl.Event{Time: time.Now().UTC(), Text: url}
	if len(r.order) > maxReceipts {
		delete(r.urls, r.order[0])
		r.order = r.order[1:]
	}
}

func (r *receipts) url(id int) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.urls[id]
}

func (r *receipts) last() *ctl.Event {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.latest
}

// ticket stands for the uploads of some entries.
type ticket struct {
	ids []int
	// earlierFailure came before they were queued, and so says nothing of them.
	earlierFailure *error
}

func (s *shipper) newTicket() ticket { return ticket{earlierFailure: s.lastFailure.Load()} }

func (t ticket) forEntries(first, last int) ticket {
	for id := first; id <= last; id++ {
		t.ids = append(t.ids, id)
	}
	return t
}

func (t ticket) isEmpty() bool { return len(t.ids) == 0 }

// await returns the URLs once the files are in the store. It gives up when the store fails; the uploads do not.
func (s *shipper) await(ctx context.Context, t ticket) (urls []string, err error) {
	for _, id := range t.ids {
		for slices.ContainsFunc(s.run.spool.Run().Pending, func(entry spool.Entry) bool { return entry.ID == id }) {
			if failure := s.lastFailure.Load(); failure != t.earlierFailure {
				return urls, fmt.Errorf("the file waits in the spool: %w", StoreProblem(s.run.spool.Run().Destination, *failure))
			}
			select {
			case <-ctx.Done():
				return urls, context.Cause(ctx)
			case <-time.After(awaitPeriod):
			}
		}
		url := s.receipts.url(id)
		if url == "" {
			return urls, errors.New("a file was lost before its upload; the container's log says why")
		}
		urls = append(urls, url)
	}
	return urls, nil
}
