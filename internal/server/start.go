package server

import (
	"net/http"
	"strings"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server/view"
)

// Start asks for a run. Its fields are the flags of `symphony run`.
type Start struct {
	// Key has no flag, since a command loses no reply.
	Key      string `json:"key,omitempty" empty:"ok" jsonschema:"A random string that the client chooses. With a key, the request is for a new run, and an id that is in use is refused. A repeat returns the run that the first request has created, and changes nothing."`
	Goal     string `json:"goal,omitempty" empty:"ok"`
	Plan     string `json:"plan,omitempty" empty:"ok" jsonschema:"The text of a written plan, YAML or JSON."`
	Workflow string `json:"workflow,omitempty" empty:"ok"`
	ID       run.ID `json:"id,omitempty" empty:"ok" jsonschema:"Without a key, a run that has this id is resumed, so the request is safe to repeat."`
	Base     string `json:"base,omitempty" empty:"ok"`
	Parallel int    `json:"parallel,omitempty"`
	Confirm  bool   `json:"confirm,omitempty" jsonschema:"The plan waits for approval."`
	AllowRed bool   `json:"allowRed,omitempty"`
	// PersonAtHand has no flag, since a terminal shows that by itself.
	PersonAtHand bool `json:"personAtHand,omitempty" jsonschema:"The planner may ask questions before it plans. confirm implies this."`
}

func (a *api) startRun(r *http.Request, s Start) (view.Run, error) {
	request := app.Request{
		Key: s.Key, ID: s.ID, Goal: strings.TrimSpace(s.Goal), Workflow: s.Workflow, Base: s.Base, Parallel: s.Parallel, Confirm: s.Confirm, AllowRed: s.AllowRed,
		PersonAtHand: s.PersonAtHand,
	}
	if strings.TrimSpace(s.Plan) != "" {
		request.Plan = &app.File{Name: "plan", Data: []byte(s.Plan)}
	}
	if s.Parallel < 0 {
		return view.Run{}, problemf(http.StatusUnprocessableEntity, "parallel must be at least 1")
	}
	id, err := a.Runner.Start(r.Context(), request)
	if err != nil {
		return view.Run{}, refusedOrUnusable(err)
	}
	r.SetPathValue("id", string(id))
	return a.getRun(r)
}

func (a *api) resumeRun(r *http.Request) (view.Run, error) {
	log, err := a.log(r)
	if err == nil {
		err = refusedOrUnusable(a.Runner.GoOn(r.Context(), log.ID))
	}
	if err != nil {
		return view.Run{}, err
	}
	return a.getRun(r)
}
