// Package database puts SQLite and PostgreSQL behind one face. Queries number
// their arguments $1, $2, which both understand.
//
// On PostgreSQL every call rides out an outage: see [Patience].
package database

import (
	"context"
	"database/sql"
)

// DB is a file of SQLite's, or a schema on a PostgreSQL server.
type DB struct {
	// SQL is for libraries. What is done through it is not tried again.
	SQL *sql.DB

	dir    string  // the file's folder
	server *server // nil for a file
}

// Shared says that the database is on a server, which other machines reach too.
func (db *DB) Shared() bool { return db.server != nil }

// Close closes the database.
func (db *DB) Close() error {
	if db.Shared() {
		db.server.locks.Close()
	}
	return db.SQL.Close()
}

// Now is SQL for the time in Unix milliseconds. Machines that share a database
// go by its clock, since theirs may differ.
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
	return db.Persist(ctx, func(ctx context.Context) error { return do(ctx, db.SQL) })
}

// Exec runs a statement. Outside a transaction, it must be safe to repeat.
func Exec(ctx context.Context, q Querier, statement string, args ...any) error {
	return q.try(ctx, func(ctx context.Context, c connection) error {
		_, err := c.ExecContext(ctx, statement, args...)
		return err
	})
}

// Select returns what scan makes of each row of a query.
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

// Column returns the one column of a query.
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
