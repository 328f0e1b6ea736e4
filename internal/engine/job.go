package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	transcript io.Writer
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
		if j.post(ctx, outcome) && j.hired {
			j.tidy()
		}
	case stop.Err() != nil && !j.hired:
		j.post(ctx, run.JobDropped{Job: id})
	default:
		j.post(ctx, run.JobFailed{Job: id, Error: j.Checker.Mask(err.Error()), Repeat: j.hired})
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
	transcript, err := j.openTranscript()
	if err != nil {
		return nil, err
	}
	defer transcript.Close()
	j.transcript = transcript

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

// tidy removes what only recovery needed, once the log has the job's outcome.
// It is the agent's raw output, which may hold secrets.
func (j *job) tidy() {
	entries, _ := os.ReadDir(string(j.journal))
	for _, e := range entries {
		if path := j.journal.Path(e.Name()); path != j.log.Files().Transcript(j.ID) && path != j.log.Files().Prompt(j.ID) {
			_ = os.RemoveAll(path)
		}
	}
}

// openTranscript returns a writer to the job's transcript that masks secrets.
// Each writer keeps its own lines whole.
func (j *job) openTranscript() (io.WriteCloser, error) {
	f, err := os.OpenFile(j.log.Files().Transcript(j.ID), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return maskedFile{j.Checker.MaskWriter(f), f}, err
}

type maskedFile struct {
	io.WriteCloser
	file *os.File
}

func (m maskedFile) Close() error { return errors.Join(m.WriteCloser.Close(), m.file.Close()) }

// post tells the rules, and says whether the log took it. That they no longer care is no fault.
func (j *job) post(ctx context.Context, in run.Input) bool {
	_, err := j.log.Post(ctx, in)
	if _, refused := errors.AsType[run.Refusal](err); err != nil && !refused && !errors.Is(err, run.ErrLate) {
		j.abort(err)
	}
	return err == nil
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
