package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// Tx is a transaction.
type Tx struct {
	SQL *sql.Tx
	db  *DB
}

func (tx Tx) try(ctx context.Context, do func(context.Context, connection) error) error {
	return do(ctx, tx.SQL)
}

// Transact does all that do does, exactly once, or none of it. Transactions with
// the same key take turns. After an outage do is called again, from the start.
func (db *DB) Transact(ctx context.Context, key string, do func(context.Context, Tx) error) error {
	if !db.Shared() { // SQLite has one writer anyway.
		return db.transact(ctx, do)
	}
	// The id of a transaction whose commit was sent, and not answered.
	var unanswered string
	return db.Persist(ctx, func(ctx context.Context) error {
		if unanswered != "" {
			if committed, err := db.committed(ctx, unanswered); committed || err != nil {
				return err
			}
			unanswered = ""
		}
		return db.transact(ctx, func(ctx context.Context, tx Tx) error {
			id, err := First[string](ctx, tx, `SELECT pg_current_xact_id()::text FROM pg_advisory_xact_lock($1)`, db.server.lockNumber(key))
			if err == nil {
				err = do(ctx, tx)
			}
			if err == nil {
				unanswered = id
			}
			return err
		})
	})
}

func (db *DB) transact(ctx context.Context, do func(context.Context, Tx) error) error {
	tx, err := db.SQL.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := do(ctx, Tx{tx, db}); err != nil {
		_ = tx.Rollback() // The first error is the one that matters.
		return err
	}
	return tx.Commit()
}

var errUndecided = errors.New("the server has not yet noticed that a connection is lost")

func (db *DB) committed(ctx context.Context, id string) (bool, error) {
	// A crash may have taken the id itself back, and to ask about that is an error.
	const query = `SELECT CASE WHEN $1::xid8 < pg_current_xact_id() THEN pg_xact_status($1::xid8) ELSE 'aborted' END`
	var status string
	if err := db.SQL.QueryRowContext(ctx, query, id).Scan(&status); err != nil {
		return false, fmt.Errorf("ask what became of a transaction: %w", err)
	}
	if status == "in progress" {
		return false, errUndecided
	}
	return status == "committed", nil
}

// Lock makes the transaction take turns with those of a further key too.
func (tx Tx) Lock(ctx context.Context, key string) error {
	if !tx.db.Shared() {
		return nil
	}
	return Exec(ctx, tx, `SELECT pg_advisory_xact_lock($1)`, tx.db.server.lockNumber(key))
}
