package proc_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheParentsTerminalCannotBeOpened(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"supervised", "direct"} {
		cmd := parent(t, mode, "(: </dev/tty) || exit 7")
		cmd.Stdin = terminal(t)
		cmd.SysProcAttr.Setctty = true
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != 7 {
			t.Errorf("%s: got %v", mode, err)
		}
	}
}

func terminal(t *testing.T) *os.File {
	open := func(path string) *os.File {
		f, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY, 0)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { f.Close() })
		return f
	}
	master := int(open("/dev/ptmx").Fd())
	n, err := unix.IoctlGetInt(master, unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return open(fmt.Sprint("/dev/pts/", n))
}
