package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/proc"
)

// adapter is an npm package that speaks ACP for a program that does not.
type adapter struct{ command, npmPackage, version string }

// find prefers the user's own copy to the pinned one.
func (a adapter) find(environ []string, home string) (string, error) {
	if path, ok := proc.LookPath(a.command, environ); ok {
		return path, nil
	}
	missing := &MissingAdapter{
		Package: a.npmPackage, Version: a.version,
		command: a.command, dir: filepath.Join(home, "adapters", a.command+"-"+a.version),
	}
	if path, ok := missing.programIn(missing.dir); ok {
		return path, nil
	}
	missing.Command = strings.Join(missing.npmInstall(quote(missing.dir)), " ")
	return "", missing
}

// MissingAdapter is the error for a program that is installed without its ACP adapter.
type MissingAdapter struct {
	Package, Version string
	// Command is a line of shell that does what [Install] does.
	Command string

	command, dir string
}

func (m *MissingAdapter) Error() string {
	return fmt.Sprintf("the ACP adapter %s is not installed: run `%s`", m.Package, m.Command)
}

// npmInstall leaves out the optional packages, which are a second copy of the agent.
func (m *MissingAdapter) npmInstall(dir string) []string {
	return []string{"npm", "install", "--prefix", dir, "--ignore-scripts", "--omit=optional", "--no-audit", "--no-fund", m.Package + "@" + m.Version}
}

func (m *MissingAdapter) programIn(dir string) (string, bool) {
	return proc.LookPath(filepath.Join(dir, "node_modules", ".bin", m.command), nil)
}

// Install puts the pinned adapter under Symphony's home, whole or not at all,
// after which [New] finds it. npm's output goes to progress.
func Install(ctx context.Context, missing *MissingAdapter, environ []string, progress io.Writer) error {
	if err := missing.install(ctx, environ, progress); err != nil {
		return fmt.Errorf("install %s@%s: %w", missing.Package, missing.Version, err)
	}
	return nil
}

func (m *MissingAdapter) install(ctx context.Context, environ []string, progress io.Writer) error {
	unlock, err := lock(ctx, m.dir+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if _, ok := m.programIn(m.dir); ok {
		return nil // another Symphony was first
	}
	// A name of its own, since the npm of a killed Symphony may still be writing.
	partial, err := os.MkdirTemp(filepath.Dir(m.dir), "partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)

	var said strings.Builder
	output := io.Writer(&said)
	if progress != nil {
		output = io.MultiWriter(&said, progress)
	}
	exit, err := proc.Run(ctx, proc.Command{
		// No script runs, so the registry's credentials reach only npm.
		Place: proc.Place{Dir: partial, Env: proc.Allowed(environ, "NPM_TOKEN", "NODE_AUTH_TOKEN", "npm_config_*", "NPM_CONFIG_*")},
		Args:  m.npmInstall(partial), Stdout: output, Stderr: output, Timeout: 15 * time.Minute,
	})
	_, installed := m.programIn(partial)
	switch {
	case errors.Is(err, proc.ErrNotFound):
		return errors.New("npm is not on PATH: install Node.js 22 or later")
	case err != nil:
		return err
	case !exit.OK() || !installed:
		return fmt.Errorf("npm left no %s (%s): %s", m.command, exit, strings.TrimSpace(agent.Tail(said.String(), agent.MaxDetail)))
	}
	if err := os.RemoveAll(m.dir); err != nil {
		return err
	}
	return os.Rename(partial, m.dir)
}

// lock waits for a lock that all Symphonies of this user share. Unlocking may be repeated.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(path)
	if _, err := file.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %q: %w", path, err)
	}
	return func() { _ = file.Unlock() }, nil
}
