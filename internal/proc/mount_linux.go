package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// mountAll first creates each mount detached, while every path still leads to the real file. It then enters
// an empty root, and attaches the mounts there in order.
func (c *Confinement) mountAll() error {
	if len(c.Mounts) == 0 {
		return nil
	}
	dir, err := unix.Getwd()
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	}
	if err != nil {
		return err
	}
	detached := make([]int, len(c.Mounts))
	for i, m := range c.Mounts {
		if detached[i], err = m.detached(path.Join(c.Scratch, strconv.Itoa(i))); err != nil {
			return fmt.Errorf("%s: %w", m.Path, err)
		}
	}
	root, err := enterEmptyRoot()
	if err != nil {
		return fmt.Errorf("change the root: %w", err)
	}
	empty := []int{root}
	for i, m := range c.Mounts {
		if err := m.attach(detached[i]); err != nil {
			return fmt.Errorf("%s: %w", m.Path, err)
		}
		if m.Kind == MountHidden {
			empty = append(empty, detached[i])
		}
	}
	_ = os.MkdirAll(dir, 0o755) // A command may start in a folder that it cannot read. Chdir reports a failure.
	// These had to be writable until they had their mount points.
	for _, mount := range empty {
		if err := unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV}); err != nil {
			return err
		}
	}
	return os.Chdir(dir)
}

func enterEmptyRoot() (int, error) {
	root, err := newFileSystem("tmpfs", "mode=0755")
	for _, step := range []func() error{
		func() error { return unix.MoveMount(root, "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH) },
		func() error { return unix.Fchdir(root) },
		func() error { return unix.PivotRoot(".", ".") }, // This leaves the old root on top of the new one.
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
	} {
		if err == nil {
			err = step()
		}
	}
	return root, err
}

// noMount is the descriptor of a link, and of a source that was removed after the mounts were planned.
const noMount = -1

// detached returns the descriptor of a mount that is not yet attached anywhere.
func (m Mount) detached(scratch string) (int, error) {
	switch m.Kind {
	case MountLink:
		return noMount, nil
	case MountTerminals:
		return newFileSystem("devpts", "ptmxmode=0666")
	case MountOverlay:
		return m.overlay(scratch)
	case MountHidden:
		if info, err := os.Stat(m.Path); err == nil && !info.IsDir() {
			return cloneTree(os.DevNull) // No device can be opened once the mount is nodev.
		}
		return newFileSystem("tmpfs", "mode=0755")
	default:
		tree, err := cloneTree(m.Source)
		if errors.Is(err, fs.ErrNotExist) {
			return noMount, nil
		}
		if err == nil && m.Kind == MountReadOnly {
			err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		}
		return tree, err
	}
}

func cloneTree(path string) (int, error) {
	return unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_SYMLINK_NOFOLLOW)
}

func (o Overlay) overlay(scratch string) (int, error) {
	if o.Upper == "" {
		o.Upper = path.Join(scratch, "upper")
	}
	dirs := append([]string{path.Join(scratch, "work"), o.Upper}, o.Lower...)
	if len(o.Omit) > 0 {
		dirs = append(dirs, path.Join(scratch, "omit"))
		if err := whiteOut(dirs[len(dirs)-1], o.Omit); err != nil {
			return 0, err
		}
	}
	// The options name descriptors, since a path may be too long for them, or hold a comma or a colon.
	var names []string
	for _, dir := range append(dirs, o.Path) {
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

// whiteOut makes a layer in which these names count as deleted.
func whiteOut(layer string, names []string) error {
	err := os.MkdirAll(layer, 0o700)
	for i := 0; i < len(names) && err == nil; i++ {
		err = unix.Mknod(path.Join(layer, names[i]), unix.S_IFCHR, 0)
	}
	return err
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
func (m Mount) attach(mount int) error {
	if err := os.MkdirAll(path.Dir(m.Path), 0o755); err != nil {
		return err
	}
	// These errors are ignored: either the mount point exists, or MoveMount reports the problem.
	switch {
	case m.Kind == MountLink:
		_ = os.Symlink(m.Source, m.Path)
		return nil
	case mount == noMount:
		return nil
	case isFolder(mount):
		_ = unix.Mkdir(m.Path, 0o755)
	default:
		_ = unix.Mknod(m.Path, unix.S_IFREG|0o644, 0)
	}
	return unix.MoveMount(mount, "", unix.AT_FDCWD, m.Path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}
