package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store/database"
)

// ErrNoRun means that the store has no run with the given id, or that the run has been pruned.
var ErrNoRun = errors.New("there is no such run")

// UnreadableError means that a run's log is damaged, or was written by a newer release.
type UnreadableError struct {
	Run   run.ID
	Cause error
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("read the log of run %s: %v", e.Run, e.Cause)
}

func (e *UnreadableError) Unwrap() error { return e.Cause }

// Log is one run's events, and the state that they fold to.
type Log struct {
	ID    run.ID
	store *Store
	// pinned is set by [Store.Find]. To a pinned Log, a later run with the same id does not exist.
	pinned *Key
	*cachedRun
}

// Key identifies one run for all time. An id does not, because a new run may take
// the id of a pruned run. Use a Key for anything that is remembered about a run.
type Key struct {
	id      run.ID
	created int64
}

// Log returns the log of whichever run has the id at the time of each call. The run need not exist yet.
func (s *Store) Log(id run.ID) *Log {
	return &Log{ID: id, store: s, cachedRun: s.cache.get(id, time.Now())}
}

// Find returns the log of the run that has the id now, or [ErrNoRun]. If that run
// is pruned, the log stays empty, even after a new run has taken the id.
func (s *Store) Find(ctx context.Context, id run.ID) (*Log, error) {
	row, err := s.row(ctx, s.db, id)
	if err != nil {
		return nil, err
	} else if !row.exists() {
		return nil, ErrNoRun
	}
	log := s.Log(id)
	log.pinned = &row.Key
	return log, nil
}

// uncached returns a log that shares no state with other readers.
func (s *Store) uncached(key Key) *Log {
	return &Log{ID: key.id, store: s, pinned: &key, cachedRun: &cachedRun{state: run.NewState()}}
}

// Key returns the key of the run. The log must come from [Store.Find].
func (l *Log) Key() Key { return *l.pinned }

// Shared reports whether other machines use the store too.
func (l *Log) Shared() bool { return l.store.Shared() }

// row returns the zero row if there is no such run.
func (l *Log) row(ctx context.Context, q database.Querier) (runRow, error) {
	row, err := l.store.row(ctx, q, l.ID)
	if l.pinned != nil && row.Key != *l.pinned {
		return runRow{}, err
	}
	return row, err
}

func (l *Log) errPruned() error { return fmt.Errorf("run %s has been pruned: %w", l.ID, ErrNoRun) }

// View calls read with the run's present state, which read must not keep.
// The state's Seq is zero if there is no such run.
func (l *Log) View(ctx context.Context, read func(*run.State)) error {
	row, err := l.row(ctx, l.store.db)
	if err != nil {
		return err
	}
	return l.viewAt(ctx, row, read)
}

