// Package toolchain reads what a repository's files say about how to set it up
// and verify it. It runs nothing.
package toolchain

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/symphony/symphony/internal/run"
)

// Toolchain holds shell commands, all to be run from the repository's root.
type Toolchain struct {
	Setup []Step
	// Gates run from fast to slow. A gate's name depends only on its tool, its
	// job and its folder, so it stays the same as the repository grows.
	Gates []run.Gate
	// Regenerate maps a lockfile's pattern to the command that rebuilds it.
	Regenerate map[string]string
}

// Step is one command that prepares a workspace.
type Step struct {
	Run string
	// Inputs are the patterns of the files whose change means it must run again.
	Inputs []string
}

// Find returns the toolchain of every project in a repository. A file that
// cannot be read or parsed counts as absent.
func Find(root fs.FS) Toolchain {
	s := survey{root: root, files: listFiles(root)}
	s.projects("go.mod", s.goModule)
	s.projects("package.json", s.nodePackage)
	s.projects("Cargo.toml", s.crate)
	s.projects("pyproject.toml", s.pythonProject)
	if !slices.ContainsFunc(s.gates, func(g stagedGate) bool { return g.stage == testing }) {
		s.makefile(folder{root, "."})
	}
	slices.SortStableFunc(s.gates, func(a, b stagedGate) int { return cmp.Compare(a.stage, b.stage) })
	for _, g := range s.gates {
		s.found.Gates = append(s.found.Gates, g.Gate)
	}
	return s.found
}
