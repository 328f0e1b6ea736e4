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

// self returns a path to the running binary, which works even after an upgrade has replaced its file.
func self() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans makes this process the parent of its orphaned descendants, so that none can leave the process
// tree.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // present since Linux 3.4
}

func dieWithParent(attr *syscall.SysProcAttr, sig syscall.Signal) *syscall.SysProcAttr {
	attr.Pdeathsig = sig
	return attr
}

// treeEnded reports whether every descendant has ended. The answer is exact, since a subreaper without
// children has no descendants.
func treeEnded() bool {
	var info unix.Siginfo
	return errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD)
}

func processTable() []processEntry {
	// The /proc of another PID namespace would name other people's processes.
	if me, _ := os.Readlink("/proc/self"); me != strconv.Itoa(os.Getpid()) {
		return nil
	}
	dirs, _ := os.ReadDir("/proc")
	var table []processEntry
	for _, dir := range dirs {
		pid, err := strconv.Atoi(dir.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + dir.Name() + "/stat") // empty if it has ended
		// The fields follow the program's name, which may hold any character.
		fields := string(stat[bytes.LastIndexByte(stat, ')')+1:])
		var (
			e     = processEntry{pid: pid}
			state string
			group int
		)
		if _, err := fmt.Sscan(fields, &state, &e.parent, &group, &e.session); err == nil {
			table = append(table, e)
		}
	}
	return table
}
