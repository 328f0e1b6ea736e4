package sandbox

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// wrapper hands each command to a script of the user's, which runs it in a container.
type wrapper struct {
	script  string
	sandbox *Sandbox
}

func (wrapper) traits() traits {
	return traits{name: "your `wrap` script", leavesOpen: []string{"whatever your container does"}}
}

func (wrapper) prepareNetwork(p *policy) error {
	if len(p.Reach.View.Overlays) > 0 {
		return errors.New("`sandbox.wrap` decides the mounts")
	}
	return nil
}

func (w wrapper) enclose(p *policy) (proc.Enclosure, error) {
	self, err := os.Executable()
	if err != nil {
		return proc.Enclosure{}, err
	}
	c, s := p.Command, w.sandbox
	granted := Granted(s.settings.Sandbox, s.folders.Checkout, s.environ)
	read := slices.Concat(c.Reach.Read, c.Reach.Sockets, granted.Read, granted.Sockets, []string{self})
	var names []string
	for _, setting := range c.Env {
		name, _, _ := strings.Cut(setting, "=")
		names = append(names, name)
	}
	c.Place = c.With(
		"WRAP_READ="+lines(read),
		"WRAP_WRITE="+lines(slices.Concat(c.Reach.Write, granted.Write)),
		"WRAP_ENV="+strings.Join(names, "\n"),
	)
	c.Args = slices.Concat(proc.Shell(w.script), []string{"sandbox"}, c.Args)
	return proc.Enclosure{Command: c}, nil
}

// lines lists the paths that exist, each folder before what it holds, as mounts must come.
func lines(paths []string) string {
	paths = slices.DeleteFunc(slices.Sorted(slices.Values(paths)), func(path string) bool { return len(existing([]string{path})) == 0 })
	return strings.Join(slices.Compact(paths), "\n")
}
