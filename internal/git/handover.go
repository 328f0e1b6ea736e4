package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/proc"
)

// A worktree may be handed over to a person, who runs git in it with no sandbox. The methods in this file are
// for such a worktree. They trust its .git, so nothing that an agent wrote may have had access to that .git.

// RelocateFilters makes the user's filters run outside the worktree for the person's own git commands too. Call
// it after [Worktree.CreateDotGit].
func (w *Worktree) RelocateFilters() error {
	variables := "SYMPHONY_CHECKOUT=" + proc.Quote(w.repo.Root) + " SYMPHONY_LFS_HOME=" + proc.Quote(filepath.Join(w.gitDir, lfsHome)) +
		" SYMPHONY_UNREAD=" + proc.Quote(unreadInputMessage) + "\nexport GIT_DIR=" + proc.Quote(filepath.Join(w.dir, ".git")) + "\n"
	filters := config{}
	for key, script := range w.repo.config {
		if !filterCommand.MatchString(key) || script == "" {
			continue
		}
		prefix := variables
		if !strings.HasSuffix(key, ".process") { // Git expands % in the other commands.
			prefix = strings.ReplaceAll(prefix, "%", "%%")
		}
		filters[key] = prefix + relocate(key, script)
	}
	return writeFiles(filepath.Join(w.dir, ".git"), map[string]string{"config": w.readDotGit("config") + filters.String()})
}

var escapePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// Exclude hides untracked paths from the person's git commands.
func (w *Worktree) Exclude(paths []string) error {
	text := w.readDotGit("info/exclude")
	for _, name := range paths {
		if line := "\n/" + escapePattern.Replace(name) + "\n"; !strings.Contains(text, line) {
			text = strings.TrimSuffix(text, "\n") + line
		}
	}
	return writeFiles(filepath.Join(w.dir, ".git"), map[string]string{"info/exclude": text})
}

// ReplaceFiles changes the folder from the files of c.Before to those of c.After, and touches no other path. The
// next draft starts from c.After. Each file is replaced atomically, so a kill leaves no file half written.
//
// If something that c.Before lacks is in the way, ReplaceFiles calls setAside, which must move it.
func (w *Worktree) ReplaceFiles(ctx context.Context, c change.Change, setAside func(path string) error) error {
	changes, err := w.repo.changes(ctx, c)
	if err != nil {
		return err
	}
	staging := filepath.Join(w.gitDir, "staging")
	defer os.RemoveAll(staging)
	if err := errors.Join(os.RemoveAll(staging), os.RemoveAll(filepath.Join(w.gitDir, "index.lock")), w.repo.fetchFiles(ctx, c.After)); err != nil {
		return err
	}
	var written []string
	for _, raw := range changes {
		if raw.newMode != absentMode && raw.newMode != submoduleMode {
			written = append(written, raw.path)
		}
	}
	if err := w.stage(ctx, c.After, written, staging); err != nil {
		return err
	}
	for _, raw := range changes { // Remove files first, since a folder may take a file's place.
		if raw.oldMode != absentMode && raw.oldMode != submoduleMode && (raw.newMode == absentMode || raw.newMode == submoduleMode) {
			if err := w.removeFile(raw.path); err != nil {
				return err
			}
		}
	}
	for _, raw := range changes {
		if raw.newMode != absentMode && raw.newMode != submoduleMode {
			if err := w.moveIn(staging, raw, setAside); err != nil {
				return err
			}
		}
	}
	if err := w.git.run(ctx, "read-tree", "--reset", "--no-recurse-submodules", "--end-of-options", string(c.After)); err != nil {
		return err
	}
	return w.Refresh(ctx)
}

// stage writes some files of a commit under the folder staging, as a checkout would.
func (w *Worktree) stage(ctx context.Context, c change.Commit, paths []string, staging string) error {
	if err := os.Mkdir(staging, 0o700); err != nil || len(paths) == 0 {
		return err
	}
	git := w.git.env("GIT_INDEX_FILE=" + filepath.Join(staging, "index"))
	if err := git.run(ctx, "read-tree", "--end-of-options", string(c)); err != nil {
		return err
	}
	return git.input(joinNUL(paths)).run(ctx, "checkout-index", "--prefix="+filepath.Join(staging, "files")+"/", "-z", "--stdin")
}

// removeFile removes a file, and the folders that become empty.
func (w *Worktree) removeFile(name string) error {
	if err := os.Remove(filepath.Join(w.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for name = filepath.Dir(name); name != "." && os.Remove(filepath.Join(w.dir, name)) == nil; {
		name = filepath.Dir(name)
	}
	return nil
}

// moveIn moves a staged file to its place. It follows no link, because a link may lead into .git.
func (w *Worktree) moveIn(staging string, raw rawChange, setAside func(string) error) error {
	staged, target := filepath.Join(staging, "files", raw.path), filepath.Join(w.dir, raw.path)
	parts := strings.Split(raw.path, "/")
	for i := range parts {
		name := filepath.Join(parts[:i+1]...)
		info, err := os.Lstat(filepath.Join(w.dir, name))
		if err != nil {
			break
		}
		inTheWay := !info.IsDir()
		if name == raw.path {
			was, _ := ContentSum(target) // A path that cannot be read is set aside.
			is, _ := ContentSum(staged)
			inTheWay = info.IsDir() || raw.oldMode == absentMode && was != is
		}
		if inTheWay {
			if err := setAside(name); err != nil {
				return err
			}
		}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	return os.Rename(staged, target)
}

// MoveHead points the HEAD and the index of the person's .git at a commit, and leaves the files as they are.
// It returns the commit that HEAD was at.
func (w *Worktree) MoveHead(ctx context.Context, to change.Commit) (change.Commit, error) {
	dotGit := filepath.Join(w.dir, ".git")
	index := filepath.Join(dotGit, "index.symphony")
	if err := errors.Join(os.RemoveAll(index+".lock"), w.copyIndex(index)); err != nil {
		return "", err
	}
	if err := w.fromCheckout().env("GIT_INDEX_FILE="+index).run(ctx, "read-tree", "--reset", "-i", "--no-recurse-submodules", "--end-of-options", string(to)); err != nil {
		return "", err
	}
	git := w.git.env("GIT_DIR="+dotGit, "GIT_OBJECT_DIRECTORY="+filepath.Join(dotGit, "objects"))
	was, _ := git.line(ctx, "rev-parse", "--quiet", "--verify", "HEAD") // A new branch has no commit.
	if err := git.run(ctx, "update-ref", "-m", "symphony take", "HEAD", string(to)); err != nil {
		return "", err
	}
	return change.Commit(was), os.Rename(index, filepath.Join(dotGit, "index"))
}

// UntrackedFiles returns the files that the last Reset or ReplaceFiles did not write, and that git does not ignore.
func (w *Worktree) UntrackedFiles(ctx context.Context) ([]string, error) {
	paths, err := w.git.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "/") }), err
}
