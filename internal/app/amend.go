package app

import (
	"context"
	"slices"

	"github.com/symphony/symphony/internal/run"
)

// Amend records a person's change to the goal of a run, and resumes the run unless it is live. It does not wait
// for the planner: the outcome appears in State.Amendments[number-1]. The number is zero if nothing was recorded,
// as for an edit that leaves the goal as it is. A run that could not be resumed refuses the amendment.
func (h *Host) Amend(ctx context.Context, id run.ID, amend run.Amend) (number int, err error) {
	if err := h.requireResumable(ctx, id, run.PlannerRole); err != nil {
		return 0, err
	}
	decision, err := h.Steer(ctx, id, amend)
	i := slices.IndexFunc(decision.Events, func(e run.Event) bool { _, ok := e.Body.(run.Amend); return ok })
	if i < 0 {
		return 0, err
	}
	viewErr := h.Store.Log(id).View(ctx, func(s *run.State) {
		number = 1 + slices.IndexFunc(s.Amendments, func(a *run.Amendment) bool { return a.Seq == decision.Events[i].Seq })
	})
	if err == nil {
		err = viewErr
	}
	return number, err
}
