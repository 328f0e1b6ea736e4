// Package database gives SQLite and PostgreSQL one interface. Queries number their arguments $1, $2, which
// both understand.
//
// On PostgreSQL, every call is retried during an outage: see [RetryFor].
package database

import (
	"context"
	"database/sql"
)

// DB is a SQLite file, or a schema on a PostgreSQL server.
type DB struct {
	// SQL is for libraries. Calls through it are not retried.
	SQL *sql.DB

	dir    string  // the file's folder
	server *server // nil for a file
}

// Shared reports whether the database is on a server, which other machines reach too.
func (db *DB) Shared() bool { return db.server != nil }

// Close closes the database.
func (db *DB) Close() error {
	if db.Shared() {
		db.server.locks.Close()
	}
	return db.SQL.Close()
}

// Now returns SQL for the time in Unix milliseconds. Machines that share a database use its clock, because
// their own clocks may differ.
func (db *DB) Now() string {
	if db.Shared() {
		return millis("clock_timestamp()")
	}
	return "CAST(unixepoch('subsec') * 1000 AS INTEGER)"
}

// Querier is a [DB] or a [Tx].
type Querier interface {
	try(ctx context.Context, do func(context.Context, connection) error) error
}

type connection interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

func (db *DB) try(ctx context.Context, do func(context.Context, connection) error) error {
	return db.Retry(ctx, func(ctx context.Context) error { return do(ctx, db.SQL) })
}

// Exec runs a statement. Outside a transaction, it must be safe to repeat.
func Exec(ctx context.Context, q Querier, statement string, args ...any) error {
	return q.try(ctx, func(ctx context.Context, c connection) error {
		_, err := c.ExecContext(ctx, statement, args...)
		return err
	})
}

// Select runs a query, and returns the value that scan fills in for each row.
func Select[T any](ctx context.Context, q Querier, scan func(*sql.Rows, *T) error, query string, args ...any) (values []T, err error) {
	err = q.try(ctx, func(ctx context.Context, c connection) error {
		values = nil
		rows, err := c.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var value T
			if err := scan(rows, &value); err != nil {
				return err
			}
			values = append(values, value)
		}
		return rows.Err()
	})
	return values, err
}

// Column returns the values of a query that has one column.
func Column[T any](ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	return Select(ctx, q, func(row *sql.Rows, value *T) error { return row.Scan(value) }, query, args...)
}

// First returns the first value of a [Column], or the zero value if there is none.
func First[T any](ctx context.Context, q Querier, query string, args ...any) (value T, err error) {
	values, err := Column[T](ctx, q, query, args...)
	if len(values) > 0 {
		value = values[0]
	}
	return value, err
}
