package server

import (
	"cmp"
	"net/http"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/review"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Comment is what a person says about one line of a change.
type Comment struct {
	Task   plan.ID       `json:"task,omitempty" jsonschema:"The task whose agent gets it as mail. Without one, it becomes an amendment."`
	Before change.Commit `json:"before" required:"true"`
	After  change.Commit `json:"after" required:"true"`
	Path   string        `json:"path" required:"true"`
	Side   review.Side   `json:"side" required:"true" jsonschema:"old or new: the version of the file in which the line is counted."`
	Line   int           `json:"line" required:"true"`
	Text   string        `json:"text" required:"true" jsonschema:"At most 32 KiB."`
}

// CommentSent says where a comment went.
type CommentSent struct {
	To        plan.ID `json:"to,omitempty"`
	Amendment int     `json:"amendment,omitempty"`
}

func (a *api) comment(r *http.Request, in Comment) (CommentSent, error) {
	id, _, unknown := a.subject(r)
	if unknown == nil && in.Task != "" {
		unknown = a.requireTask(r, in.Task)
	}
	file, badFile := fileRef(in.Before, in.After, in.Path)
	if err := cmp.Or(unknown, badFile); err != nil {
		return CommentSent{}, err
	}
	if in.Side != review.OldSide && in.Side != review.NewSide {
		return CommentSent{}, problemf(http.StatusBadRequest, "side must be old or new, not %.40q", in.Side)
	}
	about, err := a.Changes.Reader(id).Quote(r.Context(), file, in.Side, in.Line)
	if err != nil {
		return CommentSent{}, err
	}
	if in.Task != "" {
		_, err := a.Runner.Steer(r.Context(), id, run.SendMail{To: in.Task, Text: in.Text, About: about})
		return CommentSent{To: in.Task}, err
	}
	number, err := a.recordAmendment(r.Context(), id, run.Amend{Text: in.Text, About: about})
	return CommentSent{Amendment: number}, err
}
