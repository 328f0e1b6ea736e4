package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

const (
	// pollEvery is how soon a host notices what other processes did.
	pollEvery = time.Second
	// retryResumeAfter is the pause between two tries to resume the same run.
	retryResumeAfter = 30 * time.Second
	// maxResumeOutages is the number of tries after which a person is asked about an unreachable remote. That
	// many take about seven minutes.
	maxResumeOutages = 15
)

// poll applies changed settings, and resumes the hosted runs that have work and no process, until the host
// stops. It also reports each run that cannot be read, once.
func (s *service) poll() {
	var history resumeHistory
	var settings fileWatch
	for s.ctx.Err() == nil {
		if settings.settled(s.settingsPath(s.Repo)) {
			s.reloadSettings()
			clear(history.tried) // The change may be what a run has waited for.
		}
		now := time.Now()
		if runs, err := s.Store.DueToResume(s.ctx, now); err == nil {
			wereUnreadable := history.warned
			s.resumeAll(history.choose(runs, now))
			for warning := range wereUnreadable {
				if !history.warned[warning] {
					s.ForgetProblem(warning)
				}
			}
		} else if s.ctx.Err() == nil {
			s.warn(err)
		}
		select {
		case <-s.ctx.Done():
		case <-time.After(pollEvery):
		}
	}
}

func (s *service) resumeAll(ids []run.ID, warnings []string) {
	for _, warning := range warnings {
		s.warn(errors.New(warning))
		s.ReportProblem(warning, "The log of a run cannot be read", errors.New(warning))
	}
	for _, id := range ids {
		s.working.Go(func() {
			err := s.resume(s.ctx, Request{ID: id, OnlyIfNeeded: true})
			if err != nil && !errors.Is(err, run.ErrLate) && s.ctx.Err() == nil {
				s.warn(fmt.Errorf("resume run %s: %w", id, err))
			}
		})
	}
}

// resumed asks a person about a run that cannot be resumed. For a hosted run the tries go on, and the first that
// succeeds removes the question. Any other run has a need for as long as it has work and no process.
func (s *service) resumed(ctx context.Context, id run.ID, err error) (shown bool) {
	if s.awaitsRemote(id, err) || git.IsOutage(err) && s.asksToResume(ctx, id) { // An outage says nothing new about an open question.
		return true
	}
	if err := s.askToResume(ctx, id, err); err != nil {
		s.warn(fmt.Errorf("ask about run %s: %w", id, err))
	}
	return true
}

// askToResume puts the result of a try to resume a run to a person, if the try has failed and the run has work.
func (h *Host) askToResume(ctx context.Context, id run.ID, cause error) error {
	stopping := ctx.Err() != nil || h.ctx.Err() != nil
	if cause == nil || errors.Is(cause, run.ErrLate) || stopping {
		return nil
	}
	return h.Ask(ctx, id, run.Question{Kind: run.CannotResume, Text: "the server cannot resume it", Evidence: cause.Error()})
}

// asksToResume reports whether the question of askToResume is open.
func (h *Host) asksToResume(ctx context.Context, id run.ID) (asked bool) {
	return h.Store.Log(id).View(ctx, func(s *run.State) { asked = s.Asks(run.CannotResume) }) == nil && asked
}

// awaitsRemote counts the result of a try, and reports whether it is an outage that may still end by itself.
func (s *service) awaitsRemote(id run.ID, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !git.IsOutage(err) {
		delete(s.resumeOutages, id)
		return false
	}
	s.resumeOutages[id]++
	return s.resumeOutages[id] < maxResumeOutages
}

// resumeHistory keeps a host from repeating a try or a warning at every poll. The zero value is ready.
type resumeHistory struct {
	tried map[resumeTry]time.Time
	// warned holds the errors of the runs that were unreadable at the last poll.
	warned map[string]bool
}

// A resumeTry is the key under which a try is remembered. The key changes after a new answer, and for a new
// run that has the id of a pruned run, so that both are resumed at once.
type resumeTry struct {
	id      run.ID
	began   int64
	answers int
}

// choose returns the runs to resume now, and the errors that the last poll did not have.
func (h *resumeHistory) choose(runs []report.Summary, now time.Time) (ids []run.ID, warnings []string) {
	if h.tried == nil {
		h.tried = map[resumeTry]time.Time{}
	}
	maps.DeleteFunc(h.tried, func(_ resumeTry, at time.Time) bool { return now.Sub(at) > retryResumeAfter })
	warned := map[string]bool{}
	for _, r := range runs {
		try := resumeTry{r.ID, r.Began.UnixNano(), r.Answers}
		if r.State == report.Unreadable {
			if warned[r.Error] = true; !h.warned[r.Error] {
				warnings = append(warnings, r.Error)
			}
		} else if h.tried[try].IsZero() {
			ids, h.tried[try] = append(ids, r.ID), now
		}
	}
	h.warned = warned
	return ids, warnings
}
