package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/symphony/symphony/internal/run"
)

// Log is one run's events, and the state that they fold to.
type Log struct {
	ID    run.ID
	store *Store
	// held is the lock of this process's latest owner. While it lasts, there is no death to look for.
	held atomic.Pointer[flock.Flock]

	// mu is taken before the store's one connection, never after.
	mu sync.Mutex
	// state is a cache. Each use first applies the events that other processes
	// have added, so its cost does not grow with the log.
	state *run.State
	// presumed stands in for state while the death of the owner cannot be recorded.
	presumed *run.State
	grown    chan struct{} // closed and replaced when this process appends
}

// View calls read with the run's present state, which read must not keep.
// The state's Seq is zero if there is no such run.
func (l *Log) View(ctx context.Context, read func(*run.State)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.catchUp(ctx, l.store.db); err != nil {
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
func (l *Log) Status(ctx context.Context) (status run.Status, err error) {
	if err := l.Reap(ctx); err != nil {
		return status, err
	}
	err = l.View(ctx, func(s *run.State) { status = s.Status(time.Now()) })
	return status, err
}

func (l *Log) catchUp(ctx context.Context, q querier) error {
	for {
		events, err := l.read(ctx, q, l.state.Seq)
		for _, e := range events {
			l.state.Apply(e)
		}
		if len(events) < page {
			return err
		}
	}
}

// page bounds the memory that reading a long log takes.
const page = 500

func (l *Log) read(ctx context.Context, q querier, after int64) ([]run.Event, error) {
	rows, err := column[[]byte](ctx, q, `SELECT event FROM events WHERE run = $1 AND seq > $2 ORDER BY seq LIMIT $3`, l.ID, after, page)
	events := make([]run.Event, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = events[i].UnmarshalJSON(rows[i])
	}
	if err != nil {
		return nil, fmt.Errorf("read the log of run %s: %w", l.ID, err)
	}
	return events, nil
}

// Post decides on an input from outside the run's owner, such as a person's
// answer, and stores the events and jobs that follow in one transaction.
func (l *Log) Post(ctx context.Context, in run.Input) (decision run.Decision, err error) {
	err = l.update(ctx, func(u *update) (err error) {
		if err := u.reap(); err != nil {
			return err
		}
		decision, err = u.decide(in)
		return err
	})
	return decision, err
}

// update is a transaction on one log.
type update struct {
	*Log
	ctx   context.Context
	tx    *sql.Tx
	owner ownerRow
	// wrote says that the state has moved, and ordered that jobs were enqueued.
	wrote, ordered bool
}

func (l *Log) update(ctx context.Context, do func(*update) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// An outcome must be stored even though the job that brings it was stopped.
	u := &update{Log: l, ctx: context.WithoutCancel(ctx)}
	err := l.store.transact(u.ctx, func(tx *sql.Tx) (err error) {
		u.tx = tx
		if u.owner, err = l.readOwner(u.ctx, tx); err != nil {
			return err
		}
		if err := l.catchUp(u.ctx, tx); err != nil {
			return err
		}
		return do(u)
	})
	if err != nil {
		if u.wrote {
			l.state = run.NewState() // It is ahead of the log now.
		}
		return err
	}
	if u.wrote {
		close(l.grown)
		l.grown = make(chan struct{})
	}
	if u.ordered {
		l.store.driver.wake(u.owner.queue())
	}
	return nil
}

func (u *update) decide(in run.Input) (run.Decision, error) {
	if _, creates := in.(run.Created); u.state.Seq == 0 && !creates {
		return run.Decision{}, fmt.Errorf("there is no run %s", u.ID)
	}
	// UTC drops the monotonic reading, which replay would not have.
	decision, err := run.Decide(u.state, in, time.Now().UTC())
	if err != nil {
		return decision, err
	}
	u.wrote = u.wrote || len(decision.Events) > 0
	for _, e := range decision.Events {
		data, err := json.Marshal(e)
		if err == nil {
			_, err = u.tx.ExecContext(u.ctx, `INSERT INTO events (run, seq, event) VALUES ($1, $2, $3)`, u.ID, e.Seq, string(data))
		}
		if err != nil {
			return decision, fmt.Errorf("store event %s: %w", e.Type(), err)
		}
	}
	return decision, u.enqueue(decision.Jobs)
}

// pollEvery is how soon one process sees what another has appended. Followers look
// on the same beat, since to wake the process costs more than the look.
const pollEvery = 150 * time.Millisecond

// Events yields the events after the given Seq, with no gap or repeat. With
// follow, it goes on until the run is no longer live.
func (l *Log) Events(ctx context.Context, after int64, follow bool) iter.Seq2[run.Event, error] {
	return func(yield func(run.Event, error) bool) {
		for {
			// Look before reading, so that no event can slip in between.
			seq, live, grown, err := l.watch(ctx)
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
			select {
			case <-grown:
			case <-time.After(time.Until(time.Now().Truncate(pollEvery).Add(pollEvery))):
			case <-ctx.Done():
			}
		}
	}
}

func (l *Log) watch(ctx context.Context) (seq int64, live bool, grown <-chan struct{}, err error) {
	if err := l.Reap(ctx); err != nil {
		return 0, false, nil, err
	}
	err = l.View(ctx, func(s *run.State) { seq, live, grown = s.Seq, s.Live, l.grown })
	return seq, live, grown, err
}
