package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store/database"
)

// ErrTaken means that the id or the request key of a new run belongs to a run that exists.
var ErrTaken = errors.New("the run's id or its request's key is in use")

// Request identifies the request that has created a run. The store keeps it until the run is pruned.
type Request struct {
	// Key is the same each time that a client repeats its request. Digest covers all that the request asks for.
	Key, Digest string
}

// Create is [Log.Own] for a run that must be new. It records the request in the same transaction, so one key
// creates at most one run. It returns [ErrTaken] if the id or the key is in use.
func (l *Log) Create(ctx context.Context, r Request, inputs []run.Input) (*Owner, error) {
	owner, err := l.own(ctx, func(u *update) error {
		if u.state.Seq > 0 {
			return ErrTaken
		}
		free, err := database.First[bool](u.ctx, u.tx,
			`INSERT INTO requests (key, digest, run) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING TRUE`, r.Key, r.Digest, l.ID)
		if err != nil {
			return err
		} else if !free {
			return ErrTaken
		}
		return u.decideAll(inputs)
	})
	if errors.Is(err, ErrOwned) {
		return nil, ErrTaken
	}
	return owner, err
}

// CreatedBy returns the run that a request with this key has created, and that request's digest. The id is
// empty if there is no such run.
func (s *Store) CreatedBy(ctx context.Context, key string) (id run.ID, digest string, err error) {
	_, err = database.Select(ctx, s.db, func(row *sql.Rows, _ *struct{}) error { return row.Scan(&id, &digest) },
		`SELECT run, digest FROM requests WHERE key = $1`, key)
	return id, digest, err
}
