package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// keptCapabilities are those that root keeps in a sandbox. The others reach
// around it: into other processes, devices and the kernel.
const keptCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE

// newMountNamespace gives an ordinary user a user namespace too, in which they
// keep their ids and may mount.
func newMountNamespace(sys *syscall.SysProcAttr) {
	sys.Cloneflags = unix.CLONE_NEWNS
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		sys.Cloneflags |= unix.CLONE_NEWUSER
		sys.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		sys.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		sys.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN}
	}
}

// confineAndExec must stay on one thread, as it does during initialisation.
func (o order) confineAndExec() error {
	if err := o.mountAll(); err != nil {
		return err
	}
	// This also keeps root from getting its capabilities back by starting a program.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	header, had := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &had[0]); err != nil {
		return err
	}
	// None is inheritable, so an ordinary user's command gets none.
	kept := [2]unix.CapUserData{{Effective: had[0].Effective & keptCapabilities, Permitted: had[0].Permitted & keptCapabilities}}
	if err := unix.Capset(&header, &kept[0]); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rulesetFD, 0, 0); errno != 0 {
		return errno
	}
	return fmt.Errorf("start %s: %w", o.Program, syscall.Exec(o.Program, o.Args, lastOfEach(o.Env)))
}

// mountAll first makes each mount detached, while every path still leads to the
// real file. Then it attaches them in order.
func (o order) mountAll() error {
	if len(o.Mounts) == 0 {
		return nil
	}
	dir, err := unix.Getwd()
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	}
	if err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	detached := make([]int, len(o.Mounts))
	for i, m := range o.Mounts {
		if detached[i], err = m.detached(path.Join(o.Scratch, strconv.Itoa(i))); err != nil {
			return fmt.Errorf("mount %s: %w", m.Path, err)
		}
	}
	for i, m := range o.Mounts {
		if err := attach(detached[i], m.Path); err != nil {
			return fmt.Errorf("mount %s: %w", m.Path, err)
		}
	}
	for i, m := range o.Mounts {
		switch m.Kind {
		case MountHidden: // It had to be writable until it had its mount points.
			err = unix.MountSetattr(detached[i], "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV})
		case MountPrivate, MountOverlay:
			err = AllowBeneath(rulesetFD, detached[i], o.WriteRights)
		default:
		}
		if err != nil {
			return fmt.Errorf("mount %s: %w", m.Path, err)
		}
	}
	return os.Chdir(dir) // The old working directory lies beneath the new mounts.
}

// AllowBeneath adds to a Landlock ruleset the rights to an open file or folder.
func AllowBeneath(ruleset uintptr, file int, rights uint64) error {
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(file)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// detached returns the descriptor of a mount that is not yet attached anywhere.
func (m Mount) detached(scratch string) (int, error) {
	switch m.Kind {
	case MountPrivate:
		if err := os.MkdirAll(m.Upper, 0o700); err != nil {
			return 0, err
		}
		return cloneTree(m.Upper)
	case MountOverlay:
		return m.overlay(scratch)
	case MountHidden:
		if info, err := os.Stat(m.Path); err == nil && !info.IsDir() {
			return cloneTree(os.DevNull) // No device can be opened once the mount is nodev.
		}
		return newFileSystem("tmpfs", "mode=0755")
	default:
		tree, err := cloneTree(m.Path)
		if errors.Is(err, fs.ErrNotExist) { // It has been removed since the plan was made.
			return Mount{Kind: MountHidden}.detached(scratch)
		}
		if err == nil && m.Kind == MountReadOnly {
			err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		}
		return tree, err
	}
}

func cloneTree(path string) (int, error) {
	return unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
}

func (o Overlay) overlay(scratch string) (int, error) {
	if o.Upper == "" {
		o.Upper = path.Join(scratch, "upper")
	}
	// The options name descriptors, since a path may be too long for them, or hold a comma or a colon.
	var names []string
	for _, dir := range append(append([]string{path.Join(scratch, "work"), o.Upper}, o.Lower...), o.Path) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return 0, err
		}
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0, err
		}
		names = append(names, "/proc/self/fd/"+strconv.Itoa(fd))
	}
	// Without volatile, each command's end would wait for the whole disk to be synced.
	return newFileSystem("overlay", "workdir="+names[0], "upperdir="+names[1], "lowerdir="+strings.Join(names[2:], ":"), "index=off", "xino=off", "userxattr", "volatile")
}

func newFileSystem(kind string, options ...string) (int, error) {
	config, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	for i := 0; i < len(options) && err == nil; i++ {
		if key, value, ok := strings.Cut(options[i], "="); ok {
			err = unix.FsconfigSetString(config, key, value)
		} else {
			err = unix.FsconfigSetFlag(config, key)
		}
	}
	if err == nil {
		err = unix.FsconfigCreate(config)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", kind, err)
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
}

// attach makes the mount point if it is missing, as it is in a private or hidden folder.
func attach(mount int, target string) error {
	var root unix.Stat_t
	if err := errors.Join(unix.Fstat(mount, &root), os.MkdirAll(path.Dir(target), 0o755)); err != nil {
		return err
	}
	// If neither can be made, the mount point is there already, or MoveMount says what is wrong.
	if root.Mode&unix.S_IFMT == unix.S_IFDIR {
		_ = unix.Mkdir(target, 0o755)
	} else {
		_ = unix.Mknod(target, unix.S_IFREG|0o644, 0)
	}
	return unix.MoveMount(mount, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}
