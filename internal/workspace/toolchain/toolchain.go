// Package toolchain reads what a repository's files say about how to set it up
// and verify it. It runs nothing.
package toolchain

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/config/gatespec"
)

// Find returns the toolchain of every project in a repository. A file that
// cannot be read or parsed counts as absent.
//
// Its commands run from the repository's root, and its gates from fast to slow. A gate's name
// depends only on its tool, its job and its folder, so it stays as the repository grows.
// A gate that would change source files or never end is adapted or left out, and has a [run.Flaw].
func Find(root fs.FS) gatespec.Toolchain {
	top := rootFolder(root)
	s := finder{root: top.root, files: listFiles(root)}
	s.generated = slices.DeleteFunc(slices.Clone(s.files), func(file string) bool { return !isGenerated(file) })
	s.visitProjects("go.mod", s.addGoModule)
	s.visitProjects("package.json", s.addNodePackage)
	s.visitProjects("Cargo.toml", s.addCrate)
	s.visitProjects("pyproject.toml", s.addPythonProject)
	if !s.hasTests() {
		s.addMakeGates(top)
	}
	for i := range s.found.Problems {
		s.found.Problems[i].OnlyTests = s.found.Problems[i].OnlyTests && !s.hasTests()
	}
	slices.SortStableFunc(s.gates, func(a, b foundGate) int { return cmp.Compare(a.kind, b.kind) })
	for _, g := range s.gates {
		s.found.Gates = append(s.found.Gates, g.Gate)
	}
	return s.found
}

// Recognize completes a gate of the settings whose name and command are those of
// a found gate, as `symphony init` writes it. The gate gets the found one's narrowing,
// and its rewrites unless the settings list them.
func Recognize(g gatespec.Gate, found []gatespec.Gate) gatespec.Gate {
	// Earlier releases wrote a pytest gate that replaced PYTHONPATH.
	command := strings.Replace(g.Run, "PYTHONPATH=src ", srcOnPath, 1)
	if i := slices.IndexFunc(found, func(f gatespec.Gate) bool { return f.Name == g.Name && f.Run == command }); i >= 0 {
		g.Found, g.Narrow = true, found[i].Narrow
		if g.Rewrites == nil {
			g.Rewrites = found[i].Rewrites
		}
	}
	return g
}

// ListedProblems returns the flaws of the found gates that the settings list unadapted.
func ListedProblems(problems []gatespec.Problem, listed []gatespec.Gate) (kept []gatespec.Problem) {
	for _, f := range problems {
		if i := slices.IndexFunc(listed, func(g gatespec.Gate) bool { return g.Run == f.Run }); i >= 0 {
			kept = append(kept, gatespec.Problem{Gate: listed[i].Name, Run: f.Run, Reason: f.Reason, Remedy: f.Remedy, Listed: true})
		}
	}
	return kept
}
