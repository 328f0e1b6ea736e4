package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store/database"
)

// news is what a transaction has done that others may be waiting for. It only
// hastens them: each also looks from time to time.
type news struct {
	From string `json:"from"`
	// Grown is a run with new events, and Queues have new jobs.
	Grown  run.ID   `json:"grown,omitempty"`
	Queues []string `json:"queues,omitempty"`
	// Vacancy says that a worker has a free slot.
	Vacancy bool `json:"vacancy,omitempty"`
}

// bus carries news between the processes of a shared store, over one connection each.
type bus struct {
	origin    string
	vacancy   signal
	stop      context.CancelFunc
	listening sync.WaitGroup
}

func (s *Store) listen() {
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.origin = rand.Text()
	s.listening.Go(func() {
		s.db.Listen(ctx, func(text string) {
			var n news
			if json.Unmarshal([]byte(text), &n) == nil && n.From != s.origin {
				s.spread(n)
			}
		})
	})
}

func (b *bus) stopListening() {
	if b.stop != nil {
		b.stop()
		b.listening.Wait()
	}
}

// transact is a transaction that others hear of once it has committed.
func (s *Store) transact(ctx context.Context, key string, do func(context.Context, database.Tx, *news) error) error {
	var n news
	err := s.db.Transact(ctx, key, func(ctx context.Context, tx database.Tx) error {
		n = news{From: s.origin}
		if err := do(ctx, tx, &n); err != nil || n.Grown == "" && n.Queues == nil && !n.Vacancy {
			return err
		}
		text, err := json.Marshal(n)
		if err != nil {
			return err
		}
		return tx.Announce(ctx, string(text))
	})
	if err == nil {
		s.spread(n)
	}
	return s.explain(err)
}

func (s *Store) spread(n news) {
	if cached := s.cache.peek(n.Grown); cached != nil {
		cached.grown.raise()
	}
	for _, queue := range n.Queues {
		s.driver.wake(queue)
	}
	if n.Vacancy {
		s.vacancy.raise()
	}
}

// await returns when there is news, or it is time to look without. Followers look
// on the same beat, since to wake the process costs more than the look.
func (s *Store) await(ctx context.Context, news <-chan struct{}) {
	every := 150 * time.Millisecond // It is all that processes which share a file have.
	if s.Shared() {
		every = time.Second
	}
	select {
	case <-news:
	case <-time.After(time.Until(time.Now().Truncate(every).Add(every))):
	case <-ctx.Done():
	}
}

// signal wakes all who wait on it. The zero value is ready.
type signal struct {
	mu     sync.Mutex
	raised chan struct{}
}

// next is closed by the next raise. Call it before looking, so that none is missed.
func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised == nil {
		s.raised = make(chan struct{})
	}
	return s.raised
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised != nil {
		close(s.raised)
		s.raised = nil
	}
}
