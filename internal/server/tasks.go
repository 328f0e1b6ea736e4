package server

import (
	"cmp"
	"net/http"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server/view"
)

// Text is a document.
type Text struct {
	Text string `json:"text" required:"true"`
}

// findTask returns a task without its history.
func (a *api) findTask(r *http.Request, id plan.ID) (view.Task, error) {
	var unknown error
	task, err := fromState(a, r, func(s *run.State) view.Task {
		t, err := s.Lookup(id)
		if err != nil {
			unknown = problemf(http.StatusNotFound, "%v", err)
			return view.Task{}
		}
		return view.OfTask(s, t, time.Now())
	})
	return task, cmp.Or(err, unknown)
}

func (a *api) getTask(r *http.Request) (view.Task, error) {
	id := plan.ID(r.PathValue("task"))
	// The index goes first, so that it is built while another request folds the state.
	history, err := fromIndex(a, r, func(x *view.Index) view.History { return x.History(id) })
	if err != nil {
		return view.Task{}, err
	}
	task, err := a.findTask(r, id)
	task.History = history
	return task, err
}
