// Package pinned installs the npm packages that Symphony itself needs into its home folder, each at the
// version that Symphony was tested with.
package pinned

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

	"github.com/symphony/symphony/internal/proc"
)

// maxOutput is how much of npm's output an error shows, in bytes.
const maxOutput = 4 << 10

// Package is one version of an npm package.
type Package struct {
	Name, Version string
	// Program is a command that the package provides.
	Program string
	// Role says what Symphony uses the package for, such as "the ACP adapter".
	Role string
}

// Dir returns the folder in which the package and its dependencies are installed.
func (p Package) Dir(home string) string {
	return filepath.Join(home, "adapters", p.Program+"-"+p.Version)
}

// Find returns the path of the package's program. If the package is not installed, the error is a
// *[Missing].
func (p Package) Find(home string) (string, error) {
	if path, ok := p.programIn(p.Dir(home)); ok {
		return path, nil
	}
	return "", &Missing{p, p.Dir(home)}
}

func (p Package) programIn(dir string) (string, bool) {
	return proc.LookPath(filepath.Join(dir, "node_modules", ".bin", p.Program), nil)
}

// npmInstall returns the command that installs the package. It leaves out optional dependencies, which in an
// ACP adapter are a second copy of the agent.
func (p Package) npmInstall(dir string) []string {
	return []string{"npm", "install", "--prefix", dir, "--ignore-scripts", "--omit=optional", "--no-audit", "--no-fund", p.Name + "@" + p.Version}
}

// Missing is the error for a package that is not installed.
type Missing struct {
	Package
	dir string
}

func (m *Missing) Error() string {
	return fmt.Sprintf("%s %s is not installed: run `%s`", m.Role, m.Name, m.Command())
}

// Command is a line of shell that does what Install does.
func (m *Missing) Command() string {
	return strings.Join(m.npmInstall("'"+strings.ReplaceAll(m.dir, "'", `'\''`)+"'"), " ")
}

// Install installs the package, whole or not at all. npm's output goes to progress, which may be nil.
func (m *Missing) Install(ctx context.Context, environ []string, progress io.Writer) error {
	if err := m.install(ctx, environ, progress); err != nil {
		return fmt.Errorf("install %s@%s: %w", m.Name, m.Version, err)
	}
	return nil
}

func (m *Missing) install(ctx context.Context, environ []string, progress io.Writer) error {
	if err := os.MkdirAll(filepath.Dir(m.dir), 0o700); err != nil {
		return err
	}
	lock := flock.New(m.dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if _, ok := m.programIn(m.dir); ok {
		return nil // Another Symphony was first.
	}
	// The folder gets a new name, because an npm that a killed Symphony started may still be writing.
	partial, err := os.MkdirTemp(filepath.Dir(m.dir), "partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)

	var printed strings.Builder
	output := io.Writer(&printed)
	if progress != nil {
		output = io.MultiWriter(&printed, progress)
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
		end := strings.ToValidUTF8(printed.String()[max(printed.Len()-maxOutput, 0):], "")
		return fmt.Errorf("npm left no %s (%s): %s", m.Program, exit, strings.TrimSpace(end))
	}
	if err := os.RemoveAll(m.dir); err != nil {
		return err
	}
	return os.Rename(partial, m.dir)
}