func (l *Log) viewAt(ctx context.Context, row runRow, read func(*run.State)) error {
	if !row.exists() { // The cached state may be that of a later run, which others use.
		read(run.NewState())
		return nil
	}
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

// Status returns the run as it stands now. If there is no such run, the status has
// no ID, and a log from [Store.Find] also returns [ErrNoRun].
func (l *Log) Status(ctx context.Context) (status report.Status, err error) {
	_, err = l.reapAndView(ctx, func(s *run.State) { status = report.StatusOf(s, time.Now()) })
	if err == nil && l.pinned != nil && status.ID == "" {
		err = l.errPruned()
	}
	return status, err
}

// Check returns an [UnreadableError] if the log is damaged, and [ErrNoRun] if the run has been pruned.
func (l *Log) Check(ctx context.Context) error {
	var exists bool
	if err := l.View(ctx, func(s *run.State) { exists = s.Seq > 0 }); err != nil || exists {
		return err
	}
	return l.errPruned()
}

// reapAndView is [Log.Reap] and then [Log.View].
func (l *Log) reapAndView(ctx context.Context, read func(*run.State)) (runRow, error) {
	row, err := l.row(ctx, l.store.db)
	if err == nil {
		err = l.reapIfDead(ctx, row)
	}
	if err != nil {
		return row, err
	}
	return row, l.viewAt(ctx, row, read)
}

// catchUp brings the state at least as far as the log was when row was read.
func (l *Log) catchUp(ctx context.Context, q database.Querier, row runRow) error {
	if row.created != l.created { // The run is new, or has been pruned.
		l.state, l.presumed, l.created = run.NewState(), nil, row.created
	}
	for l.state.Seq < row.seq {
		events, err := readEvents(ctx, q, row.Key, l.state.Seq)
		if len(events) == 0 {
			return err
		}
		if err := applyAll(l.state, events); err != nil {
			l.state = run.NewState() // The event may have changed a part of the state.
			return &UnreadableError{l.ID, err}
		}
	}
	l.live.Store(l.state.Live)
	return nil
}

// applyAll turns a panic into an error, because a damaged event can name a task or a job that does not exist.
func applyAll(s *run.State, events []run.Event) error {
	for _, e := range events {
		err := panics.Catch(func() error { s.Apply(e); return nil })
		if caught, ok := errors.AsType[*panics.Error](err); ok {
			return fmt.Errorf("event %d (%s) does not fit the events before it: %s", e.Seq, e.Type(), caught.Value())
		}
	}
	return nil
}

// eventsPerRead bounds the memory that reading a long log takes.
const eventsPerRead = 500

// readEvents returns the next events of a run, or none if the run has been pruned.
func readEvents(ctx context.Context, q database.Querier, key Key, after int64) ([]run.Event, error) {
	after = max(after, 0)
	// With EXISTS in place of this comparison, SQLite would make a join, and sort the events again.
	rows, err := database.Column[[]byte](ctx, q, `SELECT event FROM events WHERE run = $1 AND seq > $2
		AND (SELECT created FROM runs WHERE id = $1) = $3 ORDER BY seq LIMIT $4`, key.id, after, key.created, eventsPerRead)
	if err != nil {
		return nil, fmt.Errorf("read the log of run %s: %w", key.id, err)
	}
	events, errs := decodeEvents(rows)
	for i, err := range errs {
		seq := after + int64(i) + 1
		if _, damaged := errors.AsType[*json.SyntaxError](err); damaged {
			err = fmt.Errorf("event %d is not JSON: %w", seq, err)
		} else if err == nil && events[i].Seq != seq {
			err = fmt.Errorf("event %d is missing", seq)
		}
		if err != nil {
			return nil, &UnreadableError{key.id, err}
		}
	}
	return events, nil
}

// eventsPerDecoder is the fewest events that are worth a goroutine.
const eventsPerDecoder = 125

// decodeEvents returns the event or the error for each row. Decoding is most of the time that reading a long log
// takes, so it uses several processors.
func decodeEvents(rows [][]byte) ([]run.Event, []error) {
	events, errs := make([]run.Event, len(rows)), make([]error, len(rows))
	decode := func(first int) {
		for i := first; i < min(first+eventsPerDecoder, len(rows)); i++ {
			errs[i] = events[i].UnmarshalJSON(rows[i])
		}
	}
	var others sync.WaitGroup
	for first := eventsPerDecoder; first < len(rows); first += eventsPerDecoder {
		others.Go(func() { decode(first) })
	}
	decode(0)
	others.Wait()
	return events, errs
}

// Events yields the events after the given Seq, with no gap or repeat. With follow,
// it goes on until the run is no longer live. It yields [ErrNoRun] if the run is pruned meanwhile.
func (l *Log) Events(ctx context.Context, after int64, follow bool) iter.Seq2[run.Event, error] {
	return func(yield func(run.Event, error) bool) {
		for key := l.pinned; ; {
			// The state is read before the events, so that no event can slip in between.
			var seq int64
			var live bool
			grown := l.grown.next()
			row, err := l.reapAndView(ctx, func(s *run.State) { seq, live = s.Seq, s.Live })
			var events []run.Event
			if key = cmp.Or(key, &row.Key); err == nil && row.Key != *key {
				err = l.errPruned()
			} else if err == nil && seq > after {
				events, err = readEvents(ctx, l.store.db, *key, after)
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
			if len(events) == eventsPerRead {
				continue
			}
			if !follow || !live {
				return
			}
			l.store.await(ctx, grown)
		}
	}
}

// Unchecked yields the stored events after the given Seq. Unlike [Log.Events], it does not wait for the state, so
// another caller can fold a long log at the same time. The events of a damaged log may not fit together: see
// [Log.Check]. The log must come from [Store.Find].
func (l *Log) Unchecked(ctx context.Context, after int64) iter.Seq2[run.Event, error] {
	return func(yield func(run.Event, error) bool) {
		for next := l.readAhead(ctx, after); next != nil; {
			events, err := next()
			if err != nil {
				yield(run.Event{}, errors.Join(ctx.Err(), err))
				return
			}
			if after, next = after+eventsPerRead, nil; len(events) == eventsPerRead {
				next = l.readAhead(ctx, after)
			}
			for _, e := range events {
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}

// readAhead reads the events after a Seq in the background, while the caller works on earlier ones. wait returns them.
func (l *Log) readAhead(ctx context.Context, after int64) (wait func() ([]run.Event, error)) {
	wait = sync.OnceValues(func() ([]run.Event, error) { return readEvents(ctx, l.store.db, l.Key(), after) })
	go func() { _, _ = wait() }()
	return wait
}

// Until calls done whenever the run changes, and at least once a second, until done returns true.
func (l *Log) Until(ctx context.Context, done func(*run.State) bool) error {
	for {
		var over bool
		grown := l.grown.next()
		if _, err := l.reapAndView(ctx, func(s *run.State) { over = done(s) }); err != nil || over {
			return err
		}
		l.store.await(ctx, grown)
	}
}
