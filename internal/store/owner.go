package store

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store/database"
)

var (
	// ErrOwned says that another process is working on the run.
	ErrOwned = errors.New("another process is working on this run")
	// ErrDeposed says that this process fell silent, and the run was taken from it.
	ErrDeposed = errors.New("this process was silent for too long, and no longer owns the run")
)

// ownerRow is a run's one owner. Its lock file shows its own machine at once
// that it has died, and its heartbeat shows all that it has died or frozen.
type ownerRow struct {
	token     string
	heartbeat int64
	silent    bool
}

// queue names the owner's River queue. A deposed owner cannot fetch its successor's jobs.
func (o ownerRow) queue() string { return "run-" + o.token }

func (o ownerRow) abandoned() run.Abandoned {
	return run.Abandoned{LastSeen: time.UnixMilli(o.heartbeat).UTC()}
}

func (s *Store) lockPath(token string) string { return filepath.Join(s.dir, "owners", token) }

// gone says that a run has an owner whose process is no more. Silence does not
// show that on one machine, which may only have slept.
func (s *Store) gone(owner ownerRow) bool {
	if owner.token == "" {
		return false
	}
	lock := flock.New(s.lockPath(owner.token), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if s.Shared() {
		return free || owner.silent
	}
	return free || errors.Is(err, os.ErrNotExist)
}

// Reap records the death of the run's owner, if it has died. Where nothing can
// be written, as on a full disk, the run is only shown so.
func (l *Log) Reap(ctx context.Context) error {
	row, err := l.row(ctx, l.store.db)
	if err != nil {
		return err
	}
	return l.reapIfGone(ctx, row)
}

func (l *Log) reapIfGone(ctx context.Context, row runRow) error {
	if held := l.held.Load(); held != nil && held.Locked() || !l.store.gone(row.owner) {
		return nil
	}
	if l.update(ctx, (*update).reap) != nil {
		return l.presumeAbandoned(ctx, row)
	}
	return nil
}

func (u *update) reap() error {
	if held := u.held.Load(); held != nil && held.Locked() || !u.store.gone(u.owner) {
		return nil
	}
	return u.disown()
}

// disown frees the run. Its jobs stay in its state, for the next owner to enqueue.
func (u *update) disown() error {
	if _, err := u.decide(u.owner.abandoned()); err != nil {
		return err
	}
	if err := emptyQueue(u.ctx, u.tx, u.owner.queue()); err != nil {
		return err
	}
	_ = os.Remove(u.store.lockPath(u.owner.token)) // A leftover lock file does no harm.
	u.owner = ownerRow{}
	return u.exec(`UPDATE runs SET owner = '' WHERE id = $1`, u.ID)
}

// Owner is the one process that may work on a run.
type Owner struct {
	*Log
	self ownerRow
	lock *flock.Flock
}

// Own makes this process the run's owner and posts inputs, in one transaction. inputs is given the
// run's state within that transaction, and may be called again after an outage. Own returns
// [ErrOwned] if the run is live, and its owner has neither died nor fallen silent.
func (l *Log) Own(ctx context.Context, inputs func(*run.State) []run.Input) (*Owner, error) {
	o := &Owner{Log: l, self: ownerRow{token: strings.ToLower(rand.Text())}}
	o.lock = flock.New(l.store.lockPath(o.self.token))
	if err := o.lock.Lock(); err != nil {
		return nil, err
	}
	err := l.update(ctx, func(u *update) (err error) {
		if u.owner.token != "" {
			if u.state.Live && !l.store.gone(u.owner) && !u.owner.silent {
				return ErrOwned
			}
			if err := u.disown(); err != nil {
				return err
			}
		}
		u.owner = o.self
		now := l.store.db.Now()
		l.created, err = database.First[int64](u.ctx, u.tx, `INSERT INTO runs (id, created, owner, heartbeat) VALUES ($1, `+now+`, $2, `+now+`)
			ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, heartbeat = excluded.heartbeat RETURNING created`, l.ID, o.self.token)
		all := inputs(u.state)
		for i := 0; i < len(all) && err == nil; i++ {
			_, err = u.decide(all[i])
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, o.lock.Close(), os.Remove(o.lock.Path()))
	}
	l.held.Store(o.lock)
	return o, nil
}

// fenced is a transaction that only the run's present owner can make.
func (o *Owner) fenced(ctx context.Context, do func(*update) error) error {
	return o.update(ctx, func(u *update) error {
		if u.owner.token != o.self.token {
			return ErrDeposed
		}
		return do(u)
	})
}

// Post is [Log.Post] for the owner. It returns [ErrDeposed] if the run has another.
func (o *Owner) Post(ctx context.Context, in run.Input) (decision run.Decision, err error) {
	err = o.fenced(ctx, func(u *update) (err error) {
		decision, err = u.decide(in)
		return err
	})
	return decision, err
}

// Heartbeat shows that the owner is alive, until ctx ends or it is deposed.
func (o *Owner) Heartbeat(ctx context.Context) error {
	return every(ctx, database.Beat, func() error {
		ours, err := database.First[bool](ctx, o.store.db, `UPDATE runs SET heartbeat = `+o.store.db.Now()+` WHERE id = $1 AND owner = $2 RETURNING TRUE`, o.ID, o.self.token)
		if err == nil && !ours {
			return ErrDeposed
		}
		return o.store.explain(err)
	})
}

// every calls do after each pause, until it fails or ctx ends.
func every(ctx context.Context, pause time.Duration, do func() error) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		if err := do(); err != nil && ctx.Err() == nil {
			return err
		}
	}
}

// Release gives the run up.
func (o *Owner) Release(ctx context.Context) error {
	defer o.lock.Close()
	if err := o.fenced(ctx, (*update).disown); !errors.Is(err, ErrDeposed) {
		return err
	}
	return nil
}
