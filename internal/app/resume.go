package app

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

const (
	// pollEvery is how soon a host notices what other processes did.
	pollEvery = time.Second
	// retryResumeAfter is the pause between two tries to resume the same run.
	retryResumeAfter = 30 * time.Second
)

// resumeDueRuns resumes the hosted runs that have work and no process, until the host
// stops. It also warns once about each run that cannot be read.
func (s *service) resumeDueRuns() {
	var history resumeHistory
	for s.ctx.Err() == nil {
		now := time.Now()
		if runs, err := s.Store.DueToResume(s.ctx, now); err == nil {
			s.resumeAll(history.choose(runs, now))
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
	}
	for _, id := range ids {
		s.working.Go(func() {
			_, err := s.Start(s.ctx, Request{ID: id, onlyIfNeeded: true})
			if err != nil && !errors.Is(err, run.ErrLate) && s.ctx.Err() == nil {
				s.warn(fmt.Errorf("resume run %s: %w", id, err))
			}
		})
	}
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
