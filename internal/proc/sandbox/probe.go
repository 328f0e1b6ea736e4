package sandbox

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/probe"
	"github.com/symphony/symphony/internal/proc/sandbox/registry"
	"github.com/symphony/symphony/internal/proc/scratch"
)

// probe runs a command in a tier with the default settings, and checks that it is confined.
func (s *Sandbox) probe(t tier) error {
	outside, err := scratch.New()
	if err != nil {
		return err
	}
	defer outside.Remove()
	self, err := os.Executable()
	if err := cmp.Or(err, os.WriteFile(outside.Path+probe.Secret, []byte("secret"), 0o600)); err != nil {
		return err
	}
	var port int
	// A machine whose loopback is down has no server that could be reached.
	if tcp, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
		defer tcp.Close()
		if t.traits().confinesNetwork {
			port = tcp.Addr().(*net.TCPAddr).Port
		}
	}
	socket, err := net.Listen("unix", outside.Path+probe.Socket)
	if err != nil {
		return err
	}
	defer socket.Close()

	environ := proc.Named(s.environ, "HOME", "PATH", "LD_LIBRARY_PATH")
	plain := &Sandbox{
		folders: s.folders, environ: environ, registries: &registry.Settings{},
		installed: s.installedFiles(), foundAt: time.Now(), tier: func() (tier, error) { return t, nil },
	}
	var output strings.Builder
	exit, err := proc.Run(context.Background(), proc.Command{
		Place: proc.Place{Dir: "/", Env: environ, Sandbox: plain},
		Args:  probe.Args(self, outside.Path, port), Stdout: &output, Stderr: &output, Timeout: time.Minute,
	})
	switch {
	case err != nil:
		return cmp.Or(errors.Unwrap(err), err)
	case !exit.OK():
		return errors.New(cmp.Or(strings.TrimSpace(output.String()), exit.String()))
	case exists(outside.Path + probe.Written):
		return errors.New("a command could write a file outside it")
	}
	return nil
}
