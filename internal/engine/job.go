package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/run"
)

// job is one order being carried out.
type job struct {
	*driver
	run.Job
	bar run.Bar
	// stop ends when the job is asked to stop. Only what can take long heeds it,
	// so that git is never cut short while it saves.
	stop       context.Context
	journal    agent.Journal
	transcript *os.File
	// hired says that an agent has been paid, so the job must not be forgotten.
	hired bool
}

// work carries out one job, and posts its outcome.
func (d *driver) work(working context.Context, id run.JobID) {
	stop, cancel := context.WithCancel(working)
	defer cancel()
	if _, duplicate := d.stops.LoadOrStore(id, cancel); duplicate {
		return
	}
	ctx := context.WithoutCancel(working)
	j := &job{driver: d, stop: stop, journal: agent.Journal(d.log.Files().Journal(id))}
	j.view(ctx, func(s *run.State) {
		if current := s.Jobs[id]; current != nil {
			j.Job, j.bar = *current, s.Bar
		}
	})
	if j.Stop != "" {
		cancel()
	}
	if j.ID == 0 {
		d.stops.Delete(id)
		return
	}

	outcome, err := j.do(ctx)
	d.stops.Delete(id)
	switch {
	case working.Err() != nil: // The next owner finds whatever there is to find.
	case err == nil:
		j.post(ctx, outcome)
	case stop.Err() != nil && !j.hired:
		j.post(ctx, run.JobDropped{Job: id})
	default:
		j.post(ctx, run.JobFailed{Job: id, Error: err.Error(), Repeat: j.hired})
	}
}

func (j *job) do(ctx context.Context) (outcome run.Input, err error) {
	if order, ok := j.Order.(run.LandStarted); ok {
		return j.land(ctx, order)
	}
	j.hired = j.begun()
	if err := j.stop.Err(); err != nil && !j.hired {
		return nil, err
	}
	if err := os.MkdirAll(string(j.journal), 0o700); err != nil {
		return nil, err
	}
	if j.transcript, err = os.OpenFile(j.log.Files().Transcript(j.ID), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600); err != nil {
		return nil, err
	}
	defer j.transcript.Close()

	switch order := j.Order.(type) {
	case run.AttemptStarted:
		return j.attempt(ctx, order)
	case run.ConsultStarted:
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

// post tells the rules. That they no longer care is no fault.
func (j *job) post(ctx context.Context, in run.Input) {
	var refusal run.Refusal
	if _, err := j.log.Post(ctx, in); err != nil && !errors.Is(err, run.ErrLate) && !errors.As(err, &refusal) {
		j.abort(err)
	}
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
