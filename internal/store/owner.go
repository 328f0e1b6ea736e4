package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/symphony/symphony/internal/run"
)

// A run has one owner. Its lock file shows at once that it has died, and its
// heartbeat shows that it has frozen.
const (
	beatEvery  = 3 * time.Second
	staleAfter = 30 * time.Second
)

var (
	// ErrOwned says that another process is working on the run.
	ErrOwned = errors.New("another process is working on this run")
	// ErrDeposed says that this process fell silent, and the run was taken from it.
	ErrDeposed = errors.New("this process was silent for too long, and no longer owns the run")
)

type ownerRow struct {
	token     string
	heartbeat time.Time
}

// queue names the owner's River queue. A deposed owner cannot fetch its successor's jobs.
func (o ownerRow) queue() string { return "run-" + o.token }

func (s *Store) lockPath(token string) string { return filepath.Join(s.dir, "owners", token) }

func (l *Log) readOwner(ctx context.Context, q querier) (ownerRow, error) {
	var owner ownerRow
	var beat int64
	err := q.QueryRowContext(ctx, `SELECT owner, heartbeat FROM runs WHERE id = $1`, l.ID).Scan(&owner.token, &beat)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	owner.heartbeat = time.UnixMilli(beat).UTC()
	return owner, err
}

// died says that the owner's process is gone. When in doubt, it is not.
func (s *Store) died(owner ownerRow) bool {
	lock := flock.New(s.lockPath(owner.token), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return free || errors.Is(err, os.ErrNotExist)
}

// Reap records the death of the run's owner, if it has died. Where nothing can
// be written, as on a full disk, the run is only shown so.
func (l *Log) Reap(ctx context.Context) error {
	if held := l.held.Load(); held != nil && held.Locked() {
		return nil
	}
	owner, err := l.readOwner(ctx, l.store.db)
	if err != nil || owner.token == "" || !l.store.died(owner) {
		return err
	}
	if l.update(ctx, (*update).reap) != nil {
		return l.presumeAbandoned(ctx, owner)
	}
	return nil
}

func (u *update) reap() error {
	if u.owner.token == "" || !u.store.died(u.owner) {
		return nil
	}
	return u.disown()
}

// disown frees the run. Its jobs stay in its state, for the next owner to enqueue.
func (u *update) disown() error {
	if _, err := u.decide(run.Abandoned{LastSeen: u.owner.heartbeat}); err != nil {
		return err
	}
	if _, err := u.tx.ExecContext(u.ctx, `DELETE FROM river_job WHERE queue = $1`, u.owner.queue()); err != nil {
		return err
	}
	_ = os.Remove(u.store.lockPath(u.owner.token)) // A leftover lock file does no harm.
	u.owner = ownerRow{}
	_, err := u.tx.ExecContext(u.ctx, `UPDATE runs SET owner = '' WHERE id = $1`, u.ID)
	return err
}

// Owner is the one process that may work on a run.
type Owner struct {
	*Log
	row  ownerRow
	lock *flock.Flock
}

// Own takes the run on, creating it if it is new, and posts the given inputs.
// All of that happens, or none. It returns [ErrOwned] if the run is live elsewhere.
func (l *Log) Own(ctx context.Context, created run.Created, inputs ...run.Input) (*Owner, error) {
	o := &Owner{Log: l, row: ownerRow{token: strings.ToLower(rand.Text()), heartbeat: time.Now()}}
	o.lock = flock.New(l.store.lockPath(o.row.token))
	if err := o.lock.Lock(); err != nil {
		return nil, err
	}
	err := l.update(ctx, func(u *update) error {
		if u.owner.token != "" {
			if u.state.Live && !l.store.died(u.owner) && time.Since(u.owner.heartbeat) < staleAfter {
				return ErrOwned
			}
			if err := u.disown(); err != nil {
				return err
			}
		}
		u.owner = o.row
		_, err := u.tx.ExecContext(u.ctx, `INSERT INTO runs (id, created, owner, heartbeat) VALUES ($1, $2, $3, $2)
			ON CONFLICT (id) DO UPDATE SET owner = $3, heartbeat = $2`, l.ID, o.row.heartbeat.UnixMilli(), o.row.token)
		if u.state.Seq == 0 {
			inputs = append([]run.Input{created}, inputs...)
		}
		for i := 0; i < len(inputs) && err == nil; i++ {
			_, err = u.decide(inputs[i])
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
		if u.owner.token != o.row.token {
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
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(beatEvery):
		}
		err := o.fenced(ctx, func(u *update) error {
			_, err := u.tx.ExecContext(u.ctx, `UPDATE runs SET heartbeat = $1 WHERE id = $2`, time.Now().UnixMilli(), o.ID)
			return err
		})
		if err != nil {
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
