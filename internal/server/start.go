package server

import (
	"errors"
	"net/http"
	"strings"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server/view"
)

// Start asks for a run. Its fields are the flags of `symphony run`.
type Start struct {
	Goal     string `json:"goal,omitempty" empty:"ok"`
	Plan     string `json:"plan,omitempty" empty:"ok" jsonschema:"The text of a written plan, YAML or JSON."`
	Workflow string `json:"workflow,omitempty" empty:"ok"`
	ID       run.ID `json:"id,omitempty" empty:"ok" jsonschema:"With an id, the request is safe to repeat."`
	Base     string `json:"base,omitempty" empty:"ok"`
	Parallel int    `json:"parallel,omitempty"`
	Confirm  bool   `json:"confirm,omitempty" jsonschema:"The plan waits for approval."`
	AllowRed bool   `json:"allowRed,omitempty"`
	// PersonAtHand has no flag, since a terminal shows that by itself.
	PersonAtHand bool `json:"personAtHand,omitempty" jsonschema:"The planner may ask questions before it plans. confirm implies this."`
}

func (a *api) startRun(r *http.Request, s Start) (view.Run, error) {
	request := app.Request{
		ID: s.ID, Goal: strings.TrimSpace(s.Goal), Workflow: s.Workflow, Base: s.Base, Parallel: s.Parallel, Confirm: s.Confirm, AllowRed: s.AllowRed,
		PersonAtHand: s.PersonAtHand,
	}
	if strings.TrimSpace(s.Plan) != "" {
		request.Plan = &app.File{Name: "plan", Data: []byte(s.Plan)}
	}
	switch {
	case request.Goal == "" && request.Plan == nil && s.ID == "":
		return view.Run{}, problemf(http.StatusUnprocessableEntity, "there is nothing to do: give a goal or a plan")
	case s.Parallel < 0:
		return view.Run{}, problemf(http.StatusUnprocessableEntity, "parallel must be at least 1")
	}
	return a.start(r, request)
}

func (a *api) resumeRun(r *http.Request) (view.Run, error) {
	log, err := a.log(r)
	if err != nil {
		return view.Run{}, err
	}
	return a.start(r, app.Request{ID: log.ID})
}

func (a *api) start(r *http.Request, request app.Request) (view.Run, error) {
	id, err := a.Runner.Start(r.Context(), request)
	if errors.Is(err, app.ErrOtherGoal) {
		return view.Run{}, problemf(http.StatusConflict, "%v (in this API, amend is POST /api/runs/%s/amend)", err, request.ID)
	} else if err != nil {
		return view.Run{}, refusedOrUnusable(err)
	}
	r.SetPathValue("id", string(id))
	return a.getRun(r)
}
