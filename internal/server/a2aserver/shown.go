package a2aserver

import (
	"sync"
	"time"

	"github.com/symphony/symphony/internal/run"
)

// showing is what a client was last told about a run. A reply without an id answers what the client saw then.
type showing struct {
	// at is the time of the run's last event.
	at        time.Time
	questions []question
}

// showings holds the last showing of each unfinished run. After a restart it has none, and a reply without an id
// answers what is open then.
type showings struct {
	mu    sync.Mutex
	byRun map[run.ID]showing
}

func (s *showings) last(id run.ID) showing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byRun[id]
}

func (s *showings) note(state *run.State, questions []question) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state.End.Status.Over() {
		delete(s.byRun, state.ID)
	} else {
		s.byRun[state.ID] = showing{state.Now, questions}
	}
}
