package sandbox

import (
	"errors"
	"net"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/host"
)

// landlock is the tier that needs no namespace and no privilege. Landlock confines a command's files, and a
// guard confines its connections.
type landlock struct {
	abi     abi
	guarded bool
}

// Rights, as Landlock counts them.
const (
	readRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	// fileRights are all that apply to anything but a folder.
	fileRights  = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	makeDevices = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	// Folders can always be listed, since Bun and others list each one above the workspace.
	basicRights = (unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1) &^ unix.LANDLOCK_ACCESS_FS_READ_DIR
)

func (l landlock) traits() traits {
	const sharedPorts = "fixed ports, which can clash and can accept other machines"
	open := []string{"the names, modes, owners and times of your files", "your terminals and shared memory"}
	if l.abi < abiTruncate {
		open = append(open, "emptying a file of yours")
	}
	switch {
	case !l.guarded && l.abi < abiSockets:
		open = append(open, "the network", "unix sockets")
	case !l.guarded:
		open = append(open, "the network")
	case l.abi < abiSockets:
		open = append(open, "name lookups, UDP and datagrams to unix sockets", sharedPorts)
	default:
		open = append(open, "name lookups and UDP", sharedPorts)
	}
	if l.guarded && !canBorrowSockets() {
		open = append(open, "connections by a program that races the check")
	}
	return traits{name: "landlock", confinesNetwork: l.guarded, leavesOpen: append(open, l.abi.leavesOpen()...)}
}

func (l landlock) prepareNetwork(p *policy) error {
	switch {
	case l.abi == 0:
		return errors.New("this kernel does not offer Landlock as Linux 5.19 and later can")
	case len(p.Reach.View.Overlays) > 0:
		return errors.New("overlays need a mount namespace")
	}
	return p.serveOnMachine()
}

func (l landlock) enclose(p *policy) (proc.Enclosure, error) {
	if err := p.useStandInHome(); err != nil {
		return proc.Enclosure{}, err
	}
	var read []string
	except := p.files.with(denied)
	for _, path := range p.files.with(readable) {
		read = append(read, cover(path, except)...)
	}
	// Terminals and shared memory stay open, because tests need them.
	write := slices.Concat(p.files.with(writable), devices, fields("/dev/ptmx /dev/pts /dev/shm"))
	if os.Geteuid() != 0 { // Browsers set up their own sandboxes through it. For root it would open the kernel's settings.
		write = append(write, "/proc")
	}
	connect := l.abi.since(abiSockets, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
	handled := basicRights | l.abi.since(abiTruncate, unix.LANDLOCK_ACCESS_FS_TRUNCATE) | connect

	g := &guard{policy: p, enforcing: true, foreign: p.foreignSockets(), redirects: map[uint16]uint16{}}
	// The proxy must see what goes to a registry on this machine, to add its credential.
	for _, credential := range p.network.rules.Credentials {
		if to := credential.Host; to.Name == host.Localhost && g.redirects[to.Port] == 0 {
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			if err != nil {
				return proc.Enclosure{}, err
			}
			p.network.proxy.Forward(listener, to)
			g.redirects[to.Port] = listener.Addr().(*net.TCPAddr).AddrPort().Port()
		}
	}
	return proc.Enclosure{
		Command: p.Command,
		Confinement: &proc.Confinement{
			Landlock: &proc.Landlock{Handled: handled, Scoped: l.abi.scopes(), Rules: []proc.LandlockRule{
				{Paths: read, OnFolder: readRights, OnFile: readRights},
				{Paths: write, OnFolder: handled &^ makeDevices, OnFile: handled & fileRights},
				{Paths: p.files.sockets, OnFolder: connect, OnFile: connect},
			}},
			Seccomp: filter{notify: l.guarded, strict: true}.compile(l.abi),
		},
		Started: g.serve,
	}, nil
}
