package main

import (
	"context"
	"path"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
)

// A task is a real commit, seen from its parent.
type task struct {
	goal string
	base change.Commit
	// files are all that the commit changed. edited are those that existed before.
	files, edited []string
	// used are the interfaces of base that the commit's new lines use.
	used []codemap.Interface
}

func readTask(ctx context.Context, e *engine.Engine, c change.Change) (t task, err error) {
	t.base = c.Before
	if t.goal, err = e.Repo.Message(ctx, c.After); err != nil {
		return t, err
	}
	diff, err := e.Repo.Diff(ctx, c)
	if err != nil {
		return t, err
	}
	for _, f := range diff.Files {
		if t.files = append(t.files, f.Path); f.Status != git.Added {
			t.edited = append(t.edited, f.Path)
		}
	}
	before, err := e.Code.At(ctx, c.Before)
	if err != nil {
		return t, err
	}
	impact, err := e.Code.Index.Impact(ctx, c, diff)
	for _, id := range impact.Uses {
		// A re-export has no signature to show. Its target is a use too.
		if i, existed := before.Interface(id); existed && i.Kind != codemap.ReExport {
			t.used = append(t.used, i)
		}
	}
	return t, err
}

// A scope is one way in which a planner might give a task's writes.
type scope struct {
	name string
	// covering returns the path that the planner gives for a changed file, or "".
	covering func(file string) string
}

var scopes = []scope{
	{"files", func(file string) string { return file }},
	{"folders", func(file string) string {
		if dir := path.Dir(file); dir != "." {
			return dir
		}
		return file
	}},
	{"none", func(string) string { return "" }},
}

func (t task) focus(s scope) codeview.Focus {
	f := codeview.Focus{Goal: t.goal}
	seen := map[string]bool{"": true}
	for _, file := range t.files {
		if covering := s.covering(file); !seen[covering] {
			f.Paths, seen[covering] = append(f.Paths, glob.Literal(covering)), true
		}
	}
	return f
}
