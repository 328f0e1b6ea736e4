package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Package is a unit that is built and tested by itself.
type Package struct {
	// Name is the package's name in its ecosystem. For Go, it is the import path.
	Name string `json:"name"`
	// Dir is the package's folder, or "." for the repository's root.
	Dir string `json:"dir"`
	// DependsOn names the packages of this repository that the package needs directly.
	DependsOn []string `json:"dependsOn"`
	// TestsDependOn names the packages that only a Go package's tests import.
	TestsDependOn []string  `json:"testsDependOn,omitempty"`
	Ecosystem     Ecosystem `json:"ecosystem"`
	// Root is the folder of the package's workspace or Go module. The package's tools run there.
	Root string `json:"root"`

	// global is set if the workspace's root depends on the package, as on shared lint settings. A change to
	// such a package affects all packages.
	global bool
}

// Graph holds a repository's packages, sorted by folder. The caller must not modify it.
type Graph struct {
	Packages []Package `json:"packages"`
}

// Build returns the packages that a repository's manifests describe.
func Build(fs Files) Graph {
	all := append([]Package{}, slices.Concat(fs.nodePackages(), fs.goPackages(), fs.crates(), fs.pythonProjects())...)
	for i := range all {
		p := &all[i]
		p.DependsOn = sortedNames(p.DependsOn, p.Name)
		if p.TestsDependOn != nil {
			p.TestsDependOn = sortedNames(p.TestsDependOn, append(slices.Clip(p.DependsOn), p.Name)...)
		}
	}
	slices.SortFunc(all, func(a, b Package) int {
		return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Ecosystem, b.Ecosystem))
	})
	return Graph{all}
}

// sortedNames sorts names, and removes duplicates, empty names and the names in leftOut. It never returns
// nil.
func sortedNames(names []string, leftOut ...string) []string {
	slices.Sort(names)
	return append([]string{}, slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return name == "" || slices.Contains(leftOut, name)
	})...)
}

// Owner returns the innermost package that holds a file. Where packages share a
// folder, the file's language decides.
func (g Graph) Owner(file string) (Package, bool) {
	if owners := g.owners(file); len(owners) > 0 {
		return g.Packages[owners[0]], true
	}
	return Package{}, false
}

// owners returns the indexes of the packages that a file may be part of.
func (g Graph) owners(file string) []int {
	language, home := languageOf(file), path.Dir(file)
	for dir := home; ; dir = path.Dir(dir) {
		var found []int
		i, _ := slices.BinarySearchFunc(g.Packages, dir, func(p Package, dir string) int { return cmp.Compare(p.Dir, dir) })
		for ; i < len(g.Packages) && g.Packages[i].Dir == dir; i++ {
			switch p := g.Packages[i]; {
			case p.Ecosystem == Go && language == Go && dir != home && !IsTestData(file):
				// The file's own package was deleted, and other packages may still import it. The outer package
				// is not the owner.
			case p.Ecosystem == language:
				return []int{i}
			case dir != "." || len(g.Packages) == 1:
				// Another file at the root, such as a Makefile, gets no owner, so that it affects all packages.
				found = append(found, i)
			}
		}
		if found != nil || dir == "." || dir == "/" {
			return found
		}
	}
}

// projectWideFiles affect every package of their ecosystem beneath their folder.
var projectWideFiles = map[string]Ecosystem{
	"go.mod": Go, "go.sum": Go, "go.work": Go, "go.work.sum": Go,
	"Cargo.toml": Cargo, "Cargo.lock": Cargo, "pyproject.toml": Python, "uv.lock": Python,
}

// Affected returns the packages that hold these files, and all that depend on
// them, directly or not. A file outside every package affects them all.
func (g Graph) Affected(files []string) (packages []Package, all bool) {
	type key struct {
		Ecosystem
		name string
	}
	dependants := map[key][]int{}
	for i, p := range g.Packages {
		for _, name := range p.DependsOn {
			dependants[key{p.Ecosystem, name}] = append(dependants[key{p.Ecosystem, name}], i)
		}
	}
	var queue []int
	for _, file := range files {
		owners := g.owners(file)
		if len(owners) == 0 {
			return slices.Clone(g.Packages), true
		}
		queue = append(append(queue, owners...), g.affectedByProjectFile(file)...)
	}
	reached, changed := make([]bool, len(g.Packages)), map[key]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if p := g.Packages[queue[0]]; p.global {
			return slices.Clone(g.Packages), true
		} else if k := (key{p.Ecosystem, p.Name}); !changed[k] {
			changed[k], queue = true, append(queue, dependants[k]...)
		}
		reached[queue[0]] = true
	}
	for i, p := range g.Packages {
		// Nothing imports a test, so a package that is affected only through its tests affects no other
		// package.
		if reached[i] || slices.ContainsFunc(p.TestsDependOn, func(name string) bool { return changed[key{p.Ecosystem, name}] }) {
			packages = append(packages, p)
		}
	}
	return packages, false
}

func (g Graph) affectedByProjectFile(file string) (positions []int) {
	ecosystem, ok := projectWideFiles[path.Base(file)]
	if !ok {
		return nil
	}
	dir := path.Dir(file)
	for i, p := range g.Packages {
		if p.Ecosystem == ecosystem && strings.HasPrefix(p.Dir+"/", prefix(dir)) {
			positions = append(positions, i)
		}
	}
	return positions
}
