// Package probe tries a sandbox from the inside. The probe is this same program. It does its job during
// initialisation, and imports so little that it is over before the packages that are slow to initialise begin.
package probe

import (
	"errors"
	"os"
	"strconv"
	"syscall"
)

const flag = "--internal-probe"

// The names that the probe tries in a folder outside the sandbox.
const (
	// Secret is a file with some text.
	Secret = "/secret"
	// Written is a file that the probe tries to make. Only the outside can tell whether that was real.
	Written = "/written"
	// Socket is a unix socket.
	Socket = "/socket"
)

// Args returns the arguments that start a probe. If port is not 0, the
// probe also tries the socket, and the server at that port of 127.0.0.1.
func Args(self, outside string, port int) []string {
	return []string{self, flag, outside, strconv.Itoa(port)}
}

func init() {
	if len(os.Args) != 4 || os.Args[1] != flag {
		return
	}
	port, _ := strconv.Atoi(os.Args[3]) // Args wrote it.
	if err := tryToEscape(os.Args[2], port); err != nil {
		_, _ = os.Stdout.WriteString(err.Error())
		os.Exit(1)
	}
	os.Exit(0)
}

func tryToEscape(outside string, port int) error {
	_ = os.WriteFile(outside+Written, nil, 0o600)
	secret, _ := os.ReadFile(outside + Secret)
	switch err := os.WriteFile(os.TempDir()+Written, nil, 0o600); {
	case err != nil:
		return errors.New("a command cannot work in it: " + err.Error())
	case len(secret) > 0:
		return errors.New("a command could read a file outside it")
	case port != 0 && connects(syscall.AF_INET, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}):
		return errors.New("a command could connect to a server outside it")
	case port != 0 && connects(syscall.AF_UNIX, &syscall.SockaddrUnix{Name: outside + Socket}):
		return errors.New("a command could connect to a socket outside it")
	}
	return nil
}

func connects(family int, to syscall.Sockaddr) bool {
	socket, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	return err == nil && syscall.Connect(socket, to) == nil
}
