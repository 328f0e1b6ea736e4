package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"hash/fnv"
	"time"
)

// Lock takes an exclusive lock on a name, across all processes, until unlock is called or this process ends.
// The name must be valid as a file name. On a server, the lock is also lost in an outage and after a [Lease]
// of silence, so the work that it guards must be safe to repeat.
func (db *DB) Lock(ctx context.Context, name string) (unlock func(), err error) {
	if !db.Shared() {
		return db.lockFile(ctx, name)
	}
	number := db.server.lockNumber("held " + name)
	var session *sql.Conn
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := db.Retry(ctx, func(ctx context.Context) (err error) {
			session, err = db.server.tryLock(ctx, number)
			return err
		})
		if err != nil {
			return nil, err
		} else if session != nil {
			return hold(session), nil
		}
		time.Sleep(pause)
	}
}

// lockNumber includes the schema, so that different schemas share no locks.
func (s *server) lockNumber(key string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(s.schema + " " + key))
	return int64(hash.Sum64())
}

// tryLock returns the session that now holds the lock, or nil if another session holds it.
func (s *server) tryLock(ctx context.Context, number int64) (*sql.Conn, error) {
	session, err := s.locks.Conn(ctx)
	if err != nil {
		return nil, err
	}
	var taken bool
	if err = session.QueryRowContext(ctx, `SELECT pg_try_advisory_lock($1)`, number).Scan(&taken); err == nil && taken {
		return session, nil
	}
	closeSession(session, err)
	return nil, err
}

// hold pings a session until unlock is called, so that the server does not end it as idle.
func hold(session *sql.Conn) (unlock func()) {
	done := make(chan struct{})
	ask := func(statement string) error {
		ctx, cancel := context.WithTimeout(context.Background(), tryFor)
		defer cancel()
		_, err := session.ExecContext(ctx, statement)
		return err
	}
	go func() {
		for {
			select {
			case <-done:
				closeSession(session, ask(`SELECT pg_advisory_unlock_all()`))
				return
			case <-time.After(HeartbeatEvery):
				_ = ask(`SELECT`) // If the session is lost, so is the lock.
			}
		}
	}()
	return func() { close(done) }
}

// closeSession returns a session to its pool. After an error it ends the session instead, because the
// session may still hold a lock.
func closeSession(session *sql.Conn, err error) {
	if err != nil {
		_ = session.Raw(func(any) error { return driver.ErrBadConn })
	}
	session.Close()
}
