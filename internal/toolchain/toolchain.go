// Package toolchain reads what a repository's files say about how to set it up
// and verify it. It runs nothing.
package toolchain

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/symphony/symphony/internal/run"
)

// Find returns the toolchain of every project in a repository. A file that
// cannot be read or parsed counts as absent.
//
// Its commands run from the repository's root, and its gates from fast to slow. A gate's name
// depends only on its tool, its job and its folder, so it stays as the repository grows.
func Find(root fs.FS) run.Toolchain {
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
