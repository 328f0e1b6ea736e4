package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

var errBusy = errors.New("in use")

// tryLock takes a lock that lasts while any process has the file open, or
// returns errBusy.
func tryLock(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		f.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errBusy
		}
		return nil, fmt.Errorf("lock %q: %w", path, err)
	}
	return f, nil
}

// unlock releases the lock explicitly. Closing is not enough, because a child process that is just starting
// has the file open too.
func unlock(f *os.File) {
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
	f.Close()
}

// The ranges end below 32768, where Linux's ports for outgoing connections begin.
const (
	lowestPort = 20000
	portsEach  = 20
	portRanges = 600
)

// reservePorts locks a free range of ports and returns its first port. An owner always tries the same range
// first, so that output of setup that contains PORT stays valid.
func reservePorts(dir, owner string) (int, *os.File, error) {
	for i := range uint64(portRanges) {
		first := lowestPort + portsEach*int((hash(owner)%portRanges+i)%portRanges)
		held, err := tryLock(filepath.Join(dir, strconv.Itoa(first)))
		switch {
		case errors.Is(err, errBusy):
		case err != nil:
			return 0, nil, err
		case listenedOn(first):
			unlock(held)
		default:
			return first, held, nil
		}
	}
	return 0, nil, fmt.Errorf("all %d ranges of ports are taken; run fewer tasks at once", portRanges)
}

func listenedOn(port int) bool {
	// Without the lock, a child process could inherit the socket and keep the port in use.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(socket)
	_ = syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) // Closed connections do not count.
	return errors.Is(syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}), syscall.EADDRINUSE)
}
