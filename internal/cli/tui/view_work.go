package tui

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Steering does to one run what the view's keys ask. Its methods may be slow, and are called concurrently.
// An empty task means the run as a whole.
type Steering interface {
	// Post records an answer, a message or a cancellation.
	Post(context.Context, run.Input) error
	Amend(context.Context, run.Amend) error
	Take(ctx context.Context, task plan.ID) (Folder, error)
	Submit(ctx context.Context, task plan.ID, note string, toAgent bool) error
	Diff(ctx context.Context, task plan.ID) (patch string, err error)
	Preview(ctx context.Context, task plan.ID) (Folder, error)
	Sync(context.Context) error
	// Merge moves the base branch forward to the branch of a run that is done.
	Merge(context.Context) (outcome string, err error)
}

// Folder is a folder for a person, and what they should know about it, such as its conflicts.
type Folder struct {
	Path  string
	Notes []string
}

// request is a call to [Steering] that a key has started.
type request struct {
	// doing is shown until the call returns.
	doing string
	// prompt is where the person typed the request, if anywhere. It is offered again if the request fails.
	prompt *prompt
}

// outcome is the result of a key.
type outcome struct {
	of     *request
	text   string
	failed bool
	// folder is a path that the person asked for.
	folder string
}

// start makes a call in the background.
func (v *view) start(doing string, call func(context.Context) (outcome, error)) tea.Cmd {
	r := &request{doing: doing, prompt: v.prompt}
	v.requests = append(v.requests, r)
	result := make(chan outcome, 1)
	v.working.Go(func() {
		o, err := call(v.ctx)
		if err != nil {
			o = outcome{text: err.Error(), failed: true}
			v.field(bad, "failed", doing+": "+o.text) // The view may close before the person has read it.
		}
		o.of = r
		result <- o
	})
	return func() tea.Msg { return <-result }
}

// do is start for a call that has no result. done is the text for its success.
func (v *view) do(doing, done string, call func(context.Context) error) tea.Cmd {
	return v.start(doing, func(ctx context.Context) (outcome, error) { return outcome{text: done}, call(ctx) })
}

// open is start for a call that returns a folder. The path is also printed, so that it outlasts the view.
func (v *view) open(doing, done string, call func(context.Context) (Folder, error)) tea.Cmd {
	return v.start(doing, func(ctx context.Context) (outcome, error) {
		folder, err := call(ctx)
		text := strings.Join(append(folder.Notes, done), "\n")
		if err == nil {
			v.Field("folder", text+" "+folder.Path)
		}
		return outcome{text: text, folder: folder.Path}, err
	})
}

func (v *view) post(doing, done string, in run.Input) tea.Cmd {
	return v.do(doing, done, func(ctx context.Context) error { return v.Steering.Post(ctx, in) })
}

// finish shows the outcome of a request. A success does not hide a failure that the person has yet to see.
func (v *view) finish(o outcome) {
	v.requests = slices.DeleteFunc(v.requests, func(r *request) bool { return r == o.of })
	if o.failed && o.of != nil && o.of.prompt != nil {
		v.draft = o.of.prompt
	}
	switch {
	case v.outcome.failed && o.failed:
		v.outcome.text += "\n" + o.text
	case v.outcome.failed && o.folder != "":
		v.outcome.folder = o.folder
	case !v.outcome.failed:
		v.outcome = o
	}
}

// underWay says which requests have not returned, or returns "".
func (v *view) underWay() string {
	var texts []string
	for _, r := range v.requests {
		texts = append(texts, r.doing+"…")
	}
	return strings.Join(texts, " ")
}
