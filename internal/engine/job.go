package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/run"
)

// job is one order being carried out.
type job struct {
	*site
	run.Job
	bar run.GateSet
	// stop ends when the job is asked to stop. Only what can take long heeds it,
	// so that git is never cut short while it saves.
	stop       context.Context
	journal    agent.Journal
	transcript io.Writer
	refusals   refusal.Reporter
	// hired says that an agent has been paid, so the job must not be forgotten.
	hired bool
	// scrubbed says that a secret was taken out of the transcript, and transcriptShared that a shared store has all of it.
	scrubbed, transcriptShared bool
}

// newJob returns a job with no ID if it has ended.
func (s *site) newJob(ctx, stop context.Context, id run.JobID) *job {
	j := &job{site: s, stop: stop, journal: agent.Journal(s.log.Files().Journal(id))}
	j.refusals = j.recordRefusals(ctx)
	j.view(ctx, func(s *run.State) {
		if current := s.Jobs[id]; current != nil {
			j.Job, j.bar = *current, s.GateSet
		}
	})
	return j
}

// conclude posts what came of a job.
func (j *job) conclude(working context.Context, outcome run.Input, err error) {
	ctx := context.WithoutCancel(working)
	// The next owner finds whatever there is to find, unless it may be on another machine.
	if cause := context.Cause(working); cause != nil && (j.machine == "" || err != nil || !errors.Is(cause, context.Canceled)) {
		return
	}
	if order, attempts := j.Order.(run.AttemptStarted); attempts && err == nil {
		ended, _ := outcome.(run.AttemptEnded)
		err = j.Exchange.PublishAttempt(ctx, j.log.Log, runref.Work(j.log.ID, j.Task, order.Attempt), ended)
	}
	if err == nil {
		_, err = j.log.Post(ctx, outcome)
		if !remote.IsTransferError(err) {
			if j.settled(err) {
				j.tidy()
			}
			return
		}
	}
	if j.stop.Err() != nil && !j.hired {
		j.post(ctx, run.JobDropped{Job: j.ID})
	} else {
		j.post(ctx, run.JobFailed{Job: j.ID, Error: j.Checker.Mask(j.here(err.Error())), Repeat: j.hired})
	}
}

// here says on which machine something went wrong, where there are several.
func (s *site) here(fault string) string {
	if s.machine == "" {
		return fault
	}
	return "on " + s.machine + ": " + fault
}

func (j *job) do(ctx context.Context) (outcome run.Input, err error) {
	if j.machine != "" && j.Worker == "" { // Any journal is of a pruned run that had the same id.
		if err := os.RemoveAll(string(j.journal)); err != nil {
			return nil, err
		}
	}
	j.hired = j.begun()
	if j.Exchange != nil {
		var commits []change.Commit
		j.view(ctx, func(s *run.State) { commits = remote.JobCommits(s, j.Job) })
		if err := j.Exchange.Fetch(ctx, j.log.ID, commits...); err != nil {
			return nil, err
		}
	}
	if order, ok := j.Order.(run.LandStarted); ok {
		return j.land(ctx, order)
	}
	if err := j.stop.Err(); err != nil && !j.hired {
		return nil, err
	}
	if j.Reservation.Agent == "" {
		if err := j.take(ctx); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(string(j.journal), 0o700); err != nil {
		return nil, err
	}
	defer j.shareTranscript(ctx)()
	transcript, err := j.openTranscript()
	if err != nil {
		return nil, err
	}
	defer transcript.Close()
	j.transcript = transcript

	switch order := j.Order.(type) {
	case run.AttemptStarted:
		return j.attempt(ctx, order)
	case run.RoleAsked:
		return j.consult(ctx, order)
	case run.BaselineStarted:
		return j.baseline(ctx, order)
	case run.VerifyStarted:
		return j.verify(ctx, order)
	case run.UndoStarted:
		return j.undo(ctx, order)
	}
	return nil, fmt.Errorf("no worker for %T", j.Order)
}

// post tells the rules something that the job can go on without.
func (j *job) post(ctx context.Context, in run.Input) {
	_, err := j.log.Post(ctx, in)
	if !remote.IsTransferError(err) {
		j.settled(err)
	}
}

// settled says that the rules have had a word, or no longer care. Otherwise the work ends.
func (j *job) settled(err error) bool {
	if _, refused := errors.AsType[run.Refusal](err); err != nil && !refused && !errors.Is(err, run.ErrLate) {
		j.abort(err)
		return false
	}
	return true
}

func (j *job) view(ctx context.Context, read func(*run.State)) {
	if err := j.log.View(ctx, read); err != nil {
		j.abort(err)
	}
}

// notice tells people something, once in a run.
func (j *job) notice(ctx context.Context, text string) {
	var told bool
	j.view(ctx, func(s *run.State) { told = slices.Contains(s.Notices, text) })
	if !told {
		j.post(ctx, run.Notice{Text: text})
	}
}

// take records that this machine does the job.
func (j *job) take(ctx context.Context) error {
	if j.machine == "" {
		return nil
	}
	_, err := j.log.Post(ctx, run.JobTaken{Job: j.ID, Worker: j.machine})
	return err
}

func (j *job) userCommits(ctx context.Context) (users git.UserCommits) {
	j.view(ctx, func(s *run.State) { users = remote.UserCommits(s) })
	return users
}
