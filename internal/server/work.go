package server

import (
	"context"
	"net/http"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server/view"
)

// Folder is a folder with a run's or a task's files, in which setup has run.
type Folder struct {
	Path      string   `json:"path" jsonschema:"It is on the server's machine."`
	Conflicts []string `json:"conflicts,omitempty" jsonschema:"The files in which the task's work conflicts with the run's branch."`
	Notes     []string `json:"notes,omitempty" jsonschema:"What else to know, such as that setup failed."`
}

// Submit hands in the files of a taken task's folder.
type Submit struct {
	Note    string `json:"note,omitempty" empty:"ok" jsonschema:"It is the attempt's final answer, and every later agent is told it."`
	ToAgent bool   `json:"toAgent,omitempty" jsonschema:"The task's agent goes on from the files."`
}

// subject returns the run that a request names, and its task if the route has one. Both must exist.
func (a *api) subject(r *http.Request) (id run.ID, task plan.ID, err error) {
	if task = plan.ID(r.PathValue("task")); task != "" {
		err = a.requireTask(r, task)
	} else {
		_, err = a.log(r)
	}
	return run.ID(r.PathValue("id")), task, err
}

// requireTask returns a 404 if the run that a request names has no such task.
func (a *api) requireTask(r *http.Request, task plan.ID) error {
	unknown, err := fromState(a, r, func(s *run.State) error { _, err := s.Lookup(task); return err })
	if unknown != nil {
		return problemf(http.StatusNotFound, "%v", unknown)
	}
	return err
}

func (a *api) getDiff(r *http.Request) (Text, error) {
	id, task, err := a.subject(r)
	if err != nil {
		return Text{}, err
	}
	work, err := a.Runner.Diff(r.Context(), id, task)
	if err != nil || work.After == work.Before {
		return Text{}, err
	}
	patch, err := a.Patch(r.Context(), id, work, maxText)
	return Text{patch}, err
}

func (a *api) take(r *http.Request) (Folder, error) { return a.openFolder(r, (*app.App).TakeFolder) }

func (a *api) preview(r *http.Request) (Folder, error) {
	return a.openFolder(r, (*app.App).PreviewFolder)
}

// openFolder lasts as long as the project's setup does. No timeout ends it, and it holds no lock that other
// requests need.
func (a *api) openFolder(r *http.Request, open func(*app.App, context.Context, run.ID, plan.ID) (app.Folder, error)) (answer Folder, err error) {
	id, task, err := a.subject(r)
	if err != nil {
		return answer, err
	}
	err = a.Runner.WithCurrentSettings(r.Context(), func(current *app.App) error {
		folder, err := open(current, r.Context(), id, task)
		answer = Folder{Path: folder.Path, Notes: folder.Notes}
		for _, conflict := range folder.Conflicts {
			answer.Conflicts = append(answer.Conflicts, conflict.Path)
		}
		return err
	})
	return answer, refusedOrUnusable(err)
}

func (a *api) submit(r *http.Request, in Submit) (view.Run, error) {
	id, task, err := a.subject(r)
	if err == nil {
		err = refusedOrUnusable(a.Runner.Submit(r.Context(), id, task, in.Note, in.ToAgent))
	}
	if err != nil {
		return view.Run{}, err
	}
	return a.getRun(r)
}
