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

// notification describes what a transaction did that others may be waiting for. A lost notification only
// causes a delay, because every waiter also polls.
type notification struct {
	From string `json:"from"`
	// Grown is a run that has new events. Queues are the queues that have new jobs.
	Grown  run.ID   `json:"grown,omitempty"`
	Queues []string `json:"queues,omitempty"`
	// Vacancy is set if a worker may have a free slot.
	Vacancy bool `json:"vacancy,omitempty"`
}

// bus carries notifications between the processes of a shared store, over one connection for each process.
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
			var n notification
			if json.Unmarshal([]byte(text), &n) == nil && n.From != s.origin {
				s.deliver(n)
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

// transact runs do in a transaction. After the commit, it sends the notification that do has filled in.
func (s *Store) transact(ctx context.Context, key string, do func(context.Context, database.Tx, *notification) error) error {
	var n notification
	err := s.db.Transact(ctx, key, func(ctx context.Context, tx database.Tx) error {
		n = notification{From: s.origin}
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
		s.deliver(n)
	}
	return s.explain(err)
}

func (s *Store) deliver(n notification) {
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

// await returns when the channel is closed, or when it is time to poll. All followers poll at the same
// instants, because waking the process costs more than a poll.
func (s *Store) await(ctx context.Context, news <-chan struct{}) {
	every := 150 * time.Millisecond // Processes that share a file get no notifications from each other.
	if s.Shared() {
		every = time.Second
	}
	select {
	case <-news:
	case <-time.After(time.Until(time.Now().Truncate(every).Add(every))):
	case <-ctx.Done():
	}
}

// signal wakes every goroutine that waits on it. The zero value is ready.
type signal struct {
	mu     sync.Mutex
	raised chan struct{}
}

// next returns a channel that the next raise closes. Call it before reading the state, so that no change is
// missed.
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
