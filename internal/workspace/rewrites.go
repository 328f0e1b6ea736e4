package workspace

import (
	"errors"
	"os"
	"path"

	"github.com/symphony/symphony/internal/glob"
)

// Preserve saves the tracked files that match, and returns a function that restores them.
func (w *Workspace) Preserve(files glob.Set) (putBack func() error, err error) {
	type saved struct {
		content []byte
		mode    os.FileMode
	}
	all := map[string]saved{}
	for name := range w.layout.entries() {
		if !files.Match(name) {
			continue
		}
		if info, err := os.Lstat(w.abs(name)); err == nil && info.Mode().IsRegular() && isFolder(w.abs(path.Dir(name))) {
			content, err := os.ReadFile(w.abs(name))
			if err != nil {
				return nil, err
			}
			all[name] = saved{content, info.Mode().Perm()}
		}
	}
	return func() error {
		// os.Root stops a symbolic link that a command has made from leading out of the workspace.
		root, err := os.OpenRoot(w.Dir)
		if err != nil {
			return err
		}
		defer root.Close()
		for name, file := range all {
			if now, readErr := root.ReadFile(name); readErr != nil || string(now) != string(file.content) {
				err = errors.Join(err, root.RemoveAll(name), root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(name, file.content, file.mode))
			}
		}
		return err
	}, nil
}
