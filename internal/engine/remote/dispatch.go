package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/run/fleet"
	"github.com/symphony/symphony/internal/store"
)

// Placement decides from the settings which jobs go to workers.
type Placement struct {
	Settings config.Settings
	// Exchange is nil if no other machine can get the run's commits. Then every job runs on the owner.
	Exchange *Exchange
}

// RoleIsRemote reports whether a role's agent is left to workers, so that this machine need not have it.
func (p Placement) RoleIsRemote(role string, workers []fleet.Worker) bool {
	need := p.need(role)
	return p.requiresWorker(need) || p.Exchange != nil && fleet.Offered(need, workers)
}

// GatesAreRemote reports whether only workers run the gates.
func (p Placement) GatesAreRemote() bool { return p.requiresWorker(p.need("")) }

// need returns what a worker must offer to run a role's agent. With no role, it returns what a
// worker must offer to run the gates.
func (p Placement) need(role string) fleet.Need {
	if role != "" {
		return fleet.Need{Role: role, Labels: p.Settings.Roles[role].Labels}
	}
	var labels []string
	for _, g := range p.Settings.Gates {
		labels = append(labels, g.Labels...)
	}
	slices.Sort(labels)
	return fleet.Need{Labels: slices.Compact(labels)}
}

// requiresWorker reports whether the run's owner must not do a job with this need itself.
func (p Placement) requiresWorker(need fleet.Need) bool {
	return p.Exchange != nil && (p.Settings.Workers.Only || len(need.Labels) > 0)
}

// Dispatcher hands the jobs of one run from its owner to workers.
type Dispatcher struct {
	Placement
	Owner *store.Owner
	// Machine names the owner's machine. It is empty unless the store is shared.
	Machine string
}

// Delegate hands a job to a worker, and reports whether a worker has it. If it returns false, the
// owner does the job. A job that requires a worker waits for one until ctx ends.
func (d Dispatcher) Delegate(ctx context.Context, job run.Job) (bool, error) {
	switch job.Order.(type) {
	case run.LandStarted, run.BaseCheckStarted: // They use the branches of the owner's clone.
		return false, nil
	}
	if d.Machine == "" {
		return false, nil
	}
	uncancelled := context.WithoutCancel(ctx) // Only the wait for a worker is interrupted.
	if elsewhere, err := d.Owner.TakenElsewhere(uncancelled, job.ID, d.Machine); elsewhere || err != nil {
		return elsewhere, err
	}
	if takenHere := job.Worker != ""; takenHere || d.Exchange == nil {
		return false, nil
	}

	need := d.need("")
	if job.Reservation.Agent != "" { // A person's submission has a role, but needs no agent.
		need = d.need(job.Reservation.Role)
	}
	var commits []change.Commit
	err := d.Owner.View(uncancelled, func(s *run.State) {
		commits = JobCommits(s, job)
		if _, isAttempt := job.Order.(run.AttemptStarted); isAttempt {
			need.Prefer = s.Task(job.Task).Worker()
		}
	})
	if err != nil {
		return false, err
	}
	if err := d.Exchange.Publish(uncancelled, d.Owner.Log, commits...); err != nil {
		return false, err
	}
	err = d.assign(ctx, job.ID, need)
	if errors.Is(err, store.ErrNoSuitableWorker) {
		if !d.requiresWorker(need) {
			return false, nil
		}
		err = d.awaitWorker(ctx, job.ID, need)
	}
	return err == nil, err
}

func (d Dispatcher) assign(ctx context.Context, job run.JobID, need fleet.Need) error {
	defer slow.Step(ctx, "waiting for a worker with a free slot")()
	return d.Owner.Assign(ctx, job, need)
}

// awaitWorker assigns a job once some worker offers what it needs.
func (d Dispatcher) awaitWorker(ctx context.Context, job run.JobID, need fleet.Need) error {
	defer slow.Await(ctx, run.Wait{On: run.OnWorker, Text: fmt.Sprintf("no worker offers %s, so this work waits: start one with `symphony worker`", need)})()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
		if err := d.Owner.Assign(ctx, job, need); !errors.Is(err, store.ErrNoSuitableWorker) {
			return err
		}
	}
}

// JobCommits returns the commits that a machine must have in order to do a job.
func JobCommits(s *run.State, job run.Job) []change.Commit {
	commits := append(run.Commits(job.Order), s.Base)
	if t := s.Task(job.Task); t != nil && t.LastEnded().Seen != "" {
		commits = append(commits, t.LastEnded().Seen)
	}
	if order, ok := job.Order.(run.RoleAsked); ok && order.Reshape != "" { // The planner is shown the stuck task's work.
		if t := s.Task(order.Reshape); t != nil && t.Work() != nil {
			commits = append(commits, t.Work().Before, t.Work().After)
		}
	}
	return commits
}
