// Package oracletest judges landed commits as a user would: it runs the gates in a fresh
// clone of each. It imports nothing of Symphony, so that it cannot share one of its mistakes.
package oracletest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Oracle says where a repository is, and how a commit of it is judged.
type Oracle struct {
	// Repo is the absolute path of the user's checkout.
	Repo string
	// Path is the PATH of the commands. No other variable of the user reaches them.
	Path string
	// Commands are the set-up and then the full gates. Each is run by `sh -e` at the root of the clone.
	Commands []string
}

// Check judges each commit in a range, such as "main..symphony/r". The error names every
// red commit. An empty range is an error too, since a check of nothing cannot fail.
func (o Oracle) Check(ctx context.Context, revisions string) error {
	if len(o.Commands) == 0 {
		return errors.New("the oracle was given no gate")
	}
	list := o.command(ctx, o.Repo, os.DevNull, "git", "rev-list", "--reverse", "--first-parent", revisions)
	commits, err := list.Output()
	if err != nil {
		return fmt.Errorf("list the commits of %s: %w", revisions, err)
	}
	if len(commits) == 0 {
		return fmt.Errorf("%s has no commit to judge", revisions)
	}
	var red []error
	for commit := range strings.FieldsSeq(string(commits)) {
		if err := o.checkCommit(ctx, commit); err != nil {
			red = append(red, fmt.Errorf("commit %s is red in a fresh clone: %w", commit, err))
		}
	}
	return errors.Join(red...)
}

func (o Oracle) checkCommit(ctx context.Context, commit string) error {
	home, err := os.MkdirTemp("", "oracle")
	if err != nil {
		return err
	}
	defer func() {
		_ = exec.Command("chmod", "-R", "u+w", home).Run() // Go makes its module cache read-only.
		_ = os.RemoveAll(home)
	}()
	clone := filepath.Join(home, filepath.Base(o.Repo))
	const prepare = `mkdir "$TMPDIR"; git clone -q --no-local --no-checkout "$0" "$1"; git -C "$1" checkout -q --detach "$2"`
	if err := run("git clone", o.command(ctx, home, home, "sh", "-ec", prepare, o.Repo, clone, commit)); err != nil {
		return err
	}
	if goTests, _ := o.command(ctx, clone, home, "git", "ls-files", "*_test.go").Output(); len(goTests) > 0 {
		if err := copyStandardLibrary(goCache(home)); err != nil {
			return err
		}
	}
	for _, command := range o.Commands {
		if err := run(command, o.command(ctx, clone, home, "sh", "-ec", command)); err != nil {
			return err
		}
	}
	return nil
}

func (o Oracle) command(ctx context.Context, dir, home string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "env", args...) // env searches o.Path for the program.
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = []string{
		"HOME=" + home, "TMPDIR=" + filepath.Join(home, ".tmp"), "GOCACHE=" + goCache(home), "PATH=" + o.Path, "GIT_CONFIG_NOSYSTEM=1",
		// No tool asks the network for news or updates.
		"npm_config_update_notifier=false", "npm_config_audit=false", "TURBO_TELEMETRY_DISABLED=1", "TURBO_NO_UPDATE_NOTIFIER=1", "MISE_OFFLINE=1",
	}
	return cmd
}

func run(what string, cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", what, err, output)
	}
	return nil
}

func goCache(home string) string { return filepath.Join(home, ".cache", "go-build") }

// copyStandardLibrary fills a Go build cache with the compiled standard library and nothing
// else. Compiling that library for each commit would take most of the tests' time.
func copyStandardLibrary(cache string) error {
	source, err := standardLibrary()
	if err != nil {
		return err
	}
	return os.CopyFS(cache, os.DirFS(source))
}

// standardLibrary returns a build cache in which only a test of the standard library is ever built.
var standardLibrary = sync.OnceValues(func() (string, error) {
	caches, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache := filepath.Join(caches, "symphony-ci", "go-standard-library")
	cmd := exec.Command("go", "test", "-run=^$", "-count=1", "errors")
	cmd.Env = append(os.Environ(), "GOCACHE="+cache, "GOFLAGS=")
	return cache, run("compile Go's standard library", cmd)
})
