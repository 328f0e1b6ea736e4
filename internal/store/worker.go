package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/symphony/symphony/internal/run/fleet"
	"github.com/symphony/symphony/internal/store/database"
)

// workersKey is the lock for every change to the assignments of jobs, so that no slot is given twice.
const workersKey = "all workers"

// Machine names the owner's machine. It is empty unless the store is shared.
func (o *Owner) Machine() (string, error) { return o.store.Machine() }

// Machine names this machine. It is empty unless the store is shared.
func (s *Store) Machine() (string, error) {
	if !s.Shared() {
		return "", nil
	}
	return s.machine()
}

// machine returns a name for this machine's store folder, which stays the same while the folder exists. A
// process uses the name to recognise the jobs whose journals and workspaces are on its own disk.
func (s *Store) machine() (string, error) {
	path := filepath.Join(s.dir, "machine")
	if err := os.Symlink(strings.ToLower(rand.Text()[:6]), path); err != nil && !errors.Is(err, os.ErrExist) { // Creating a link is atomic.
		return "", err
	}
	mark, err := os.Readlink(path)
	host, _ := os.Hostname() // The mark alone is unique.
	return host + "-" + mark, err
}

// Workers lists the workers, by name.
func (s *Store) Workers(ctx context.Context) ([]fleet.Worker, error) { return s.workers(ctx, s.db) }

func (s *Store) workers(ctx context.Context, q database.Querier) ([]fleet.Worker, error) {
	return database.Select(ctx, q, func(row *sql.Rows, w *fleet.Worker) error {
		var offer []byte
		if err := row.Scan(&w.Name, &offer, &w.State, &w.Overdue, &w.Busy.Agents, &w.Busy.Gates); err != nil {
			return err
		}
		return json.Unmarshal(offer, &w.Offer)
	}, `SELECT name, offer, CASE WHEN `+s.db.Silent("heartbeat")+` THEN 'silent' WHEN draining THEN 'draining' ELSE 'ready' END, `+s.db.Overdue("heartbeat")+`,
		(SELECT count(*) FROM assignments WHERE worker = name AND agent), (SELECT count(*) FROM assignments WHERE worker = name AND NOT agent)
		FROM workers ORDER BY name`)
}

// Worker is a process that does the jobs which owners assign to it.
type Worker struct {
	Name  string
	store *Store
	lock  *flock.Flock
}

// workerQueue names a worker's River queue. The name is a hash, because River allows few characters.
func workerQueue(name string) string { return fmt.Sprintf("worker-%.12x", sha256.Sum256([]byte(name))) }

// RegisterWorker makes this process a worker. If an earlier worker on this machine has ended, the new worker
// takes its name, and its jobs that have not been moved yet.
func (s *Store) RegisterWorker(ctx context.Context, offer fleet.Offer) (*Worker, error) {
	w, err := s.takeName()
	if err != nil {
		return nil, err
	}
	offered, err := json.Marshal(offer)
	if err == nil {
		err = s.transact(ctx, workersKey, func(ctx context.Context, tx database.Tx, n *notification) error {
			return w.register(ctx, tx, n, string(offered))
		})
	}
	if err != nil {
		return nil, errors.Join(err, w.lock.Close())
	}
	return w, nil
}

func (s *Store) takeName() (*Worker, error) {
	machine, err := s.machine()
	for n := 1; err == nil; n++ {
		w := &Worker{Name: fmt.Sprintf("%s/%d", machine, n), store: s, lock: flock.New(s.lockPath(fmt.Sprint("worker-", n)))}
		var free bool
		if free, err = w.lock.TryLock(); free {
			return w, nil
		}
	}
	return nil, err
}

func (w *Worker) register(ctx context.Context, tx database.Tx, n *notification, offer string) error {
	n.Vacancy = true
	err := database.Exec(ctx, tx, `INSERT INTO workers (name, offer, draining, heartbeat) VALUES ($1, $2, FALSE, `+w.store.db.Now()+`)
		ON CONFLICT (name) DO UPDATE SET offer = excluded.offer, draining = FALSE, heartbeat = excluded.heartbeat`, w.Name, offer)
	if err != nil {
		return err
	}
	if err := emptyQueue(ctx, tx, workerQueue(w.Name)); err != nil {
		return err
	}
	left, err := database.Select(ctx, tx, func(row *sql.Rows, a *jobArgs) error { return row.Scan(&a.Run, &a.Job) },
		`SELECT run, job FROM assignments WHERE worker = $1`, w.Name)
	if err != nil {
		return err
	}
	return w.store.enqueue(ctx, tx, n, workerQueue(w.Name), left)
}

// Work calls do for each job that is assigned, until ctx ends and those calls have returned.
func (w *Worker) Work(ctx context.Context, do func(*Assignment)) error {
	return w.store.work(ctx, workerQueue(w.Name), func(job jobArgs) {
		// The run may be pruned while the job runs, and a new run with its id may have a job with the same number.
		log, err := w.store.Find(context.WithoutCancel(ctx), job.Run)
		if errors.Is(err, ErrNoRun) {
			return
		} else if err != nil {
			log = w.store.Log(job.Run) // The job meets the error too, and reports it.
		}
		log.discardStaleFiles(ctx)
		do(&Assignment{Log: log, Job: job.Job, Worker: w.Name})
	})
}

// Heartbeat records regularly that the worker is alive, until ctx ends.
func (w *Worker) Heartbeat(ctx context.Context) error {
	return every(ctx, database.HeartbeatEvery, func() error {
		known, err := database.First[bool](ctx, w.store.db, `UPDATE workers SET heartbeat = `+w.store.db.Now()+` WHERE name = $1 RETURNING TRUE`, w.Name)
		if err == nil && !known {
			return errors.New("this worker was silent for so long that it has been pruned: start it again")
		}
		return err
	})
}

// Drain stops new jobs from being assigned to the worker, and returns once all its jobs have ended.
func (w *Worker) Drain(ctx context.Context) error {
	err := w.store.transact(ctx, workersKey, func(ctx context.Context, tx database.Tx, n *notification) error {
		n.Vacancy = true // Owners that wait for this worker must choose again.
		return database.Exec(ctx, tx, `UPDATE workers SET draining = TRUE WHERE name = $1`, w.Name)
	})
	for busy := true; busy && err == nil; {
		vacancy := w.store.vacancy.next()
		if busy, err = database.First[bool](ctx, w.store.db, `SELECT TRUE FROM assignments WHERE worker = $1 LIMIT 1`, w.Name); busy {
			w.store.await(ctx, vacancy)
		}
	}
	return err
}

// Leave removes the worker from the store. Any job that it still has is moved at once.
func (w *Worker) Leave(ctx context.Context) error {
	defer w.lock.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second) // If this fails, the missing heartbeat has the same effect.
	defer cancel()
	return w.store.transact(ctx, workersKey, func(ctx context.Context, tx database.Tx, _ *notification) error {
		if err := emptyQueue(ctx, tx, workerQueue(w.Name)); err != nil {
			return err
		}
		return database.Exec(ctx, tx, `DELETE FROM workers WHERE name = $1`, w.Name)
	})
}
