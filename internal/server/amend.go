package server

import (
	"context"
	"net/http"
	"time"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// Amend is a person's change to the goal of a run.
type Amend struct {
	Text    string `json:"text" required:"true" jsonschema:"What to add to the goal, or to change in it. At most 32 KiB."`
	Confirm bool   `json:"confirm,omitempty" jsonschema:"The amended plan waits for approval, as a need of the kind amendment."`
}

func (a *api) amend(r *http.Request, in Amend) (report.Amendment, error) {
	log, err := a.log(r)
	if err != nil {
		return report.Amendment{}, err
	}
	number, err := a.recordAmendment(r.Context(), log.ID, run.Amend{Text: in.Text, Confirm: in.Confirm})
	if err != nil {
		return report.Amendment{}, err
	}
	return a.findAmendment(r, int64(number))
}

// recordAmendment returns no error once the amendment is recorded, because the client would then send it again. A
// run that cannot be resumed says so among its needs.
func (a *api) recordAmendment(ctx context.Context, id run.ID, amend run.Amend) (int, error) {
	number, err := a.Runner.Amend(ctx, id, amend)
	if number == 0 {
		return 0, refusedOrUnusable(err)
	}
	return number, nil
}

func (a *api) getAmendment(r *http.Request) (report.Amendment, error) {
	n, err := number("the amendment", r.PathValue("number"))
	if err != nil {
		return report.Amendment{}, err
	}
	return a.findAmendment(r, n)
}

func (a *api) findAmendment(r *http.Request, n int64) (report.Amendment, error) {
	all, err := fromState(a, r, func(s *run.State) []report.Amendment { return report.StatusOf(s, time.Now()).Amendments })
	if err != nil {
		return report.Amendment{}, err
	}
	if n < 1 || n > int64(len(all)) {
		return report.Amendment{}, problemf(http.StatusNotFound, "run %s has no amendment %d: the run lists its amendments", r.PathValue("id"), n)
	}
	return all[n-1], nil
}

func (a *api) listDirections(r *http.Request) ([]run.Direction, error) {
	return fromState(a, r, func(s *run.State) []run.Direction { return append([]run.Direction{}, s.Directions...) })
}
