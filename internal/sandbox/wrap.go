package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// wrapper hands each command to a script of the user's, which runs it in a container.
type wrapper struct {
	rules
	script  string
	grounds Grounds
}

func (w wrapper) Enclose(c proc.Command) (proc.Command, *proc.Confinement, error) {
	if c.Reach.View != nil {
		return c, nil, errors.New("`sandbox.wrap` decides the mounts")
	}
	self, err := os.Executable()
	if err != nil {
		return c, nil, err
	}
	// A workspace borrows the repository's objects, and agents call Symphony through its link.
	read := slices.Concat(c.Reach.Read, w.granted.Read, []string{filepath.Join(w.grounds.GitDir, "objects"), filepath.Join(w.grounds.Home, "bin"), self})
	var names []string
	for _, setting := range c.Env {
		name, _, _ := strings.Cut(setting, "=")
		names = append(names, name)
	}
	c.Place = c.With(
		"WRAP_READ="+lines(read),
		"WRAP_WRITE="+lines(slices.Concat(c.Reach.Write, w.granted.Write)),
		"WRAP_ENV="+strings.Join(names, "\n"),
	)
	c.Args = slices.Concat(proc.Shell(w.script), []string{"sandbox"}, c.Args)
	return c, nil, nil
}

// lines lists the paths that exist, each folder before what it holds, as mounts must come.
func lines(paths []string) string {
	paths = slices.DeleteFunc(slices.Sorted(slices.Values(paths)), func(path string) bool { return len(existing([]string{path})) == 0 })
	return strings.Join(slices.Compact(paths), "\n")
}
