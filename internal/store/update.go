package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store/database"
)

// Post passes an input from outside the run's owner, such as a person's answer, to the rules. It stores the
// resulting events and jobs in one transaction.
func (l *Log) Post(ctx context.Context, in run.Input) (decision run.Decision, err error) {
	if l.store.Mask != nil {
		in = run.MapText(in, l.store.Mask)
	}
	err = l.update(ctx, func(u *update) (err error) {
		if err := u.reap(); err != nil {
			return err
		}
		decision, err = u.post(in)
		return err
	})
	return decision, err
}

// update is a transaction on one log.
type update struct {
	*Log
	ctx          context.Context
	tx           database.Tx
	notification *notification
	owner        ownerRow
}

// update runs do in a transaction, with the state up to date. If do adds events, the
// same transaction stores the run's summary. After an outage, do is called again.
func (l *Log) update(ctx context.Context, do func(*update) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var dirty bool // The state may have events that the database lacks.
	discardIfDirty := func() {
		if dirty {
			l.state = run.NewState()
		}
	}
	defer discardIfDirty()
	// An outcome must be stored even if the job that produced it was stopped.
	err := l.store.transact(context.WithoutCancel(ctx), string(l.ID), func(ctx context.Context, tx database.Tx, n *notification) error {
		discardIfDirty()
		row, err := l.row(ctx, tx)
		if err != nil {
			return err
		} else if l.pinned != nil && !row.exists() {
			return noSuchRun(l.ID)
		}
		dirty = true // in case of a panic
		u := &update{Log: l, ctx: ctx, tx: tx, notification: n, owner: row.owner}
		if err = l.catchUp(ctx, tx, row); err == nil {
			err = do(u)
		}
		if err == nil && n.Grown != "" {
			err = u.saveSummary()
		}
		dirty = n.Grown != ""
		return err
	})
	dirty = dirty && err != nil
	l.live.Store(l.state.Live)
	return err
}

func noSuchRun(id run.ID) error { return run.Refusal(fmt.Sprintf("there is no run %s", id)) }

func (u *update) exec(statement string, args ...any) error {
	return database.Exec(u.ctx, u.tx, statement, args...)
}

// post records any sleep of the run's owner, and then passes the input to the rules.
func (u *update) post(in run.Input) (run.Decision, error) {
	if err := u.recordSleep(); err != nil {
		return run.Decision{}, err
	}
	return u.decide(in)
}

func (u *update) decide(in run.Input) (run.Decision, error) {
	if _, creates := in.(run.Created); u.state.Seq == 0 && !creates {
		return run.Decision{}, noSuchRun(u.ID)
	}
	decision, err := u.runRules(in)
	if err != nil {
		return decision, err
	}
	for _, e := range decision.Events {
		u.notification.Grown = u.ID
		data, err := json.Marshal(e)
		if err == nil {
			err = u.exec(`INSERT INTO events (run, seq, event) VALUES ($1, $2, $3)`, u.ID, e.Seq, string(data))
		}
		if err != nil {
			return decision, fmt.Errorf("store event %s: %w", e.Type(), err)
		}
	}
	if u.owner.token == "" { // The next owner enqueues them.
		return decision, nil
	}
	return decision, u.enqueue(u.owner.queue(), decision.Jobs...)
}

func (u *update) decideAll(inputs []run.Input) error {
	for _, in := range inputs {
		if _, err := u.decide(in); err != nil {
			return err
		}
	}
	return nil
}

// runRules is [run.Decide] with a panic turned into an error, so that the transaction rolls back.
// The panic may have left the state half changed, so the state is read from the log again.
func (u *update) runRules(in run.Input) (decision run.Decision, err error) {
	err = panics.Catch(func() (err error) {
		// UTC drops the monotonic reading, which replay would not have.
		decision, err = run.Decide(u.state, in, time.Now().UTC())
		return err
	})
	if panics.Is(err) {
		u.state = run.NewState()
	}
	return decision, err
}
