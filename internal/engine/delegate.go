package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/run/fleet"
	"github.com/symphony/symphony/internal/store"
)

// delegate hands a job to a worker, and says whether one has it. What no worker
// offers is done here, unless it needs labels or the settings forbid that.
func (d *driver) delegate(ctx context.Context, j *job) (bool, error) {
	if _, lands := j.Order.(run.LandStarted); lands || d.machine == "" {
		return false, nil
	}
	if elsewhere, err := d.owner.Elsewhere(ctx, j.ID, d.machine); elsewhere || err != nil || j.Worker != "" || d.Exchange == nil {
		return elsewhere, err
	}
	need := d.needOf(j.Reservation.Role)
	if _, attempts := j.Order.(run.AttemptStarted); attempts {
		j.view(ctx, func(s *run.State) { need.Prefer = s.Task(j.Task).Worker() })
	}
	if err := d.Exchange.publish(ctx, d.log.Log, j.commits(ctx), nil); err != nil {
		return false, err
	}
	for {
		err := d.owner.Assign(j.stop, j.ID, need)
		if !errors.Is(err, store.ErrUnoffered) {
			return err == nil, err
		}
		if !d.needsWorker(need) {
			return false, nil
		}
		j.notice(ctx, fmt.Sprintf("no worker offers %s, so that work waits: start one with `symphony worker`", need))
		select {
		case <-j.stop.Done():
			return false, j.stop.Err()
		case <-time.After(time.Second):
		}
	}
}

// needOf returns what a worker must offer to run a role's agent or, with no role, the gates.
func (e *Engine) needOf(role string) fleet.Need {
	if role != "" {
		return fleet.Need{Role: role, Labels: e.Settings.Roles[role].Labels}
	}
	var labels []string
	for _, g := range e.Settings.Gates {
		labels = append(labels, g.Labels...)
	}
	slices.Sort(labels)
	return fleet.Need{Labels: slices.Compact(labels)}
}

// LeftToWorkers says that a role's agent need not be on this machine.
func (e *Engine) LeftToWorkers(role string, workers []fleet.Worker) bool {
	need := e.needOf(role)
	return e.needsWorker(need) || e.Exchange != nil && fleet.Offered(need, workers)
}

// GatesAreRemote says that only workers run the gates.
func (e *Engine) GatesAreRemote() bool { return e.needsWorker(e.needOf("")) }

// needsWorker says that the process which owns a run must not do such a job itself.
func (e *Engine) needsWorker(need fleet.Need) bool {
	return e.Exchange != nil && (e.Settings.Workers.Only || len(need.Labels) > 0)
}

// commits returns all that a job may look at.
func (j *job) commits(ctx context.Context) (commits []change.Commit) {
	j.view(ctx, func(s *run.State) {
		commits = append(run.Commits(j.Order), s.Base)
		if t := s.Task(j.Task); t != nil && t.LastEnded().Seen != "" {
			commits = append(commits, t.LastEnded().Seen)
		}
	})
	return commits
}

// take records that this machine does the job.
func (j *job) take(ctx context.Context) error {
	if j.machine == "" {
		return nil
	}
	_, err := j.log.Post(ctx, run.JobTaken{Job: j.ID, Worker: j.machine})
	return err
}
