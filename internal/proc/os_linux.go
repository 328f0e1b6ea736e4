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

// keptCapabilities are those that root keeps in a sandbox. The others reach
// around it: into other processes, devices and the kernel.
const keptCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE

// confineAndExec must stay on one thread, as it does during initialisation.
func confineAndExec(program string, args []string) error {
	// This also keeps root from getting its capabilities back by starting a program.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	header, had := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &had[0]); err != nil {
		return err
	}
	kept := [2]unix.CapUserData{{Effective: had[0].Effective & keptCapabilities, Permitted: had[0].Permitted & keptCapabilities}}
	if err := unix.Capset(&header, &kept[0]); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rulesetFD, 0, 0); errno != 0 {
		return errno
	}
	syscall.CloseOnExec(rulesetFD)
	return syscall.Exec(program, args, os.Environ())
}
