// Package tooltest decides whether this machine has what a test needs. A test that
// lacks something is skipped with the reason. If $CI is set, the test fails instead.
package tooltest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Need ends the test unless each of these programs or features is usable. A program is
// usable if it is on the PATH, works under a new HOME, and has a version that the tests know.
func Need(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		result, _ := results.LoadOrStore(name, sync.OnceValue(func() error { return check(name) }))
		if err := result.(func() error)(); err != nil {
			Unavailable(t, fmt.Sprintf("this test needs %s (see .ci/install-tools): %v", name, err))
		}
	}
}

// results holds a function for each name, which probes that name only once.
var results sync.Map

// Unavailable skips the test with this reason, or fails it if $CI is set.
func Unavailable(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

func check(name string) error {
	if name == "landlock" {
		return checkLandlock()
	}
	r, known := requirements[name]
	if !known {
		_, err := exec.LookPath(name)
		return err
	}
	for _, other := range r.needs {
		if err := check(other); err != nil {
			return fmt.Errorf("%s: %w", other, err)
		}
	}
	output, err := probe(name, r.probe)
	if err != nil {
		return err
	}
	return r.checkVersion(output)
}

// noDownloads keeps a version manager's shim from installing its program in the new HOME.
var noDownloads = strings.Fields("COREPACK_ENABLE_NETWORK=0 RUSTUP_AUTO_INSTALL=0 MISE_OFFLINE=1 GOTOOLCHAIN=local TURBO_TELEMETRY_DISABLED=1")

// probe runs a shell command as the tests run programs: with a new HOME, without the
// user's variables, and with the named program behind a link in another folder.
func probe(name, command string) (string, error) {
	home, err := os.MkdirTemp("", "tooltest")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home)
	if path, err := exec.LookPath(name); err == nil {
		if err := os.Symlink(path, filepath.Join(home, name)); err != nil {
			return "", err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-ec", command)
	cmd.Dir, cmd.WaitDelay = home, time.Second
	cmd.Env = append([]string{"HOME=" + home, "PATH=" + home + ":" + os.Getenv("PATH")}, noDownloads...)
	output, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		err = fmt.Errorf("`%s` fails under a new HOME: %w: %.300s", command, err, strings.TrimSpace(string(exit.Stderr)))
	}
	return string(output), err
}
