package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store/database"
)

// Log is one run's events, and the state that they fold to.
type Log struct {
	ID    run.ID
	store *Store
	// held is the lock of this process's latest owner. While it lasts, there is no death to look for.
	held  atomic.Pointer[flock.Flock]
	grown signal

	// mu is taken before a connection, never after.
	mu sync.Mutex
	// state is a cache. Each use first applies the events that other processes
	// have added, so its cost does not grow with the log.
	state *run.State
	// created tells the cached run from a later one of the same id.
	created int64
	// presumed stands in for state while the death of the owner cannot be recorded.
	presumed *run.State
}

// Shared says that other machines use the store too.
func (l *Log) Shared() bool { return l.store.Shared() }

// row is zero if there is no such run.
func (l *Log) row(ctx context.Context, q database.Querier) (runRow, error) {
	rows, err := l.store.selectRuns(ctx, q, `WHERE id = $1`, l.ID)
	return append(rows, runRow{})[0], err
}

// View calls read with the run's present state, which read must not keep.
// The state's Seq is zero if there is no such run.
func (l *Log) View(ctx context.Context, read func(*run.State)) error {
	row, err := l.row(ctx, l.store.db)
	if err != nil {
		return err
	}
	return l.viewFrom(ctx, row, read)
}

func (l *Log) viewFrom(ctx context.Context, row runRow, read func(*run.State)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.catchUp(ctx, l.store.db, row); err != nil {
		return err
	}
	if l.presumed != nil && l.presumed.Seq == l.state.Seq {
		read(l.presumed)
	} else {
		read(l.state)
	}
	return nil
}

// Status returns the run as it stands now.
func (l *Log) Status(ctx context.Context) (status report.Status, err error) {
	err = l.look(ctx, func(s *run.State) { status = report.StatusOf(s, time.Now()) })
	return status, err
}

// look is [Log.Reap] and then [Log.View].
func (l *Log) look(ctx context.Context, read func(*run.State)) error {
	row, err := l.row(ctx, l.store.db)
	if err == nil {
		err = l.reapIfGone(ctx, row)
	}
	if err != nil {
		return err
	}
	return l.viewFrom(ctx, row, read)
}

// catchUp brings the state at least as far as the log was when row was read.
func (l *Log) catchUp(ctx context.Context, q database.Querier, row runRow) error {
	if row.created != l.created { // The run is new, or has been pruned.
		l.state, l.presumed, l.created = run.NewState(), nil, row.created
	}
	for l.state.Seq < row.seq {
		events, err := l.read(ctx, q, l.state.Seq)
		if len(events) == 0 {
			return err
		}
		for _, e := range events {
			l.state.Apply(e)
		}
	}
	return nil
}

// page bounds the memory that reading a long log takes.
const page = 500

func (l *Log) read(ctx context.Context, q database.Querier, after int64) ([]run.Event, error) {
	rows, err := database.Column[[]byte](ctx, q, `SELECT event FROM events WHERE run = $1 AND seq > $2 ORDER BY seq LIMIT $3`, l.ID, after, page)
	events := make([]run.Event, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = events[i].UnmarshalJSON(rows[i])
	}
	if err != nil {
		return nil, fmt.Errorf("read the log of run %s: %w", l.ID, err)
	}
	return events, nil
}

// Events yields the events after the given Seq, with no gap or repeat. With
// follow, it goes on until the run is no longer live.
func (l *Log) Events(ctx context.Context, after int64, follow bool) iter.Seq2[run.Event, error] {
	return func(yield func(run.Event, error) bool) {
		for {
			// Look before reading, so that no event can slip in between.
			var seq int64
			var live bool
			grown := l.grown.next()
			err := l.look(ctx, func(s *run.State) { seq, live = s.Seq, s.Live })
			var events []run.Event
			if err == nil && seq > after {
				events, err = l.read(ctx, l.store.db, after)
			}
			if err != nil {
				yield(run.Event{}, errors.Join(ctx.Err(), err))
				return
			}
			for _, e := range events {
				if after = e.Seq; !yield(e, nil) {
					return
				}
			}
			if len(events) == page {
				continue
			}
			if !follow || !live {
				return
			}
			l.store.await(ctx, grown)
		}
	}
}

// Until looks at the run whenever it changes, and at least once a second, until done says so.
func (l *Log) Until(ctx context.Context, done func(*run.State) bool) error {
	for {
		var over bool
		grown := l.grown.next()
		if err := l.look(ctx, func(s *run.State) { over = done(s) }); err != nil || over {
			return err
		}
		l.store.await(ctx, grown)
	}
}
