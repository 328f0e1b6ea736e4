package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/glob"
)

// learnSecrets makes the checker mask a change's secrets from now on, and reports whether the change has any.
//
// Many secrets can be recognized only by the name next to them, and an agent may repeat the value
// alone. So Symphony scans an agent's files before it stores or passes on what the agent says. Learned
// secrets are kept only in memory, so each process learns them again.
func (e *Engine) learnSecrets(ctx context.Context, edit change.Change) (bool, error) {
	if edit.Before == edit.After {
		return false, nil
	}
	diff, err := e.Repo.Diff(ctx, edit)
	if err != nil {
		return false, err
	}
	return e.Checker.LearnSecrets(ctx, check.Input{Repo: e.Repo, Change: edit, Diff: diff})
}

// learnShownSecrets is learnSecrets for a change that a person is about to see. It reads the copied files again,
// because a server outlives edits to them.
func (e *Engine) learnShownSecrets(ctx context.Context, edit change.Change) error {
	e.LearnCopiedSecrets(ctx, e.Settings.Copy)
	_, err := e.learnSecrets(ctx, edit)
	return err
}

// LearnCopiedSecrets makes the checker mask and refuse the secrets in the files that the setting `copy` brings
// into workspaces. A process needs that even if it never prepares a workspace.
func (e *Engine) LearnCopiedSecrets(ctx context.Context, copied glob.Set) {
	paths, _ := e.Pool.CopiedPaths(ctx, copied) // Copying the files reports any error.
	for _, path := range paths {
		checkout.LearnSecrets(e.Checker, path)
	}
}

// scrubSecrets overwrites the learned secrets in the attempt's transcript. It removes each of the task's
// conversations that held a secret, because a model provider refuses an edited conversation.
func (a *attempt) scrubSecrets() (err error) {
	files := a.log.Files()
	if a.transcriptScrubbed, err = a.Checker.Scrub(files.Transcript(a.ID)); err != nil {
		return err
	}
	conversations, err := os.ReadDir(files.Memory(a.Task))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range conversations {
		path := filepath.Join(files.Memory(a.Task), entry.Name())
		if held, err := scrubTree(a.Checker, path); !held && err == nil {
			continue
		}
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

// scrubTree overwrites the learned secrets in a file, or in all files of a folder.
// It reports whether any held a secret.
func scrubTree(checker *check.Checker, root string) (held bool, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var found bool
			found, err = checker.Scrub(path)
			held = held || found
		}
		return err
	})
	return held, err
}
