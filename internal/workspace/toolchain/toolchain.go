// Package toolchain finds the commands that set up and verify a repository, from its manifests, lockfiles
// and makefiles. It also traces a command, to find the scripts that the command runs and the tools that
// would rewrite files or never end.
//
// The package runs nothing. It returns the types of package gatespec. Package workspace runs the setup
// steps, and the engine runs the gates.
package toolchain

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/config/gatespec"
)

// Find returns the toolchain of every project in a repository. A file that cannot be read or parsed counts
// as absent.
//
// The commands run from the repository's root, and the gates are ordered from fast to slow. A gate's name
// depends only on its tool, its job and its folder, so the name stays the same as the repository grows. A
// gate that would change source files or never end is adapted or left out, and gets a [gatespec.Problem].
func Find(root fs.FS) gatespec.Toolchain {
	top := rootFolder(root)
	f := finder{root: top.root, files: listFiles(root)}
	f.generated = slices.DeleteFunc(slices.Clone(f.files), func(file string) bool { return !isGenerated(file) })
	f.visitProjects("go.mod", f.addGoModule)
	f.visitProjects("package.json", f.addNodePackage)
	f.visitProjects("Cargo.toml", f.addCrate)
	f.visitProjects("pyproject.toml", f.addPythonProject)
	if !f.hasTests() {
		f.addMakeGates(top)
	}
	for i := range f.found.Problems {
		f.found.Problems[i].OnlyTests = f.found.Problems[i].OnlyTests && !f.hasTests()
	}
	slices.SortStableFunc(f.gates, func(a, b foundGate) int { return cmp.Compare(a.kind, b.kind) })
	for _, g := range f.gates {
		f.found.Gates = append(f.found.Gates, g.Gate)
	}
	return f.found
}

// Recognize completes g, a gate from the settings, if it has the name and command of a found gate, as
// `symphony init` writes it. g gets the found gate's Narrow. It also gets the found gate's Rewrites, unless
// the settings give their own.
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

// ListedProblems returns the problems of those found gates that the settings list with their original,
// unadapted command.
func ListedProblems(problems []gatespec.Problem, listed []gatespec.Gate) (kept []gatespec.Problem) {
	for _, p := range problems {
		if i := slices.IndexFunc(listed, func(g gatespec.Gate) bool { return g.Run == p.Run }); i >= 0 {
			kept = append(kept, gatespec.Problem{Gate: listed[i].Name, Run: p.Run, Reason: p.Reason, Remedy: p.Remedy, Listed: true})
		}
	}
	return kept
}
