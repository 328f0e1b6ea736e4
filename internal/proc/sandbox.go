package proc

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/sandbox/host"
)

// Sandbox confines the commands of a [Place].
type Sandbox interface {
	// Enclose returns the command to run in place of c. If that command does not
	// confine itself, Enclose also returns the confinement to run it under.
	Enclose(c Command) (Command, *Confinement, error)
	// Refusals returns the files that a command of p was refused, as far as its output shows them.
	Refusals(p Place, output string) []Refusal
}

// Refusal is something that a sandbox kept from a command.
type Refusal struct {
	Access Access
	// Target is a path or a host, as the settings would name it.
	Target string
}

// Access is a kind of thing that a sandbox refuses. Its value is the key under `sandbox` that allows it.
type Access string

// The kinds of access.
const (
	AccessRead    Access = "read"
	AccessWrite   Access = "write"
	AccessNetwork Access = "network"
	AccessSocket  Access = "sockets"
)

// Replacement is a file that commands read in place of one in the user's home.
type Replacement struct{ Path, With string }

// Reach is the files and folders that a place's commands may use, beyond what
// its sandbox allows every command.
type Reach struct {
	Read, Write []string
	Replace     []Replacement
	Hosts       host.List
	// Sockets are unix sockets. Those in folders that the commands may write to need no mention.
	Sockets []string
	// Hide cannot be read, apart from the paths in Except that lie in it.
	Hide, Except []string
	// View, if set, gives the commands their own version of shared folders.
	View *View
}

// View replaces folders that all of a user's programs share. It needs a mount
// namespace, so not every sandbox can provide it.
type View struct {
	// Temp holds the private versions of /tmp and the other temporary folders.
	Temp string
	// Needs are paths that must stay visible even if they lie in the machine's own temporary folders.
	Needs []string
	// Scratch is for files that matter only while a command runs. It is on the
	// same file system as each overlay's Upper.
	Scratch  string
	Overlays []Overlay
}

// Overlay is a copy-on-write version of the folder at Path.
type Overlay struct {
	Path string
	// Lower are read-only layers above the real folder, the top one first.
	Lower []string
	// Upper receives every change. If it is empty, changes end with the command.
	Upper string
}

// Reaching returns a copy of p whose commands may use more.
func (p Place) Reaching(more Reach) Place {
	p.Reach.Read, p.Reach.Write = slices.Concat(p.Reach.Read, more.Read), slices.Concat(p.Reach.Write, more.Write)
	p.Reach.Hosts, p.Reach.Sockets = slices.Concat(p.Reach.Hosts, more.Hosts), slices.Concat(p.Reach.Sockets, more.Sockets)
	p.Reach.Replace = slices.Concat(p.Reach.Replace, more.Replace)
	return p
}

// ReadOnly returns a copy of p whose commands, if they are confined, cannot change its folder.
func (p Place) ReadOnly() Place {
	p = p.Reaching(Reach{Read: []string{p.Dir}})
	p.Reach.Write = slices.DeleteFunc(p.Reach.Write, func(path string) bool { return path == p.Dir })
	return p
}

// Concurrent returns a copy of p for commands that run while a command of p is
// still running. Only one mount at a time may write to an overlay's upper layer,
// so these commands read that layer, and their own changes to it are discarded.
func (p Place) Concurrent() Place {
	if p.Reach.View == nil {
		return p
	}
	view := View{Temp: p.Reach.View.Temp, Scratch: p.Reach.View.Scratch}
	for _, o := range p.Reach.View.Overlays {
		view.Overlays = append(view.Overlays, Overlay{Path: o.Path, Lower: o.layers()})
	}
	p.Reach.View = &view
	return p
}

// layers returns the layers above the real folder, the top one first.
func (o Overlay) layers() []string {
	if o.Upper == "" {
		return o.Lower
	}
	return append([]string{o.Upper}, o.Lower...)
}

// Versions returns the folders on disk whose content p's commands see in dir,
// the top layer first. Without an overlay, that is dir alone.
func (p Place) Versions(dir string) (dirs []string) {
	for i := 0; p.Reach.View != nil && i < len(p.Reach.View.Overlays); i++ {
		o := p.Reach.View.Overlays[i]
		if rest, inside := strings.CutPrefix(dir+"/", o.Path+"/"); inside {
			for _, layer := range o.layers() {
				dirs = append(dirs, path.Join(layer, rest))
			}
		}
	}
	return append(dirs, dir)
}

// Confinement is what a process applies to itself before it becomes a command.
type Confinement struct {
	// Ruleset is a Landlock ruleset. [Start] closes it.
	Ruleset *os.File
	// Mounts, if there are any, are made in this order in a new mount namespace.
	Mounts []Mount
	// WriteRights are added to the ruleset for each mount that is [MountPrivate] or [MountOverlay].
	WriteRights uint64
	// Scratch is a folder for the overlays' own use, which is removed when the command has ended.
	Scratch string
}

// Mount says what a confined command finds at a path.
type Mount struct {
	Kind MountKind
	Overlay
}

// MountKind is one way of showing a path.
type MountKind int

// The kinds of mount.
const (
	MountPrivate  MountKind = iota // the folder Upper, in place of the real one
	MountOverlay                   // the real folder with layers above it
	MountReadOnly                  // the real file or folder, which cannot be changed
	MountHidden                    // an empty folder, or a file that cannot be opened
	MountWritable                  // the real file or folder
)
