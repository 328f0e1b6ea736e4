package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/run/fleet"
	"github.com/symphony/symphony/internal/store"
)

// Take stops a task's agent, and gives a person a folder with the work so far, on top of the run's branch. The run need
// not be live, and Take starts no agent. Calling it again brings the same folder up to date, and keeps its edits.
func (e *Engine) Take(ctx context.Context, s *store.Store, log *store.Log, task plan.ID, person string) (Folder, error) {
	if err := log.Reap(ctx); err != nil {
		return Folder{}, err
	}
	if _, err := log.Post(ctx, run.Take{Task: task, By: person}); err != nil {
		return Folder{}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	program, err := e.linkProgram()
	if err != nil {
		return Folder{}, err
	}
	env := &runEnv{Engine: e, log: log, poster: log, program: program, abort: abort}
	if err := env.awaitAttemptEnd(ctx, s, task); err != nil {
		return Folder{}, cmp.Or(context.Cause(ctx), err)
	}
	folder, err := env.openFolder(ctx, task)
	return folder, cmp.Or(context.Cause(ctx), err)
}

// awaitAttemptEnd returns once the attempt that was asked to stop has ended. If no process will end it, this one does.
func (env *runEnv) awaitAttemptEnd(ctx context.Context, s *store.Store, task plan.ID) error {
	defer slow.Step(ctx, "waiting for the task's agent to stop")()
	for {
		var open *run.Job
		var supervised bool
		if err := env.log.Until(ctx, func(state *run.State) bool {
			open = nil
			if t := state.Task(task); t != nil && state.Jobs[t.Latest().Job] != nil {
				open = new(*state.Jobs[t.Latest().Job])
				supervised = state.Live && state.JobRunning(open.ID)
			}
			return open == nil || open.Stop == "" || !supervised
		}); err != nil || open == nil {
			return err
		}
		if open.Stop == "" {
			return fmt.Errorf("task %s was submitted in the meantime: take it again", task)
		}
		if ended, err := env.endAttempt(ctx, s, *open); ended || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// endAttempt ends an attempt that the run's owner has left. It reports false if a worker is still at it.
func (env *runEnv) endAttempt(ctx context.Context, s *store.Store, open run.Job) (ended bool, err error) {
	if env.machine, err = s.Machine(); err != nil {
		return false, err
	}
	workers, err := s.Workers(ctx)
	atWork := func(w fleet.Worker) bool {
		return w.Name == open.Worker && w.State != fleet.Silent && w.Busy.Agents > 0
	}
	if err != nil || slices.ContainsFunc(workers, atWork) {
		return false, err
	}
	var outcome run.Input = run.JobDropped{Job: open.ID}
	if machine, _, _ := strings.Cut(open.Worker, "/"); machine == env.machine { // The agent's files are here.
		stop, requestStop := context.WithCancel(ctx)
		defer requestStop()
		j := env.loadJob(stop, requestStop, open.ID)
		if j == nil {
			return true, nil
		}
		if collected, err := j.do(j.uncancelled()); err == nil {
			return true, j.postOutcome(collected)
		} else if j.agentStarted {
			return false, fmt.Errorf("save the work of the task's agent: %w", err)
		}
	} else if open.Worker != "" {
		outcome = run.JobLost{Job: open.ID, Worker: open.Worker}
	}
	if _, err := env.log.Post(ctx, outcome); !errors.Is(err, run.ErrLate) {
		return true, err
	}
	return true, nil
}
