package sandbox

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// nativeTiers returns the tiers that this kernel may offer, the strongest first. Each is listed with a guard
// and without one, because a process can have only one seccomp listener, and a container's runtime may have
// taken it.
func nativeTiers() (tiers []tier) {
	abi := landlockABI()
	if abi == 0 && errors.Is(unix.MountSetattr(-1, "", 0, &unix.MountAttr{}), unix.ENOSYS) { // That came with Linux 5.12.
		return nil
	}
	for _, guarded := range []bool{true, false} {
		// Without Landlock, only a user namespace keeps root's commands out of one another's processes.
		if os.Geteuid() == 0 && abi > 0 {
			tiers = append(tiers, namespaces{abi: abi, guarded: guarded})
		}
		tiers = append(tiers, namespaces{abi: abi, guarded: guarded, user: true})
	}
	return append(tiers, landlock{abi: abi, guarded: true}, landlock{abi: abi})
}

// abi is a version of Landlock, or 0 for none.
type abi int

// The versions that brought something which a tier uses.
const (
	abiRefer    abi = 2 // Linux 5.19
	abiTruncate abi = 3 // Linux 6.2
	abiScopes   abi = 6 // Linux 6.12
	abiSockets  abi = 9 // Linux 7.1
)

// landlockABI returns the kernel's version of Landlock. It treats version 1 as none, since that version lets
// no file move to another folder.
func landlockABI() abi {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || abi(version) < abiRefer {
		return 0
	}
	return abi(version)
}

// since returns rights if the kernel has the version that brought them.
func (a abi) since(version abi, rights uint64) uint64 {
	if a < version {
		return 0
	}
	return rights
}

func (a abi) scopes() uint64 {
	return a.since(abiScopes, unix.LANDLOCK_SCOPE_SIGNAL|unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
}

func (a abi) leavesOpen() []string {
	if a < abiScopes {
		return []string{"signals to your other processes, and their command lines"}
	}
	return []string{"the command lines of your other processes"}
}

// devices are those that any program may use.
var devices = fields("/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty")
