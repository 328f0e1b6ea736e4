// Package demo makes the sample repository of `symphony demo`. The repository is
// an ordinary one: its settings name a shell script as the agent, and nothing
// else in Symphony knows of it.
package demo

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/symphony/symphony/internal/proc"
)

// Goal is the one goal that the scripted agent knows.
const Goal = "Implement user login"

// Amendment is the one change to the goal that the scripted agent knows.
const Amendment = "Also keep users signed in for 30 days"

// oldestGo is what the sample's go.mod asks for.
const oldestGo = "go1.24"

// The sample's files are kept in archives, because go:embed leaves out a folder that has a go.mod.
var (
	//go:embed project.txtar
	project []byte
	//go:embed agent.txtar
	agent []byte
)

// Environ returns environ with the go command kept off the network, and away
// from flags and workspaces that are meant for the user's own projects.
func Environ(environ []string) []string {
	return proc.Place{Env: environ}.With("GOWORK=off", "GOFLAGS=-buildvcs=false", "GOTOOLCHAIN=local", "GOPROXY=off").Env
}

// Create makes the repository in dir, which must be missing or empty, and returns
// its absolute path. An empty name stands for a new temporary folder.
func Create(ctx context.Context, dir string, environ []string) (string, error) {
	if err := requireTools(ctx, environ); err != nil {
		return "", err
	}
	dir, err := freshFolder(dir)
	if err != nil {
		return "", err
	}
	if err := cmp.Or(extract(project, dir), extract(agent, filepath.Join(dir, ".demo"))); err != nil {
		return "", fmt.Errorf("write the sample to %q: %w", dir, err)
	}
	return dir, commit(ctx, dir, environ)
}

func requireTools(ctx context.Context, environ []string) error {
	if _, ok := proc.LookPath("git", environ); !ok {
		return errors.New("the demo needs git, which is not on the PATH: install it")
	}
	const advice = "the demo's gates compile and test Go: install " + oldestGo + " or newer from https://go.dev/dl"
	found, err := output(ctx, proc.Place{Dir: "/", Env: proc.Allowed(environ)}, "go", "env", "GOVERSION")
	switch {
	case errors.Is(err, proc.ErrNotFound):
		return errors.New("go is not on the PATH, and " + advice)
	case version.IsValid(found) && version.Compare(found, oldestGo) < 0:
		return fmt.Errorf("%s is too old, and %s", found, advice)
	}
	return err
}

func freshFolder(dir string) (_ string, err error) {
	if dir == "" {
		dir, err = os.MkdirTemp("", "symphony-demo-")
	} else {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return "", fmt.Errorf("make the demo's folder: %w; name another", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	if len(entries) > 0 {
		return "", fmt.Errorf("the folder %q is not empty: name a new one, or none for a temporary one", dir)
	}
	return filepath.Abs(dir)
}

func extract(archive []byte, dir string) error {
	files, err := txtar.FS(txtar.Parse(archive))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

// commit makes dir a repository that behaves alike for every user. The repository's git settings override
// any of the user's that would sign, ignore or convert its files.
func commit(ctx context.Context, dir string, environ []string) error {
	place := proc.Place{Dir: dir, Env: proc.Allowed(environ)}.With("GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	for _, args := range [][]string{
		{"git", "init", "--initial-branch=main"},
		{"git", "config", "commit.gpgsign", "false"},
		{"git", "config", "core.autocrlf", "false"},
		{"git", "config", "core.excludesFile", os.DevNull},
		{"git", "config", "core.attributesFile", os.DevNull},
		{"git", "add", "--all"},
		{"git", "-c", "user.name=Symphony", "-c", "user.email=symphony@localhost", "commit", "--message=feat: show a board of notes"},
	} {
		if _, err := output(ctx, place, args...); err != nil {
			return fmt.Errorf("make a repository in %q: %w", dir, err)
		}
	}
	return nil
}

func output(ctx context.Context, place proc.Place, args ...string) (string, error) {
	var out, stderr strings.Builder
	exit, err := proc.Direct(ctx, proc.Command{Place: place, Args: args, Stdout: &out, Stderr: &stderr})
	if err == nil && !exit.OK() {
		err = fmt.Errorf("`%s`: %s", strings.Join(args, " "), cmp.Or(strings.TrimSpace(stderr.String()), exit.String()))
	}
	return strings.TrimSpace(out.String()), err
}
