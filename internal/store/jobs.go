package store

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"github.com/symphony/symphony/internal/run"
)

var quiet = slog.New(slog.DiscardHandler)

// jobArgs points at the event that ordered a job, which says all the rest.
type jobArgs struct {
	Run run.ID    `json:"run"`
	Job run.JobID `json:"job"`
}

func (jobArgs) Kind() string { return "symphony.job" }

func (u *update) enqueue(jobs []run.JobID) error {
	if len(jobs) == 0 || u.owner.token == "" {
		return nil
	}
	params := make([]river.InsertManyParams, len(jobs))
	for i, job := range jobs {
		// The rules decide what is tried again, so River never does.
		params[i] = river.InsertManyParams{Args: jobArgs{u.ID, job}, InsertOpts: &river.InsertOpts{Queue: u.owner.queue(), MaxAttempts: 1}}
	}
	u.ordered = true
	if _, err := u.store.jobs.InsertManyTx(u.ctx, u.tx, params); err != nil {
		return fmt.Errorf("enqueue jobs: %w", err)
	}
	return nil
}

// Work calls do for each of the run's jobs, all at the same time, since the
// rules have bounded their number. Once ctx ends, it waits for those calls.
func (o *Owner) Work(ctx context.Context, do func(run.JobID)) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[jobArgs]) error {
		do(job.Args.Job)
		return nil
	}))
	client, err := river.NewClient(o.store.driver, &river.Config{
		Queues:  map[string]river.QueueConfig{o.row.queue(): {MaxWorkers: river.QueueNumWorkersMax}},
		Workers: workers,
		Logger:  quiet,
		// Jobs keep deadlines of their own.
		JobTimeout:        -1,
		FetchCooldown:     river.FetchCooldownMin,
		FetchPollInterval: time.Second,
	})
	if err != nil {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	if err := client.Start(lasting); err != nil {
		return fmt.Errorf("start the workers: %w", err)
	}
	<-ctx.Done()
	return client.Stop(lasting)
}

// Wake makes the owner look for jobs that another process has enqueued.
func (o *Owner) Wake() { o.store.driver.wake(o.row.queue()) }
