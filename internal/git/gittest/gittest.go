// Package gittest makes real repositories for tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// Folder is a directory in which a test runs git, isolated from the developer's own git settings.
type Folder struct {
	Dir string
	Env []string
	t   testing.TB
}

// New returns a repository with no commits, on the branch main, at a path that
// needs quoting. Its user has a home folder and a name.
func New(t testing.TB, initOptions ...string) Folder {
	t.Helper()
	f := Empty(t)
	f.Sh("git init -q -b main " + strings.Join(initOptions, " "))
	return f
}

// Empty is [New] without the repository.
func Empty(t testing.TB) Folder {
	t.Helper()
	tooltest.Need(t, "git")
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	f := Folder{Dir: home, t: t, Env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + home,
	}}
	f.Write(".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n[protocol \"file\"]\nallow = always\n[core]\nquotePath = false\n")
	f = f.In("my répo 项目")
	if err := os.Mkdir(f.Dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return f
}

// In returns another folder with the same environment. dir is absolute, or relative to f.
func (f Folder) In(dir string) Folder {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(f.Dir, dir)
	}
	f.Dir = dir
	return f
}

// Sh runs a script, every command of which must succeed, and returns its output
// without the final newline.
func (f Folder) Sh(script string) string {
	f.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = f.Dir, f.Env, &stderr
	out, err := cmd.Output()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Want fails the test unless a script prints exactly these lines.
func (f Folder) Want(script string, lines ...string) {
	f.t.Helper()
	if got, want := f.Sh(script), strings.Join(lines, "\n"); got != want {
		f.t.Errorf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}

// Write makes a file and the folders above it.
func (f Folder) Write(name, content string) {
	f.t.Helper()
	name = filepath.Join(f.Dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		f.t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
		f.t.Fatal(err)
	}
}

// Commit runs a script, and then commits all files.
func (f Folder) Commit(script string) change.Commit {
	f.t.Helper()
	return change.Commit(f.Sh("{ :\n" + script + "\n} >&2\ngit add -A\ngit commit -q --allow-empty -m change\ngit rev-parse HEAD"))
}

// Open opens the repository as Symphony does.
func (f Folder) Open() *git.Repo {
	f.t.Helper()
	repo, err := git.Open(f.t.Context(), f.Dir, f.Env)
	if err != nil {
		f.t.Fatal(err)
	}
	return repo
}

// UserState describes all that Symphony promises not to change: the user's files, index, HEAD, stash,
// config, hooks and branches.
func (f Folder) UserState() string {
	f.t.Helper()
	return f.Sh(`find . -name .git -prune -o -type f -exec cksum {} + | sort
		git for-each-ref refs/heads refs/tags refs/stash
		find "$(git rev-parse --git-common-dir)" -name objects -prune -o -type f \
			\( -name index -o -name HEAD -o -name 'config*' -o -path '*/hooks/*' \) -exec cksum {} + | sort`)
}
