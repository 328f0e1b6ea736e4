package store

import (
	"context"
	"database/sql"
	"fmt"
	"sync"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"

	"github.com/symphony/symphony/internal/store/database"
)

// driver is River's driver, but the store's own [notification] wakes its workers. River's listener for
// SQLite polls every 50 ms, which would delay every job. Its listener for PostgreSQL would take one
// connection for each run.
type driver struct {
	riverdriver.Driver[*sql.Tx]
	listeners sync.Map // of *listener
}

func newDriver(db *database.DB) *driver {
	if db.Shared() {
		return &driver{Driver: riverdatabasesql.New(db.SQL)}
	}
	return &driver{Driver: riversqlite.New(db.SQL)}
}

func (*driver) SupportsListener() bool     { return true }
func (*driver) SupportsListenNotify() bool { return false }

func (d *driver) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener {
	return &listener{driver: d, queues: make(chan string, 64)}
}

func (d *driver) wake(queue string) {
	for l := range d.listeners.Range {
		select {
		case l.(*listener).queues <- queue:
		default: // The listener has enough wake-ups waiting, and River also polls.
		}
	}
}

type listener struct {
	driver *driver
	queues chan string
}

func (l *listener) Connect(context.Context) error {
	l.driver.listeners.Store(l, true)
	return nil
}

func (l *listener) Close(context.Context) error {
	l.driver.listeners.Delete(l)
	return nil
}

func (l *listener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case queue := <-l.queues:
		return &riverdriver.Notification{Topic: "river_insert", Payload: fmt.Sprintf(`{"queue":%q}`, queue)}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (*listener) Listen(context.Context, string) error   { return nil }
func (*listener) Unlisten(context.Context, string) error { return nil }
func (*listener) Ping(context.Context) error             { return nil }
func (*listener) Schema() string                         { return "" }
func (*listener) SetAfterConnectExec(string)             {}
