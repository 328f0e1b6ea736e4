package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store/database"
)

var quiet = slog.New(slog.DiscardHandler)

// jobArgs points to the event that ordered a job. That event holds everything else about the job.
type jobArgs struct {
	Run run.ID    `json:"run"`
	Job run.JobID `json:"job"`
}

func (jobArgs) Kind() string { return "symphony.job" }

func (u *update) enqueue(queue string, jobs ...run.JobID) error {
	args := make([]jobArgs, len(jobs))
	for i, job := range jobs {
		args[i] = jobArgs{u.ID, job}
	}
	return u.store.enqueue(u.ctx, u.tx, u.notification, queue, args)
}

func (s *Store) enqueue(ctx context.Context, tx database.Tx, n *notification, queue string, jobs []jobArgs) error {
	if len(jobs) == 0 {
		return nil
	}
	params := make([]river.InsertManyParams, len(jobs))
	for i, job := range jobs {
		// The rules decide what is tried again, so River never does.
		params[i] = river.InsertManyParams{Args: job, InsertOpts: &river.InsertOpts{Queue: queue, MaxAttempts: 1}}
	}
	n.Queues = append(n.Queues, queue)
	if _, err := s.jobs.InsertManyTx(ctx, tx.SQL, params); err != nil {
		return fmt.Errorf("enqueue jobs: %w", err)
	}
	return nil
}

func emptyQueue(ctx context.Context, tx database.Tx, queue string) error {
	return database.Exec(ctx, tx, `DELETE FROM river_job WHERE queue = $1`, queue)
}

// work calls do concurrently for each job of a queue. The rules have already limited the number of jobs.
// Once ctx ends, work waits for those calls.
func (s *Store) work(ctx context.Context, queue string, do func(jobArgs)) error {
	var begun sync.Map // by River's id
	once := func(id int64, job jobArgs) {
		if _, again := begun.LoadOrStore(id, true); !again {
			do(job)
		}
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[jobArgs]) error {
		once(job.ID, job.Args)
		return nil
	}))
	client, err := river.NewClient(s.driver, &river.Config{
		Queues:  map[string]river.QueueConfig{queue: {MaxWorkers: river.QueueNumWorkersMax}},
		Workers: workers,
		Logger:  quiet,
		Schema:  s.db.Schema(),
		// Each job enforces its own deadline.
		JobTimeout:        -1,
		FetchCooldown:     river.FetchCooldownMin,
		FetchPollInterval: time.Second,
	})
	if err != nil {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	if err := s.db.Retry(ctx, func(context.Context) error { return client.Start(lasting) }); err != nil {
		return fmt.Errorf("start the workers: %w", err)
	}
	if s.Shared() {
		s.rescue(ctx, queue, once)
	}
	<-ctx.Done()
	return client.Stop(lasting)
}

// rescue passes on the jobs that River has marked as running. If an outage cut off the answer to a fetch, no
// worker has received those jobs.
func (s *Store) rescue(ctx context.Context, queue string, once func(int64, jobArgs)) {
	type running struct {
		id   int64
		args []byte
	}
	var rescued sync.WaitGroup
	defer rescued.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(database.Lease / 2):
		}
		// The heartbeat reports any lasting error.
		jobs, _ := database.Select(ctx, s.db, func(row *sql.Rows, r *running) error { return row.Scan(&r.id, &r.args) },
			`SELECT id, args::text FROM river_job WHERE state = 'running' AND queue = $1 AND attempted_at < now() - interval '5 seconds'`, queue)
		for _, job := range jobs {
			if args := (jobArgs{}); json.Unmarshal(job.args, &args) == nil {
				rescued.Go(func() { once(job.id, args) })
			}
		}
	}
}

// Work calls do for each of the run's jobs, until ctx ends and those calls have returned.
func (o *Owner) Work(ctx context.Context, do func(run.JobID)) error {
	o.discardStaleFiles(ctx)
	return o.store.work(ctx, o.self.queue(), func(job jobArgs) { do(job.Job) })
}

// Wake makes the owner look for jobs that another process has enqueued.
func (o *Owner) Wake() { o.store.driver.wake(o.self.queue()) }
