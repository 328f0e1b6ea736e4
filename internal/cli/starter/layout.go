package starter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

type role struct {
	Name  string
	Paths []string
}

// folderNames pairs each built-in role with the usual names of its folders.
var folderNames = [][2]string{
	{"db", "db database prisma migrations"},
	{"api", "api server backend"},
	{"frontend", "web webapp www frontend site dashboard"},
	{"ui", "ui components design-system"},
}

// roles returns, for each built-in role, the outermost folders that have one of its usual names and hold
// packages.
func roles(packages []manifest.Package) (found []role) {
	paths := map[string][]string{}
	for _, p := range withoutSamples(packages) {
		parts := strings.Split(p.Dir, "/")
		for depth, part := range parts[:min(len(parts), 3)] {
			if i := slices.IndexFunc(folderNames, func(r [2]string) bool { return slices.Contains(strings.Fields(r[1]), part) }); i >= 0 {
				paths[folderNames[i][0]] = append(paths[folderNames[i][0]], glob.Literal(strings.Join(parts[:depth+1], "/")))
				break
			}
		}
	}
	for _, r := range folderNames {
		// If many folders have the name, the name says nothing about the layout.
		if folders := slices.Compact(slices.Sorted(slices.Values(paths[r[0]]))); len(folders) > 0 && len(folders) <= 4 {
			if r[0] == "db" { // Migrations often lie outside the database package, or outside every package.
				folders = append(folders, "**/migrations/**", "**/prisma/**")
			}
			found = append(found, role{r[0], folders})
		}
	}
	return found
}

type guard struct {
	Path  string
	Users int
}

// guards returns up to three packages that at least two other packages, and a quarter of all packages,
// depend on.
func guards(packages []manifest.Package) (found []guard) {
	packages = withoutSamples(packages)
	users := map[string]int{}
	for _, p := range packages {
		for _, name := range p.DependsOn {
			users[name]++
		}
	}
	for _, p := range packages {
		path := glob.Literal(p.Dir)
		if p.Ecosystem == manifest.Go { // A Go package's subfolders are other packages.
			path += "/*.go"
		}
		if n := users[p.Name]; p.Dir != "." && n >= 2 && 4*n >= len(packages) {
			found = append(found, guard{path, n})
		}
	}
	slices.SortFunc(found, func(a, b guard) int { return cmp.Or(b.Users-a.Users, cmp.Compare(a.Path, b.Path)) })
	return found[:min(len(found), 3)]
}

func withoutSamples(packages []manifest.Package) []manifest.Package {
	return slices.DeleteFunc(slices.Clone(packages), func(p manifest.Package) bool { return toolchain.IsSample(p.Dir) })
}
