package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// self names the running binary, even after an upgrade has replaced its file.
func self() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans keeps every descendant beneath this process, whatever it does to escape.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // present since Linux 3.4
}

func dieWithParent(attr *syscall.SysProcAttr, sig syscall.Signal) *syscall.SysProcAttr {
	attr.Pdeathsig = sig
	return attr
}

// treeEnded is exact: a subreaper without children has no descendants.
func treeEnded() bool {
	var info unix.Siginfo
	return errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD)
}

func processTable() []entry {
	// The /proc of another PID namespace would name other people's processes.
	if me, _ := os.Readlink("/proc/self"); me != strconv.Itoa(os.Getpid()) {
		return nil
	}
	dirs, _ := os.ReadDir("/proc")
	var table []entry
	for _, dir := range dirs {
		pid, err := strconv.Atoi(dir.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + dir.Name() + "/stat") // empty if it has ended
		// The fields follow the program's name, which may hold any character.
		fields := string(stat[bytes.LastIndexByte(stat, ')')+1:])
		var (
			e     = entry{pid: pid}
			state string
			group int
		)
		if _, err := fmt.Sscan(fields, &state, &e.parent, &group, &e.session); err == nil {
			table = append(table, e)
		}
	}
	return table
}
