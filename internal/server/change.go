package server

import (
	"cmp"
	"context"
	"net/http"
	"regexp"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/review"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Changes reads the work of runs for review, as [app.App] does.
type Changes interface {
	Change(context.Context, run.ID, plan.ID) (review.Change, error)
	Reader(run.ID) review.Reader
}

var fileDiffParameters = []parameter{
	inQuery("before", textSchema, "Required. The commit that the change gave."),
	inQuery("after", textSchema, "Required. The commit that the change gave."),
	inQuery("path", textSchema, "Required. The path that the change gave."),
	inQuery("from", countSchema, "The next of the previous part. By default 0."),
	inQuery("whole", object{"type": "boolean"}, "If true, the context is the whole file, which need not have changed."),
}

func (a *api) getChange(r *http.Request) (review.Change, error) {
	id, task, err := a.subject(r)
	if err != nil {
		return review.Change{}, err
	}
	return a.Changes.Change(r.Context(), id, task)
}

func (a *api) getFileDiff(r *http.Request) (review.FileDiff, error) {
	query := r.URL.Query()
	id, _, unknown := a.subject(r)
	file, badFile := fileRef(change.Commit(query.Get("before")), change.Commit(query.Get("after")), query.Get("path"))
	from, badFrom := number("from", cmp.Or(query.Get("from"), "0"))
	whole, badWhole := boolean("whole", cmp.Or(query.Get("whole"), "false"))
	if err := cmp.Or(unknown, badFile, badFrom, badWhole); err != nil {
		return review.FileDiff{}, err
	}
	return a.Changes.Reader(id).FileDiff(r.Context(), file, int(from), whole)
}

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func fileRef(before, after change.Commit, path string) (review.FileRef, error) {
	for _, commit := range []change.Commit{before, after} {
		if !commitID.MatchString(string(commit)) {
			return review.FileRef{}, problemf(http.StatusBadRequest, "before and after must be the full ids of commits, as the change gives them, not %.80q", commit)
		}
	}
	if path == "" {
		return review.FileRef{}, problemf(http.StatusBadRequest, "path must name a file of the change")
	}
	return review.FileRef{Change: change.Change{Before: before, After: after}, Path: path}, nil
}
