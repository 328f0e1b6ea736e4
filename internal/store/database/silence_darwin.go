package database

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// giveUpOnSilence ends a connection whose data goes unacknowledged.
func giveUpOnSilence(c syscall.RawConn, after time.Duration) error {
	return c.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_RXT_CONNDROPTIME, int(after.Seconds())) // A Unix socket refuses.
	})
}
