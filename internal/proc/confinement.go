package proc

import "os"

// Confinement is what a process on Linux applies to itself before it executes a command. The parts are
// applied in the order of these fields, and each is optional.
type Confinement struct {
	// UserNamespace lets a process without privilege make the other namespaces. Its ids stay the same.
	UserNamespace bool
	// Mounts are the whole content of a new root. A mount comes after the mounts that contain it. If there
	// are mounts, shared memory is private too.
	Mounts []Mount
	// Scratch is a folder for the overlays' own use, which the caller removes.
	Scratch string
	// OwnNetwork gives the command a network namespace with only a loopback device, on
	// which it opens the sockets in Listen for Symphony to serve.
	OwnNetwork bool
	Listen     []Endpoint
	Landlock   *Landlock
	Seccomp    *Seccomp
}

// Mount says what a confined command finds at a path.
type Mount struct {
	Kind MountKind
	Overlay
	// Source is the file or folder to show, or the target of a link.
	Source string
}

// MountKind is one way of showing a path.
type MountKind int

// The kinds of mount.
const (
	MountHidden    MountKind = iota // an empty read-only folder, or a file that cannot be opened
	MountReadOnly                   // Source, which cannot be changed
	MountWritable                   // Source
	MountOverlay                    // the real folder with layers above it
	MountLink                       // a symbolic link to Source
	MountTerminals                  // a new /dev/pts
)

// Endpoint is an address to listen on.
type Endpoint struct {
	// IP has 4 or 16 bytes.
	IP   []byte
	Port uint16
	UDP  bool
}

// Landlock is a ruleset, in the kernel's terms.
type Landlock struct {
	// Handled are the rights that are denied unless a rule allows them.
	Handled, Scoped uint64
	Rules           []LandlockRule
}

// LandlockRule allows rights to everything below some paths. Paths that do not exist are skipped.
type LandlockRule struct {
	Paths []string
	// OnFile replaces OnFolder for a path that is no folder.
	OnFolder, OnFile uint64
}

// Seccomp is a system call filter, in the kernel's terms.
type Seccomp struct {
	Program []Instruction
	Flags   uintptr
}

// Instruction is one instruction of classic BPF.
type Instruction struct {
	Code                uint16
	SkipTrue, SkipFalse uint8
	Value               uint32
}

// Inside holds the descriptors through which Symphony serves a confined command. The receiver must close
// them.
type Inside struct {
	// Listeners has a socket for each of [Confinement.Listen], or nil if that could not be opened.
	Listeners []*os.File
	// Notifications delivers the system calls that the seccomp filter hands to Symphony. It is nil if the
	// filter hands over none.
	Notifications *os.File

	supervisor int
}

// Processes returns the ids of the command's processes at this moment.
func (in Inside) Processes() []int { return descendants(in.supervisor, processTable()) }
