package engine

import (
	"context"
	"fmt"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
)

// Describe returns a change's files and its impact on other tasks, along with its diff. It also
// makes the checker mask the change's secrets from now on.
func (e *Engine) Describe(ctx context.Context, edit change.Change) (run.Work, git.Diff, error) {
	diff, err := e.Repo.Diff(ctx, edit)
	if err != nil {
		return run.Work{}, diff, err
	}
	work, err := e.describeDiff(ctx, edit, diff)
	return work, diff, err
}

// describeDiff is Describe for a caller that already has the diff.
func (e *Engine) describeDiff(ctx context.Context, edit change.Change, diff git.Diff) (run.Work, error) {
	defer slow.Step(ctx, "working out what the change affects")()
	_, err := e.Checker.LearnSecrets(ctx, check.Input{Repo: e.Repo, Change: edit, Diff: diff})
	if err != nil {
		return run.Work{}, err
	}
	work := run.Work{Change: edit, Files: diff.Paths(), Digest: diff.Digest}
	for _, file := range diff.Files {
		work.Contents = append(work.Contents, fmt.Sprintf("%.16s", file.Content))
	}
	work.Impact, err = e.Code.Impact(ctx, edit, diff)
	for symbol, export := range work.Exports {
		work.Exports[symbol] = change.Export{Version: export.Version, Signature: e.Checker.Mask(export.Signature)}
	}
	return work, err
}

// Patch returns a run's change for people to read, cut to limit bytes and with secrets masked. It
// fetches the change if another machine made it.
func (e *Engine) Patch(ctx context.Context, id run.ID, edit change.Change, limit int) (string, error) {
	if err := e.Exchange.Fetch(ctx, id, edit.Before, edit.After); err != nil {
		return "", err
	}
	patch, err := e.Repo.Patch(ctx, edit, nil, limit)
	return e.Checker.Mask(patch), err
}
