package database

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// giveUpOnSilence ends a connection whose data goes unacknowledged.
func giveUpOnSilence(_, _ string, c syscall.RawConn) error {
	return c.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_RXT_CONNDROPTIME, int(tryFor.Seconds())) // A Unix socket refuses.
	})
}
