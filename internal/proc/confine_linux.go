package proc

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// keptCapabilities are the capabilities that root keeps in a sandbox. The others could be used to reach
// other processes, devices and the kernel.
const keptCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE

// unshare makes the process start in the namespaces that c needs.
func (c *Confinement) unshare(sys *syscall.SysProcAttr) {
	if len(c.Mounts) > 0 {
		sys.Cloneflags |= unix.CLONE_NEWNS | unix.CLONE_NEWIPC
	}
	if c.OwnNetwork {
		sys.Cloneflags |= unix.CLONE_NEWNET
	}
	if !c.UserNamespace {
		return
	}
	sys.Cloneflags |= unix.CLONE_NEWUSER
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		sys.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		sys.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		sys.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN}
		return
	}
	// Root keeps every id, since package managers give files to other users.
	setgroups, _ := os.ReadFile("/proc/self/setgroups")
	sys.UidMappings, sys.GidMappings, sys.GidMappingsEnableSetgroups = allIDs("/proc/self/uid_map"), allIDs("/proc/self/gid_map"), string(setgroups) == "allow\n"
}

// allIDs maps each id of this user namespace to itself.
func allIDs(mapFile string) (ids []syscall.SysProcIDMap) {
	text, _ := os.ReadFile(mapFile) // If the file cannot be read, the kernel refuses the new namespace.
	for line := range strings.Lines(string(text)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: count})
		}
	}
	return ids
}

// confineAndExec applies the confinement and executes the command. It must stay on one thread, as it does
// during package initialisation.
func (req request) confineAndExec() error {
	c := req.Confinement
	for _, step := range []struct {
		name string
		do   func() error
	}{
		{"mount its files", c.mountAll},
		{"set up its network", c.listenAll},
		{"drop its privileges", dropPrivileges},
		{"apply Landlock", c.Landlock.restrict},
		{"apply seccomp", func() error { return c.Seccomp.install(len(c.Listen)) }},
	} {
		if err := step.do(); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}
	return fmt.Errorf("start %s: %w", req.Program, syscall.Exec(req.Program, req.Args, lastOfEach(req.Env)))
}

func dropPrivileges() error {
	// This also keeps root from getting its capabilities back by starting a program.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	header, had := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &had[0]); err != nil {
		return err
	}
	// No capability is inheritable, so an ordinary user's command gets none.
	kept := [2]unix.CapUserData{{Effective: had[0].Effective & keptCapabilities, Permitted: had[0].Permitted & keptCapabilities}}
	return unix.Capset(&header, &kept[0])
}

func (l *Landlock) restrict() error {
	if l == nil {
		return nil
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: l.Handled, Scoped: l.Scoped}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	for _, rule := range l.Rules {
		for _, path := range rule.Paths {
			if err := rule.add(ruleset, path); err != nil {
				return fmt.Errorf("allow %s: %w", path, err)
			}
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func (r LandlockRule) add(ruleset uintptr, path string) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil //nolint:nilerr // It is not there, or not for this user.
	}
	defer unix.Close(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: r.OnFile, Parent_fd: int32(fd)}
	if isFolder(fd) {
		rule.Allowed_access = r.OnFolder
	}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	// EBADFD is for what lies outside Landlock's view, such as a namespace. ENOMSG is for a rule without rights.
	if errno != 0 && !errors.Is(errno, unix.EBADFD) && !errors.Is(errno, unix.ENOMSG) {
		return errno
	}
	return nil
}

func isFolder(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

// install installs the filter. If the filter has a listener, install sends it to Symphony with that
// position.
func (s *Seccomp) install(position int) error {
	if s == nil {
		return nil
	}
	program := unix.SockFprog{Len: uint16(len(s.Program)), Filter: (*unix.SockFilter)(unsafe.Pointer(&s.Program[0]))}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, s.Flags, uintptr(unsafe.Pointer(&program)))
	switch {
	case errno != 0:
		return errno
	case s.Flags&unix.SECCOMP_FILTER_FLAG_NEW_LISTENER != 0:
		return sendInside(position, int(listener))
	}
	return nil
}
