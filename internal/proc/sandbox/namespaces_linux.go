package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/symphony/symphony/internal/proc"
)

// namespaces gives a command a root that holds only what it may use, and a network with only a loopback device.
// It makes no PID namespace, because a command's process ids would then mean nothing to the user's tools.
type namespaces struct {
	abi abi
	// user adds a user namespace. guarded adds a guard, which here only reports what is refused.
	user, guarded bool
}

func (n namespaces) traits() traits {
	return traits{name: "namespaces", confinesNetwork: true, leavesOpen: n.abi.leavesOpen()}
}

func (n namespaces) prepareNetwork(p *policy) error {
	if p.network.rules.Open {
		return p.serveOnMachine()
	}
	p.network.filtered, p.network.proxyAddress = true, proxyInside.String()
	return nil
}

func (n namespaces) enclose(p *policy) (proc.Enclosure, error) {
	var inside loopback
	if !p.network.rules.Open {
		inside = planLoopback(p.network.direct)
		if err := inside.replaceResolver(p); err != nil {
			return proc.Enclosure{}, err
		}
	}
	for _, socket := range p.foreignSockets() {
		p.files.rules[socket] = denied
	}
	if os.Geteuid() != 0 { // Browsers set up their own sandboxes through it. For root it would open the kernel's settings.
		p.files.rules["/proc"] = writable
	}
	mounts := mountsOf(p.files, *p.Reach.View)
	var usable []string
	for _, m := range mounts {
		if m.Kind == proc.MountWritable || m.Kind == proc.MountOverlay {
			usable = append(usable, m.Path)
		}
		if proc.Within(m.Source, p.Reach.View.Temp) {
			if err := os.MkdirAll(m.Source, 0o700); err != nil {
				return proc.Enclosure{}, err
			}
		}
	}
	g := &guard{policy: p, loopback: inside}
	return proc.Enclosure{
		Command: p.Command,
		Confinement: &proc.Confinement{
			UserNamespace: n.user, Mounts: mounts, Scratch: p.scratch, OwnNetwork: !p.network.rules.Open, Listen: inside.endpoints(),
			Landlock: n.ruleset(slices.Concat(usable, p.files.sockets)), Seccomp: filter{notify: n.guarded, binds: len(inside.forwards) > 0}.compile(n.abi),
		},
		Started: func(in proc.Inside) {
			inside.serve(p, in.Listeners)
			g.serve(in)
		},
	}, nil
}

// ruleset returns the Landlock rules, which leave files to the mounts. They keep a command out of other
// processes, and away from sockets outside these folders.
func (n namespaces) ruleset(socketFolders []string) *proc.Landlock {
	if n.abi == 0 {
		return nil
	}
	connect := n.abi.since(abiSockets, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
	return &proc.Landlock{Handled: unix.LANDLOCK_ACCESS_FS_REFER | connect, Scoped: n.abi.scopes(), Rules: []proc.LandlockRule{
		{Paths: []string{"/"}, OnFolder: unix.LANDLOCK_ACCESS_FS_REFER},
		{Paths: socketFolders, OnFolder: connect, OnFile: connect},
	}}
}

// mountsOf returns the mounts of a root in which a command finds these files and this view.
func mountsOf(f files, view proc.View) []proc.Mount {
	wanted := map[string]proc.Mount{}
	want := func(kind proc.MountKind, path, source string) {
		wanted[path] = proc.Mount{Kind: kind, Overlay: proc.Overlay{Path: path}, Source: source}
	}
	for path, target := range f.links {
		want(proc.MountLink, path, target)
	}
	kinds := [...]proc.MountKind{denied: proc.MountHidden, readable: proc.MountReadOnly, writable: proc.MountWritable}
	for path, a := range f.rules {
		want(kinds[a], path, path)
	}
	for _, path := range slices.Concat(devices, f.sockets) {
		if f.at(path) == denied {
			want(proc.MountReadOnly, path, path)
		}
	}
	want(proc.MountTerminals, "/dev/pts", "")
	for name, target := range map[string]string{"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"} {
		want(proc.MountLink, "/dev/"+name, target)
	}
	for _, dir := range existing(tempFolders) {
		if f.at(dir) != writable {
			want(proc.MountWritable, dir, filepath.Join(view.Temp, strings.ReplaceAll(dir[1:], "/", "-")))
		}
	}
	for _, o := range view.Overlays {
		if a := f.at(o.Path); a == readable || a == writable && o.Upper == "" {
			wanted[o.Path] = proc.Mount{Kind: proc.MountOverlay, Overlay: o}
		}
	}
	for path, with := range f.replaced {
		// A folder that can be read shows its real links, and cannot be given a file that it lacks.
		if f.at(filepath.Dir(path)) == readable {
			if path, _ = f.follow(path, map[string]string{}); path == "" {
				continue
			}
		}
		want(proc.MountReadOnly, path, with)
	}
	return necessary(wanted)
}

// necessary orders mounts so that each comes after those that it lies in, and leaves out the ones that would change nothing.
func necessary(wanted map[string]proc.Mount) (mounts []proc.Mount) {
	made := map[string]proc.Mount{"/": {Kind: proc.MountHidden}}
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		m, dir := wanted[path], filepath.Dir(path)
		parent, ok := made[dir]
		for ; !ok; parent, ok = made[dir] {
			dir = filepath.Dir(dir)
		}
		// The real folder shows in an overlay, and in a mount of itself.
		showsReal := parent.Kind == proc.MountOverlay || parent.Kind != proc.MountHidden && parent.Source == parent.Path
		switch {
		case parent.Kind == proc.MountLink,
			m.Kind == proc.MountHidden && parent.Kind == proc.MountHidden,
			m.Kind == proc.MountLink && showsReal && parent.Kind != proc.MountOverlay,
			m.Kind == parent.Kind && showsReal && m.Source == m.Path:
			continue
		}
		made[path], mounts = m, append(mounts, m)
	}
	return mounts
}
