// Package srt runs a command under Anthropic's sandbox-runtime, which uses
// Seatbelt on macOS and bubblewrap on Linux.
//
// The runtime itself runs unconfined, and goes by its own folder and variables. So it
// gets neither from the command. It starts this program inside the sandbox, which asks
// Symphony for the real command over a socket, and then becomes that command.
package srt

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/pinned"
	"github.com/symphony/symphony/internal/proc/scratch"
)

// Package is the version of the runtime that the tests use.
var Package = pinned.Package{Name: "@anthropic-ai/sandbox-runtime", Version: "0.0.83", Program: "srt", Role: "the sandbox"}

//go:embed launch.mjs
var launcher []byte

// Runtime is an installed sandbox-runtime.
type Runtime struct {
	node, library, self string
	// path is the PATH on which it finds its own helpers.
	path string
}

// Find returns the runtime under Symphony's home. If there is none, the error is a *[pinned.Missing].
func Find(home string, environ []string) (*Runtime, error) {
	if _, err := Package.Find(home); err != nil {
		return nil, err
	}
	node, ok := proc.LookPath("node", environ)
	if !ok {
		return nil, errors.New("it needs Node.js 22 or later on the PATH")
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	// Its shell also runs inside the sandbox, where the system's own copy can be read.
	path, _ := proc.LookupEnv("PATH", environ)
	dirs := slices.DeleteFunc(filepath.SplitList("/usr/bin:/bin:"+path), func(dir string) bool { return !filepath.IsAbs(dir) })
	library := filepath.Join(Package.Dir(home), "node_modules", Package.Name, "dist", "index.js")
	return &Runtime{node: node, library: library, self: self, path: strings.Join(dirs, ":")}, err
}

// Policy is all that a command may use. Its paths are absolute, and are never patterns.
type Policy struct {
	// Read and Write are allowed with all that lies beneath them, apart from what is in Hide.
	// On macOS, a hidden path within an allowed one hides all beneath it, even what is allowed again.
	Read, Write, Hide []string
	Sockets           []string
	// OpenNetwork leaves the network as it is. Otherwise only the loopback can be reached.
	OpenNetwork bool
	// Serve is for Linux, where the command has a loopback of its own. Each function
	// is given a listener at its address there, before the command starts.
	Serve map[netip.AddrPort]func(net.Listener)
}

// Enclose returns what to run in place of c. Call release when that has ended.
func (r *Runtime) Enclose(c proc.Command, p Policy) (_ proc.Command, release func(), err error) {
	name := c.Args[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = filepath.Join(c.Dir, name)
	}
	program, ok := proc.LookPath(name, c.Env)
	if !ok {
		return c, nil, proc.ErrNotFound
	}
	folder, err := scratch.New()
	if err != nil {
		return c, nil, err
	}
	dir, _ := filepath.EvalSymlinks(folder.Path) // If it is gone, the next step fails.
	socket, script := filepath.Join(dir, "entry"), filepath.Join(dir, "launch.mjs")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socket})
	if err != nil {
		folder.Remove()
		return c, nil, err
	}
	var serving sync.WaitGroup
	req, serve := request{Program: program, Dir: c.Dir, Args: c.Args, Env: c.Env}, p.Serve
	serving.Go(func() { serveEntry(listener, req, serve) })
	release = func() {
		listener.Close()
		serving.Wait()
		folder.Remove()
	}

	p.Read, p.Sockets = slices.Concat(p.Read, []string{r.self, dir}), slices.Concat(p.Sockets, []string{socket})
	launch, err := json.Marshal(map[string]any{
		"library": r.library, "settings": p.settings(), "command": proc.Quote(r.self) + " " + entryFlag + " " + proc.Quote(socket),
	})
	if err := cmp.Or(err, os.WriteFile(script, launcher, 0o600), os.WriteFile(filepath.Join(dir, "launch.json"), launch, 0o600)); err != nil {
		release()
		return c, nil, err
	}
	c.Dir, c.Args, c.Env = dir, []string{r.node, script}, []string{"PATH=" + r.path, "HOME=" + dir, "TMPDIR=" + dir}
	return c, release, nil
}
