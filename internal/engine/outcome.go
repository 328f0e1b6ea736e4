package engine

import (
	"context"
	"errors"
	"os"

	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/run"
)

// report tells the rules how the job ended: with its outcome, or else as dropped or failed.
// outcome and err are what do returned. working is the context that abort ends.
func (j *job) report(working context.Context, outcome run.Input, err error) {
	if p := j.firstPanic.Load(); p != nil {
		err = p
	}
	if cause := context.Cause(working); cause != nil {
		// The run is being abandoned, and its next owner recovers the job from the journal. With a shared
		// store, that owner may be on a machine without the journal. So there, a job that finished is still
		// reported if the cause is only a cancelled context.
		if reportAnyway := j.machine != "" && err == nil && errors.Is(cause, context.Canceled); !reportAnyway {
			return
		}
	}
	if err == nil {
		if err = j.guard(func() error { return j.postOutcome(outcome) }); err == nil {
			return
		}
	}

	// A job that was stopped before any agent started is dropped. Any other job fails.
	// A panic may come before do has looked in the journal, so the log is asked about the agent too.
	panicked := j.firstPanic.Load() != nil
	repeat := j.agentStarted || panicked && remote.AgentStarted(j.Job)
	var ending run.Input = run.JobFailed{Job: j.ID, Error: j.Checker.Mask(j.withMachine(err.Error())), Repeat: repeat}
	if j.stop.Err() != nil && !j.agentStarted && !panicked {
		ending = run.JobDropped{Job: j.ID}
	}
	if _, err := j.postOrAbort(ending); err != nil { // The rules panicked, so nothing can end the job.
		j.abort(err)
	}
}

// postOutcome posts the job's outcome, and then cleans its journal. It returns an error if the job
// should be reported as failed instead.
func (j *job) postOutcome(outcome run.Input) error {
	if ended, ok := outcome.(run.AttemptEnded); ok {
		ref := runref.Work(j.log.ID, j.Task, j.Order.(run.AttemptStarted).Attempt)
		if err := j.Exchange.PublishAttempt(j.uncancelled(), j.log, ref, ended); err != nil {
			return err
		}
	}
	decided, err := j.postOrAbort(outcome)
	if decided {
		j.cleanJournal()
	}
	return err
}

// postOrAbort posts an input, and reports whether the rules accepted or refused it. It returns an
// error if a push failed or the rules panicked. If the log cannot be written, it aborts all work instead.
func (j *job) postOrAbort(in run.Input) (decided bool, err error) {
	_, err = j.submit(j.uncancelled(), in)
	_, refused := errors.AsType[run.Refusal](err)
	switch {
	case err == nil, refused, errors.Is(err, run.ErrLate):
		return true, nil
	case remote.IsTransferError(err), panics.Is(err):
		return false, err
	}
	j.abort(err)
	return false, nil
}

// cleanJournal removes the files that only recovery needed. They hold the agent's raw output, which
// may contain secrets. The transcript and the prompt stay, unless a shared store has them.
func (j *job) cleanJournal() {
	if j.transcriptUploaded {
		_ = os.RemoveAll(string(j.journal))
		return
	}
	entries, _ := os.ReadDir(string(j.journal))
	for _, e := range entries {
		if path := j.journal.Path(e.Name()); path != j.log.Files().Transcript(j.ID) && path != j.log.Files().Prompt(j.ID) {
			_ = os.RemoveAll(path)
		}
	}
}
