package sandboxtest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Enter starts this program again on the machine that [Variable] names, with the same process id. It returns if there is none.
func Enter() {
	if words := os.Getenv(Variable); words != "" {
		fmt.Fprintln(os.Stderr, "enter another machine:", enter(strings.Split(words, ",")))
		os.Exit(125)
	}
}

func enter(words []string) error {
	runtime.LockOSThread()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := append([]string{self}, os.Args[1:]...)
	// The user comes first, since that takes a namespace.
	if who := words[0]; who == Root || who == User {
		if id := map[string]string{Root: "0", User: "1000"}[who]; (who == Root) != (os.Geteuid() == 0) {
			args = slices.Concat([]string{"unshare", "--map-user=" + id, "--map-group=" + id}, args)
		}
		program, err := exec.LookPath(args[0])
		return cmp.Or(err, os.Setenv(Variable, strings.Join(words[1:], ",")), syscall.Exec(program, args, os.Environ()))
	}
	return cmp.Or(refuse(words), os.Unsetenv(Variable), syscall.Exec(self, args, os.Environ()))
}

// refuse makes the system calls fail that a machine lacks.
func refuse(lacks []string) error {
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	end := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}
	filter := []unix.SockFilter{load(0)}
	fail := func(call uint32, errno unix.Errno) {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1}, end(unix.SECCOMP_RET_ERRNO|uint32(errno)))
	}
	if slices.Contains(lacks, NoLandlock) {
		fail(unix.SYS_LANDLOCK_CREATE_RULESET, unix.ENOSYS)
	}
	if slices.Contains(lacks, NoMountAttributes) {
		fail(unix.SYS_MOUNT_SETATTR, unix.ENOSYS)
	}
	if slices.Contains(lacks, NoBorrowing) {
		fail(unix.SYS_PIDFD_GETFD, unix.EPERM)
	}
	if slices.Contains(lacks, NoNamespaces) {
		fail(unix.SYS_UNSHARE, unix.EPERM)
		fail(unix.SYS_CLONE3, unix.ENOSYS)
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CLONE, Jf: 3}, load(16),
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET, Jf: 1},
			end(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM)))
	}
	filter = append(filter, end(unix.SECCOMP_RET_ALLOW))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
