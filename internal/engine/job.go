package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/engine/verify"
	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// job is a [run.Job] while this process carries it out.
type job struct {
	*runEnv
	run.Job
	// gateSet is the run's set of gates when the job started.
	gateSet run.GateSet
	// stop ends when the job is asked to stop, by requestStop or because all work is aborted.
	stop        context.Context
	requestStop context.CancelFunc
	// journal is the folder for what the job needs after a crash, and for its transcript.
	journal agent.Journal
	// agentStarted is set once an agent may have been paid. From then on the job is never dropped:
	// after a failure it runs again, to collect the agent's work.
	agentStarted bool
	firstPanic   atomic.Pointer[panics.Error]

	// transcript and checkouts are set by do. The checkouts write their output to the transcript.
	transcript io.Writer
	checkouts  checkout.Preparer
	// transcriptScrubbed is set if a secret was overwritten in the transcript after it was written.
	transcriptScrubbed bool
	// transcriptUploaded is set once a shared store has the whole transcript.
	transcriptUploaded bool
}

// loadJob reads a job from the run's state. It returns nil if the job has ended, or if the state cannot be read.
func (env *runEnv) loadJob(stop context.Context, requestStop context.CancelFunc, id run.JobID) *job {
	j := &job{runEnv: env, requestStop: requestStop, journal: agent.Journal(env.log.Files().Journal(id))}
	j.stop = slow.Watch(stop, j.showWait)
	j.view(func(s *run.State) {
		if current := s.Jobs[id]; current != nil {
			j.Job, j.gateSet = *current, s.GateSet
		}
	})
	if j.ID == 0 {
		return nil
	}
	if j.Stop != "" {
		requestStop()
	}
	return j
}

// uncancelled returns the job's context that does not end when the job is asked to stop.
func (j *job) uncancelled() context.Context { return context.WithoutCancel(j.stop) }

// do carries out the job's order, and returns its outcome.
func (j *job) do(ctx context.Context) (run.Input, error) {
	// If no machine has taken the job yet, any journal here is from a pruned run that had the same id.
	if j.machine != "" && j.Worker == "" {
		if err := os.RemoveAll(string(j.journal)); err != nil {
			return nil, err
		}
	}
	j.agentStarted = j.hasStartRecord()
	if err := j.fetchCommits(ctx); err != nil {
		return nil, err
	}
	if order, ok := j.Order.(run.LandStarted); ok { // A landing has no transcript, and starts even if the job was stopped.
		return j.land(ctx, order)
	}
	if err := j.stop.Err(); err != nil && !j.agentStarted {
		return nil, err
	}
	if order, ok := j.Order.(run.BaseCheckStarted); ok { // It has no transcript either.
		return j.checkBase(ctx, order)
	}
	if j.Reservation.Agent == "" { // A job with an agent is taken later, by recordStart.
		if err := j.take(ctx); err != nil {
			return nil, err
		}
	}

	if err := os.MkdirAll(string(j.journal), 0o700); err != nil {
		return nil, err
	}
	finishUpload := j.uploadTranscript(ctx)
	defer finishUpload()
	transcript, err := j.openTranscript()
	if err != nil {
		return nil, err
	}
	defer transcript.Close()
	j.transcript, j.checkouts = transcript, j.preparer(j.program)
	j.checkouts.Output, j.checkouts.Refusals = transcript, j.Refusals(j.recordRefusal)
	j.checkouts.Notices = func(texts []string) { j.setNotices(ctx, run.NoticeTopic(j.withMachine("workspaces")), texts...) }

	switch order := j.Order.(type) {
	case run.AttemptStarted:
		return j.attempt(ctx, order)
	case run.RoleAsked:
		return j.askRole(ctx, order)
	case run.BaselineStarted:
		return j.verification().Baseline(ctx, order)
	case run.VerifyStarted:
		return j.verifyCandidate(ctx, order)
	case run.UndoStarted:
		return j.undo(order)
	}
	return nil, fmt.Errorf("the engine has no job for the order %T", j.Order)
}

// fetchCommits fetches the commits that the job needs and that other machines made.
func (j *job) fetchCommits(ctx context.Context) error {
	if j.Exchange == nil {
		return nil
	}
	var commits []change.Commit
	j.view(func(s *run.State) { commits = remote.JobCommits(s, j.Job) })
	return j.Exchange.Fetch(ctx, j.log.ID, commits...)
}

// take records that this machine does the job, and so has the job's files. Only a shared store records that.
func (j *job) take(ctx context.Context) error {
	if j.machine == "" {
		return nil
	}
	_, err := j.submit(ctx, run.JobTaken{Job: j.ID, Worker: j.machine})
	return err
}

// verification returns the job as package verify sees it.
func (j *job) verification() *verify.Job {
	topic := run.AboutCandidate(j.Task)
	if _, isAttempt := j.Order.(run.AttemptStarted); isAttempt {
		topic = run.AboutWork(j.Task)
	}
	return &verify.Job{
		ID: j.ID, RunID: j.log.ID, GateSet: j.gateSet, Stop: j.stop, SharesCommits: j.Exchange != nil,
		Repo: j.Repo, Code: j.Code, Checker: j.Checker, Checkouts: j.checkouts, Passes: j.log,
		View: j.view, Post: j.post, Notice: func(text string) { j.post(run.Notice{Text: text, About: topic}) },
	}
}

// checkOut returns a tree in a prepared workspace. The caller releases it.
func (j *job) checkOut(purpose workspace.Purpose, tree change.Change, preferred ...int) (*checkout.Checkout, error) {
	return j.checkouts.Take(j.stop, purpose, tree, j.gateSet.Setup, preferred...)
}

// view calls read with the run's state. If the log cannot be read, it aborts all work and does not call read.
func (j *job) view(read func(*run.State)) {
	if err := j.log.View(j.uncancelled(), read); err != nil {
		j.abort(err)
	}
}

// post gives the rules an input that is not essential, such as a report of progress. The input is lost if
// its commits cannot be pushed. Any goroutine may call post.
func (j *job) post(in run.Input) {
	_ = j.guard(func() error {
		_, err := j.postOrAbort(in)
		return err
	})
}

// recordRefusal adds to the log something that the sandbox refused. The sandbox calls it from its own goroutines.
func (j *job) recordRefusal(r run.SandboxRefusal) {
	r.Task = j.Task
	j.post(run.SandboxRefused{Job: j.ID, SandboxRefusal: r})
}
