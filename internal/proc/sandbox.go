package proc

import (
	"path"
	"slices"
	"strings"
)

// Sandbox confines the commands of a [Place].
type Sandbox interface {
	// Enclose returns what to run in place of c.
	Enclose(c Command) (Enclosure, error)
	// Refusals returns the files that a command of p was refused, as far as its output shows them.
	Refusals(p Place, output string) []Refusal
}

// Enclosure is a command together with what a sandbox needs in order to confine it.
type Enclosure struct {
	Command
	// Confinement is nil if the command confines itself.
	Confinement *Confinement
	// Started, if set, is called once the command runs under its Confinement.
	Started func(Inside)
	// Close, if set, is called when the command's tree has ended, or could not start.
	Close func()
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

// Reach lists the files, hosts and sockets that a place's commands may use, in addition to those that the
// sandbox allows every command.
type Reach struct {
	Read, Write []string
	Replace     []Replacement
	// Hosts are written as in the settings, such as example.com:443.
	Hosts []string
	// Variables are the user's own NAME=value settings, as in a .env file. The services that they name may be reached.
	Variables []string
	// Proxy, if set, has the variables such as HTTPS_PROXY by which the hosts are reached, in place of the exported ones.
	Proxy []string
	// Sockets are unix sockets. Those that the commands make themselves need no mention.
	Sockets []string
	// View, if set, lasts from one command to the next. Otherwise each command gets a new one.
	View *View
}

// View holds the commands' private versions of the folders that all of a user's programs share, such as /tmp
// and caches.
type View struct {
	// Temp holds the private versions of /tmp and the other temporary folders.
	Temp string
	// Scratch is for the sandbox's own files. It is on the same file system as each overlay's Upper.
	Scratch string
	// Overlays need a mount namespace, so not every sandbox accepts them.
	Overlays []Overlay
}

// Overlay is a copy-on-write version of the folder at Path.
type Overlay struct {
	Path string
	// Lower are read-only layers above the real folder, the top one first.
	Lower []string
	// Upper receives every change. If it is empty, changes end with the command, even in a writable folder.
	Upper string
	// Omit names the entries of the real folder that commands do not see.
	Omit []string
}

// Reaching returns a copy of p whose commands may use more.
func (p Place) Reaching(more Reach) Place {
	p.Reach.Read, p.Reach.Write = slices.Concat(p.Reach.Read, more.Read), slices.Concat(p.Reach.Write, more.Write)
	p.Reach.Hosts, p.Reach.Sockets = slices.Concat(p.Reach.Hosts, more.Hosts), slices.Concat(p.Reach.Sockets, more.Sockets)
	p.Reach.Replace, p.Reach.Variables = slices.Concat(p.Reach.Replace, more.Replace), slices.Concat(p.Reach.Variables, more.Variables)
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
		view.Overlays = append(view.Overlays, Overlay{Path: o.Path, Lower: o.layers(), Omit: o.Omit})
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
