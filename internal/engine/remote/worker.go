package remote

import (
	"context"
	"errors"
	"time"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// ownerlessLimit is how long a worker continues a job whose run has no owner. Without an owner,
// nothing enforces the run's budget. The limit leaves time for another process to take the run over.
const ownerlessLimit = 30 * time.Second

// AwaitStop returns when a worker should stop its job: the job has ended, it was asked to stop,
// or its run has had no owner for too long.
func AwaitStop(ctx context.Context, a *store.Assignment) error {
	lastOwned := time.Now()
	return a.Until(ctx, func(s *run.State) bool {
		if s.Live {
			lastOwned = time.Now()
		}
		return !s.JobRunning(a.Job) || s.Jobs[a.Job].Stop != "" || time.Since(lastOwned) > ownerlessLimit
	})
}

// Decline fails a job that this worker cannot do, so that the run asks a person.
func Decline(ctx context.Context, a *store.Assignment, why error) error {
	var agentStarted bool
	err := a.View(context.WithoutCancel(ctx), func(s *run.State) {
		job := s.Jobs[a.Job]
		agentStarted = job != nil && AgentStarted(*job)
	})
	if err == nil {
		_, err = a.Post(ctx, run.JobFailed{Job: a.Job, Error: "on " + a.Worker + ": " + why.Error(), Repeat: agentStarted})
	}
	if _, refused := errors.AsType[run.Refusal](err); refused || errors.Is(err, run.ErrLate) {
		return nil
	}
	return err
}

// AgentStarted reports whether the log shows that some machine may have started a job's agent.
// Only a shared store records that.
func AgentStarted(job run.Job) bool { return job.Worker != "" && job.Reservation.Agent != "" }
