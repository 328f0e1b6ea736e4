package app

import (
	"context"
	"errors"
	"time"

	"github.com/symphony/symphony/internal/run"
)

// GoOn resumes a run because a person has asked for just that. Unlike [Host.Resume], it refuses a run that
// would stop again at once, and says what the run needs instead. It does nothing to a run that is at work.
func (h *Host) GoOn(ctx context.Context, id run.ID) error {
	var live bool
	var refusal error
	if err := h.Store.Log(id).View(ctx, func(s *run.State) { live, refusal = s.Live, refuseIdleResume(s, time.Now()) }); err != nil {
		return err
	}
	if live || refusal != nil {
		return refusal
	}
	_, err := h.Start(ctx, Request{ID: id, mustGoOn: true})
	if _, refused := errors.AsType[run.Refusal](err); !refused { // A refusal leaves the run's needs as they are.
		h.mode.resumed(ctx, id, err)
	}
	return err
}

// refuseIdleResume refuses a resume if the run's log shows that nothing would come of it.
func refuseIdleResume(s *run.State, now time.Time) error {
	switch {
	case s.Halt != nil:
		return refuse("run %s is still stopping: resume it in a moment", s.ID)
	case s.Live || s.Resumable(now):
		return nil
	case s.End.Status == run.RunDone:
		return refuse("run %s is done, so there is nothing to resume: amend it to give it more work", s.ID)
	}
	return refuse("run %s only waits for you: it goes on once you have given what it needs", s.ID)
}

// refuseSpentBudget is given the state of a run that has just been opened, before that is committed. It refuses
// a run whose budget lets nothing start. The rules have decided that, so no second rule can disagree with them.
func (l *launch) refuseSpentBudget(s *run.State) error {
	end := s.End
	if s.Halt != nil {
		end = run.Ended(*s.Halt)
	}
	switch {
	case end.Status == run.RunPaused:
		return refuse("run %s cannot go on yet: %s", s.ID, end.Reason)
	case l.dayIsSpent && len(s.Jobs) == 0 && s.SharedUsage(s.Now).Request != nil:
		return refuse("run %s cannot go on yet: today's budget is spent: raise dailyBudget in symphony.yaml, or wait until midnight UTC", s.ID)
	}
	return nil
}
