package database

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// giveUpOnSilence ends a connection whose data goes unacknowledged. TCP would try
// for a quarter of an hour, and River's calls have no deadline of their own.
func giveUpOnSilence(c syscall.RawConn, after time.Duration) error {
	return c.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(after.Milliseconds())) // A Unix socket refuses.
	})
}
