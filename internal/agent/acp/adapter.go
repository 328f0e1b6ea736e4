package acp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/pinned"
)

// adapter is an npm package that speaks ACP for a program that does not.
type adapter struct{ command, npmPackage, version string }

// find returns the path of the adapter. It prefers a copy on the user's PATH to the pinned version.
func (a adapter) find(environ []string, home string) (string, error) {
	if path, ok := proc.LookPath(a.command, environ); ok {
		return path, nil
	}
	return pinned.Package{Name: a.npmPackage, Version: a.version, Program: a.command, Role: "the ACP adapter"}.Find(home)
}

// lockFile waits for a file lock, which all Symphony processes of this user share. unlock may be called more
// than once.
func lockFile(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(path)
	if _, err := file.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %q: %w", path, err)
	}
	return func() { _ = file.Unlock() }, nil
}
