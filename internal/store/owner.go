package store

import (
	"cmp"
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
	// ErrOwned means that another process is working on the run.
	ErrOwned = errors.New("another process is working on this run")
	// ErrDeposed means that this process missed its heartbeats, and another process has taken the run.
	ErrDeposed = errors.New("this process was silent for too long, and no longer owns the run")
)

// ownerRow describes a run's owner. On the owner's machine, the lock file shows at once that the owner has
// died. On every machine, a missing heartbeat shows that it has died or frozen.
type ownerRow struct {
	token string
	// heartbeat and readAt are in milliseconds, by the database's clock.
	heartbeat, readAt int64
	silent            bool
}

// ownerHeartbeatEvery is well below [run.MinSleep], because a missing heartbeat is how sleep is noticed.
const ownerHeartbeatEvery = time.Second

// sinceHeartbeat returns how long the owner had shown no sign of life when the row was read.
func (o ownerRow) sinceHeartbeat() time.Duration {
	return time.Duration(o.readAt-o.heartbeat) * time.Millisecond
}

// queue names the owner's River queue. A deposed owner cannot fetch its successor's jobs.
func (o ownerRow) queue() string { return "run-" + o.token }

func (o ownerRow) abandoned() run.Abandoned {
	return run.Abandoned{LastSeen: time.UnixMilli(o.heartbeat).UTC()}
}

func (s *Store) lockPath(token string) string { return filepath.Join(s.dir, "owners", token) }

// ownerDied reports whether a run has an owner whose process has ended. If the store is not shared, a
// missing heartbeat does not count, because the machine may only have been asleep.
func (s *Store) ownerDied(owner ownerRow) bool {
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

// Reap records the death of the run's owner, if the owner has died. If nothing can be written, as on a full
// disk, this process still shows the run as abandoned.
func (l *Log) Reap(ctx context.Context) error {
	row, err := l.row(ctx, l.store.db)
	if err != nil {
		return err
	}
	return l.reapIfDead(ctx, row)
}

func (l *Log) reapIfDead(ctx context.Context, row runRow) error {
	if held := l.held.Load(); held != nil && held.Locked() || !l.store.ownerDied(row.owner) {
		return nil
	}
	if l.update(ctx, (*update).reap) != nil {
		return l.presumeAbandoned(ctx, row)
	}
	return nil
}

func (u *update) reap() error {
	if held := u.held.Load(); held != nil && held.Locked() || !u.store.ownerDied(u.owner) {
		return nil
	}
	return u.disown()
}

// disown leaves the run without an owner. The run's jobs stay in its state, and the next owner enqueues
// them.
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
	return l.own(ctx, func(u *update) error { return u.decideAll(inputs(u.state)) })
}

// own makes this process the run's owner, and calls open in the same transaction.
func (l *Log) own(ctx context.Context, open func(*update) error) (*Owner, error) {
	o := &Owner{Log: l, self: ownerRow{token: strings.ToLower(rand.Text())}}
	o.lock = flock.New(l.store.lockPath(o.self.token))
	if err := o.lock.Lock(); err != nil {
		return nil, err
	}
	err := l.update(ctx, func(u *update) (err error) {
		if u.owner.token != "" {
			if u.state.Live && !l.store.ownerDied(u.owner) && !u.owner.silent {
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
		if err != nil {
			return err
		}
		return open(u)
	})
	if err != nil {
		return nil, errors.Join(err, o.lock.Close(), os.Remove(o.lock.Path()))
	}
	l.held.Store(o.lock)
	return o, nil
}

// fenced runs do in a transaction, or returns [ErrDeposed] if the run has another owner now.
func (o *Owner) fenced(ctx context.Context, do func(*update) error) error {
	return o.update(ctx, func(u *update) error {
		if u.owner.token != o.self.token {
			return ErrDeposed
		}
		return do(u)
	})
}

// Post is [Log.Post] for the owner. It returns [ErrDeposed] if the run has another owner now.
func (o *Owner) Post(ctx context.Context, in run.Input) (decision run.Decision, err error) {
	err = o.fenced(ctx, func(u *update) (err error) {
		decision, err = u.post(in)
		return err
	})
	return decision, err
}

// Heartbeat records regularly that the owner is alive, until ctx ends or the owner is deposed.
func (o *Owner) Heartbeat(ctx context.Context) error {
	db := o.store.db
	beat := `UPDATE runs SET heartbeat = ` + db.Now() + ` WHERE id = $1 AND owner = $2`
	return every(ctx, ownerHeartbeatEvery, func() error {
		onTime, err := database.First[bool](ctx, db, beat+` AND `+db.Now()+` - heartbeat < $3 RETURNING TRUE`, o.ID, o.self.token, run.MinSleep.Milliseconds())
		if err != nil || onTime {
			return o.store.explain(err)
		}
		// The last heartbeat shows how long this process has slept, so the log must have that first.
		return o.fenced(ctx, func(u *update) error { return cmp.Or(u.recordSleep(), u.exec(beat, o.ID, o.self.token)) })
	})
}

// recordSleep records the time in which the run's owner was alive but did not run. Every process does that
// before it posts an input, since the rules would otherwise take that time for work.
func (u *update) recordSleep() error {
	if u.owner.sinceHeartbeat() < run.MinSleep {
		return nil
	}
	_, err := u.decide(run.Slept{For: u.owner.sinceHeartbeat()})
	return err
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

// Release gives up ownership of the run. If the run is still live, it is recorded as abandoned.
func (o *Owner) Release(ctx context.Context) error {
	defer o.lock.Close()
	if err := o.fenced(ctx, (*update).disown); !errors.Is(err, ErrDeposed) {
		return err
	}
	return nil
}
