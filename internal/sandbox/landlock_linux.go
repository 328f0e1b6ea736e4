package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/symphony/symphony/internal/proc"
)

// landlock confines with the kernel's Landlock, which needs no privilege and no
// other program. The ruleset is made here and enforced by the command's own
// process, which the usual library, acting on its caller, has no way to do.
type landlock struct {
	rules
	version uintptr
}

// Rights, as Landlock counts them.
const (
	read = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	// onFiles are all that apply to anything but a folder.
	onFiles     = read | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	makeDevices = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	// Folders can always be listed, or none above a hidden one could be.
	handled = (unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1) &^ unix.LANDLOCK_ACCESS_FS_READ_DIR
)

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"}

func newLandlock(r rules) (proc.Sandbox, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || version < 2 { // The first lets no file move to another folder.
		return nil, errors.New("this kernel does not offer Landlock as Linux 5.19 and later can")
	}
	return landlock{r, version}, nil
}

func (l landlock) Enclose(c proc.Command) (proc.Command, *proc.Confinement, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handled}
	if l.version < 3 {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if l.version >= 6 {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return c, nil, fmt.Errorf("make its sandbox: %w", errno)
	}
	ruleset, reach := os.NewFile(fd, "ruleset"), l.reach(c.Reach)
	if reach.Write = append(reach.Write, devices...); os.Geteuid() != 0 {
		// Browsers set up their own sandboxes through it. For root it would open the kernel's settings.
		reach.Write = append(reach.Write, "/proc")
	}
	confinement := &proc.Confinement{Ruleset: ruleset, WriteRights: attr.Handled_access_fs &^ makeDevices}
	if err := errors.Join(allow(fd, read, reach.Read), allow(fd, confinement.WriteRights, reach.Write)); err != nil {
		return c, nil, errors.Join(err, ruleset.Close())
	}
	if view := c.Reach.View; view != nil {
		confinement.Mounts, confinement.Scratch = l.mounts(c), filepath.Join(view.Scratch, rand.Text())
	}
	return c, confinement, nil
}

// allow passes over the paths that are not there, or not for this user.
func allow(ruleset uintptr, rights uint64, paths []string) error {
	for _, path := range paths {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		applicable := rights
		if stat := (unix.Stat_t{}); unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			applicable &= onFiles
		}
		err = proc.AllowBeneath(ruleset, fd, applicable)
		unix.Close(fd)
		if err != nil && !errors.Is(err, unix.EBADFD) { // That is for what lies outside Landlock's view, such as a namespace.
			return fmt.Errorf("let its sandbox reach %q: %w", path, err)
		}
	}
	return nil
}
