package srt

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/symphony/symphony/internal/proc"
)

// settings is the part of the runtime's configuration that Symphony uses.
type settings struct {
	Filesystem struct {
		DenyRead   []any `json:"denyRead"`
		AllowRead  []any `json:"allowRead"`
		AllowWrite []any `json:"allowWrite"`
		DenyWrite  []any `json:"denyWrite"`
	} `json:"filesystem"`
	Network struct {
		// Any list of domains closes the network. Symphony's proxy decides which hosts are allowed.
		AllowedDomains      []string `json:"allowedDomains,omitzero"`
		DeniedDomains       []string `json:"deniedDomains"`
		AllowLocalBinding   bool     `json:"allowLocalBinding"`
		AllowUnixSockets    []string `json:"allowUnixSockets"`
		AllowAllUnixSockets bool     `json:"allowAllUnixSockets"`
	} `json:"network"`
	// Credentials stay hidden even if the runtime would allow them by itself.
	Credentials struct {
		Files []credential `json:"files,omitempty"`
	} `json:"credentials"`
	Ripgrep struct {
		Command string `json:"command"`
	} `json:"ripgrep"`
	// Trustd lets programs on macOS check certificates, as all that are written in Go must.
	Trustd bool `json:"enableWeakerNetworkIsolation"`
}

type credential struct {
	Path string `json:"path"`
	Mode string `json:"mode"`
}

// literal is a path in which * and [ have no special meaning.
type literal struct {
	Path    string `json:"path"`
	Literal bool   `json:"literal"`
}

// sharedFolders are those that the runtime lets every command write to. The user's own Claude Code works in them.
var sharedFolders = []string{"/tmp/claude", "/private/tmp/claude"}

func (p Policy) settings() (s settings) {
	files, network := &s.Filesystem, &s.Network
	read := slices.Concat(p.Read, p.Write)
	// The runtime allows reading unless it is denied, so the allow-list starts by denying all at the top.
	hide := slices.Concat(p.Hide, slices.DeleteFunc(topFolders(), func(dir string) bool { return proc.Within(dir, read...) }))
	// A denial of writing holds for all beneath it, so it is only for what lies in a writable folder.
	readOnly := slices.DeleteFunc(slices.Concat(p.Read, p.Hide), func(path string) bool {
		return !proc.Within(path, p.Write...) || slices.ContainsFunc(p.Write, func(dir string) bool { return proc.Within(dir, path) })
	})
	for _, dir := range sharedFolders {
		if !proc.Within(dir, p.Write...) {
			readOnly = append(readOnly, dir)
		}
		if !proc.Within(dir, read...) {
			s.Credentials.Files = append(s.Credentials.Files, credential{dir, "deny"})
		}
	}
	files.DenyRead, files.AllowRead = literals(hide), literals(slices.Concat(read, p.Sockets))
	files.AllowWrite, files.DenyWrite = literals(p.Write), literals(readOnly)

	s.Ripgrep.Command = "true" // It would only search the runtime's own folder, for files to protect.

	if network.DeniedDomains = []string{}; !p.OpenNetwork {
		network.AllowedDomains = []string{}
	}
	// Tests start servers on any port, and make sockets in the folders that they write to.
	// Seatbelt cannot tell such a server from one of the user's.
	network.AllowLocalBinding, network.AllowUnixSockets, s.Trustd = true, slices.Concat(p.Sockets, p.Write), true
	// On Linux the runtime refuses all sockets or none. A socket in a hidden folder is still out of reach.
	network.AllowAllUnixSockets = runtime.GOOS == "linux"
	if runtime.GOOS == "darwin" {
		files.DenyRead = append(files.DenyRead, "/dev/ttys*") // These are the user's terminals.
	}
	return s
}

// topFolders returns the entries of the root, except the kernel's own and the symbolic links.
// A link such as /etc on macOS must stay readable, and what it leads to has its own rule.
func topFolders() (paths []string) {
	entries, _ := os.ReadDir("/") // If this fails, the probe finds that files can be read.
	for _, e := range entries {
		if e.Type() != os.ModeSymlink && !slices.Contains([]string{"dev", "proc", "sys"}, e.Name()) {
			paths = append(paths, filepath.Join("/", e.Name()))
		}
	}
	return paths
}

func literals(paths []string) []any {
	entries := []any{}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		entries = append(entries, literal{path, true})
	}
	return entries
}
