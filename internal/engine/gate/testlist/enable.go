package testlist

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

//go:embed helpers/bin/go helpers/rust/cargo helpers/testlist.cjs helpers/python/*.py helpers/python/*.dist-info
var helpers embed.FS

// Enable returns the NAME=value settings that make runners name each test that they
// run, given a gate's whole environment. The settings keep what that environment has.
//
// Enable writes helper files into dir, an absolute path that gates can read but not
// write. Many gates may share dir, and call Enable at the same time.
func Enable(dir string, env []string) ([]string, error) {
	if err := writeHelpers(dir); err != nil {
		return nil, fmt.Errorf("write the helpers that list tests into %q: %w", dir, err)
	}
	settings := []string{
		prepend(env, "NODE_OPTIONS", "--require "+quoteForNode(filepath.Join(dir, "testlist.cjs")), " "),
		// A gate that replaces PYTHONPATH loses the plugin. Then this option has pytest's summary name the tests.
		prepend(env, "PYTEST_ADDOPTS", "-rap", " "),
	}
	if strings.Contains(dir, ":") {
		return settings, nil // A search path cannot hold this directory.
	}
	settings = append(settings, prepend(env, "PYTHONPATH", filepath.Join(dir, "python"), ":"))
	var scripts []string // Each has a folder of its own, so that a program that is not installed does not seem to be.
	for _, script := range []string{"bin/go", "rust/cargo"} {
		if _, ok := proc.LookPath(filepath.Base(script), env); ok {
			scripts = append(scripts, filepath.Join(dir, filepath.Dir(script)))
		}
	}
	if len(scripts) > 0 {
		settings = append(settings, prepend(env, "PATH", strings.Join(scripts, ":"), ":"))
	}
	return settings, nil
}

// prepend returns a setting that puts value before what the variable has in env.
func prepend(env []string, name, value, delimiter string) string {
	if old, _ := proc.LookupEnv(name, env); old != "" {
		value += delimiter + old
	}
	return name + "=" + value
}

// quoteForNode quotes only where it must, since some programs split NODE_OPTIONS themselves and know no quotes.
func quoteForNode(path string) string {
	if !strings.ContainsAny(path, ` "\`) {
		return path
	}
	return `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(path) + `"`
}

func writeHelpers(dir string) error {
	return fs.WalkDir(helpers, "helpers", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(dir, strings.TrimPrefix(name, "helpers"))
		if entry.IsDir() {
			return os.MkdirAll(path, 0o755)
		}
		content, err := helpers.ReadFile(name)
		if err != nil {
			return err
		}
		return writeIfDifferent(path, content)
	})
}

// writeIfDifferent replaces an executable file in one step, so that a running gate never reads half of it.
func writeIfDifferent(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && string(old) == string(content) {
		return nil
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err := errors.Join(err, temp.Chmod(0o755), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
