package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// connections bounds a process's pool. Its listener, and each lock that it holds, take one more.
const connections = 8

// server holds the parts of a DB that only PostgreSQL has.
type server struct {
	config *pgx.ConnConfig
	schema string
	// locks is a separate pool, so that holding or awaiting a lock takes no connection from queries.
	locks *sql.DB
	// lastOutage is when a call last had to be tried again, in Unix milliseconds.
	lastOutage atomic.Int64
}

// Address is a PostgreSQL server, and a place on it.
type Address struct {
	// Schema holds the tables. It is made if need be.
	Schema string
	config *pgx.ConnConfig
}

var plainSchema = regexp.MustCompile(`^([a-z_][a-z0-9_]{0,39})?$`) // River's names leave no room for a longer schema name.

// ParseAddress reads a connection URL. Its search_path, if it has one, is the schema.
func ParseAddress(url string) (Address, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // The parser's error may quote the password.
		return Address{}, errors.New("it must look like postgres://USER:PASSWORD@HOST/DATABASE, with special characters in percent form")
	}
	schema, _, _ := strings.Cut(config.RuntimeParams["search_path"], ",")
	if !plainSchema.MatchString(schema) {
		return Address{}, fmt.Errorf("its search_path, %.60q, must be at most 40 lower-case letters, digits and underscores", schema)
	}
	return Address{schema, config}, nil
}

// String describes the address without its password.
func (a Address) String() string {
	return fmt.Sprintf("schema %s of the database %s at %s:%d", a.Schema, cmp.Or(a.config.Database, a.config.User), a.config.Host, a.config.Port)
}

// Connect connects to a server. Unlike later calls, it does not wait for a server that is down.
func Connect(ctx context.Context, a Address) (*DB, error) {
	config := a.config.Copy()
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	control := func(_, _ string, c syscall.RawConn) error { return giveUpOnSilence(c, tryFor) }
	config.DialFunc = (&net.Dialer{Timeout: config.ConnectTimeout, Control: control}).DialContext
	params := config.RuntimeParams
	params["search_path"] = a.Schema + ",public" // where extensions are
	params["application_name"] = cmp.Or(params["application_name"], "symphony")
	params["default_transaction_isolation"] = "read committed" // A transaction that gets a lock must see what the last holder wrote.
	// A process that freezes or is cut off must not keep the others waiting.
	params["idle_in_transaction_session_timeout"] = "8s"
	locking := config.Copy()
	locking.RuntimeParams["idle_session_timeout"] = fmt.Sprint(Lease.Milliseconds())

	db := &DB{SQL: stdlib.OpenDB(*config), server: &server{config: config, schema: a.Schema, locks: stdlib.OpenDB(*locking)}}
	db.SQL.SetMaxOpenConns(connections)
	db.SQL.SetMaxIdleConns(connections)
	db.SQL.SetConnMaxIdleTime(time.Minute)
	db.server.locks.SetConnMaxIdleTime(Lease / 2)
	if err := db.makeSchema(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// makeSchema makes the schema, and the table that [DB.Transact] needs.
func (db *DB) makeSchema(ctx context.Context) error {
	// IF NOT EXISTS would need the right to create, even if the object exists.
	unless := func(tx Tx, exists, create string) error {
		if there, err := First[bool](ctx, tx, `SELECT EXISTS (`+exists+`)`, db.Schema()); there || err != nil {
			return err
		}
		return Exec(ctx, tx, create)
	}
	return db.transact(ctx, func(ctx context.Context, tx Tx) error {
		if err := tx.Lock(ctx, "schema"); err != nil {
			return err
		}
		if err := unless(tx, `SELECT FROM pg_namespace WHERE nspname = $1`, `CREATE SCHEMA `+pgx.Identifier{db.Schema()}.Sanitize()); err != nil {
			return err
		}
		return unless(tx, `SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'receipts'`, makeReceipts)
	})
}

// Schema returns the name of the schema, or "" for SQLite.
func (db *DB) Schema() string {
	if !db.Shared() {
		return ""
	}
	return db.server.schema
}

func millis(timestamp string) string {
	return "(extract(epoch FROM " + timestamp + ") * 1000)::bigint"
}
