package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/sandbox/registry"
	"github.com/symphony/symphony/internal/scratch"
)

// probeFlag starts this program to try its sandbox from the inside. The arguments
// are a folder outside, and the address of a server outside if that should be refused too.
const probeFlag = "--internal-probe"

func init() {
	if len(os.Args) != 4 || os.Args[1] != probeFlag {
		return
	}
	if err := tryToEscape(os.Args[2], os.Args[3]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(0)
}

func tryToEscape(outside, server string) error {
	if err := os.WriteFile(filepath.Join(os.TempDir(), "probe"), nil, 0o600); err != nil {
		return fmt.Errorf("a command cannot work in it: %w", err)
	}
	if text, _ := os.ReadFile(filepath.Join(outside, "secret")); len(text) > 0 {
		return errors.New("a command could read a file outside it")
	}
	_ = os.WriteFile(filepath.Join(outside, "written"), nil, 0o600) // Only the outside can tell whether that was real.
	if server == "" {
		return nil
	}
	for network, address := range map[string]string{"tcp": server, "unix": filepath.Join(outside, "socket")} {
		if _, err := net.DialTimeout(network, address, 5*time.Second); err == nil {
			return fmt.Errorf("a command could connect to a %s socket outside it", network)
		}
	}
	return nil
}

// probe runs a command in a tier with the default settings, and checks that it is confined.
func (s *Sandbox) probe(t tier) error {
	outside, err := scratch.New()
	if err != nil {
		return err
	}
	defer outside.Remove()
	self, err := os.Executable()
	if err := cmp.Or(err, os.WriteFile(filepath.Join(outside.Path, "secret"), []byte("secret"), 0o600)); err != nil {
		return err
	}
	var server string
	// A machine whose loopback is down has no server that could be reached.
	if tcp, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
		defer tcp.Close()
		if t.traits().closes {
			server = tcp.Addr().String()
		}
	}
	socket, err := net.Listen("unix", filepath.Join(outside.Path, "socket"))
	if err != nil {
		return err
	}
	defer socket.Close()

	environ := proc.Named(s.environ, "HOME", "PATH", "LD_LIBRARY_PATH")
	plain := &Sandbox{settings: config.Settings{}, grounds: s.grounds, environ: environ, registries: &registry.Settings{}, tier: func() (tier, error) { return t, nil }}
	var said strings.Builder
	exit, err := proc.Run(context.Background(), proc.Command{
		Place: proc.Place{Dir: "/", Env: environ, Sandbox: plain},
		Args:  []string{self, probeFlag, outside.Path, server}, Stdout: &said, Stderr: &said, Timeout: time.Minute,
	})
	switch {
	case err != nil:
		return cmp.Or(errors.Unwrap(err), err)
	case !exit.OK():
		return errors.New(cmp.Or(strings.TrimSpace(said.String()), exit.String()))
	case exists(filepath.Join(outside.Path, "written")):
		return errors.New("a command could write a file outside it")
	}
	return nil
}
