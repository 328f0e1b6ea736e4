package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/glob"
)

// Many a secret is known only by the name beside it, and an agent may repeat it
// without. So its files are looked at before its words are kept or passed on.

// learnSecrets has those of a change masked from now on, and says whether it has
// any. They are kept in memory alone, so each process learns them anew.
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

// LearnCopiedSecrets has the secrets in the files that workspaces are given masked and refused,
// even in a process that never prepares a workspace.
func (e *Engine) LearnCopiedSecrets(ctx context.Context) {
	paths, _ := e.Pool.CopiedPaths(ctx, e.Settings.Copy) // The copying reports any error.
	for _, path := range paths {
		e.learnCopied(path)
	}
}

// settingsFiles are the names of files that hold NAME=value lines.
var settingsFiles = glob.Set{".env*", "*.env", ".dev.vars", ".npmrc", ".pypirc", "*.properties"}

// learnCopied has the secrets of such a file masked, before anything can print them.
func (e *Engine) learnCopied(path string) {
	if settingsFiles.Match(filepath.Base(path)) {
		text, _ := os.ReadFile(path) // The copying reports any error.
		e.Checker.RememberSecrets(strings.Split(string(text), "\n"))
	}
}

// learnBeforeCall looks at an agent's files if a tool's arguments could repeat a
// secret from them. If the look fails, the rules' own patterns still mask.
func (j *job) learnBeforeCall(ctx context.Context, c *checkout, arguments string) {
	if !secret.MayContain(arguments) {
		return
	}
	if after, err := c.Snapshot(ctx, c.tree.Before); err == nil {
		_, _ = j.learnSecrets(ctx, change.Change{Before: c.tree.Before, After: after})
	}
}

// scrub takes the learned secrets out of what an attempt left on disk. A
// conversation that held one is removed, since a provider refuses an edited one.
func (j *job) scrub() error {
	files := j.log.Files()
	var err error
	if j.scrubbed, err = j.Checker.Scrub(files.Transcript(j.ID)); err != nil {
		return err
	}
	conversations, err := os.ReadDir(files.Memory(j.Task))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range conversations {
		path := filepath.Join(files.Memory(j.Task), entry.Name())
		if !j.scrubAll(path) {
			continue
		}
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

// scrubAll scrubs a file, or the files in an agent program's folder. It reports whether any held a secret, or could not be scrubbed.
func (j *job) scrubAll(root string) (held bool) {
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var found bool
			found, err = j.Checker.Scrub(path)
			held = held || found
		}
		return err
	})
	return held || err != nil
}
