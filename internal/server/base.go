package server

import (
	"net/http"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/server/view"
)

// Merged says how a merge has moved the base branch.
type Merged struct {
	Branch string        `json:"branch"`
	Before change.Commit `json:"before,omitempty"`
	After  change.Commit `json:"after,omitempty" jsonschema:"Both commits are left out if the branch had the run's work already."`
}

func (a *api) sync(r *http.Request) (view.Run, error) {
	log, err := a.log(r)
	if err == nil {
		err = refusedOrUnusable(a.Runner.Sync(r.Context(), log.ID))
	}
	if err != nil {
		return view.Run{}, err
	}
	return a.getRun(r)
}

// merge does not sync by itself, since agents may need a long time for that.
func (a *api) merge(r *http.Request) (Merged, error) {
	log, err := a.log(r)
	if err != nil {
		return Merged{}, err
	}
	move, err := a.Runner.MoveBase(r.Context(), log.ID)
	return Merged{move.Branch, move.Before, move.After}, err
}
