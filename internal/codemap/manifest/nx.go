package manifest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

func readNxProject(content []byte) *File {
	p := readJSON[struct {
		Name                 string
		ImplicitDependencies []string
	}](content)
	f := &File{Name: p.Name}
	for _, name := range p.ImplicitDependencies {
		f.Dependencies = append(f.Dependencies, Dependency{Name: name})
	}
	return f
}

var scriptImport = regexp.MustCompile(`\b(?:from|import|require)\s*\(?\s*['"]([^'"\s]+)['"]`)

func readScriptImports(content []byte) *File {
	f := &File{}
	for _, m := range scriptImport.FindAllSubmatch(content, -1) {
		f.Imports = append(f.Imports, string(m[1]))
	}
	return f
}

// withNx adds the Nx projects that have no package.json, and the dependencies that Nx finds in imports and
// in implicitDependencies. Outside an Nx workspace it adds nothing, since no project.json or script has been
// read.
func (fs Files) withNx(packages []Package) []Package {
	projects := slices.DeleteFunc(fs.folders(nxProject), func(dir string) bool { return IsTestData(dir + "/") })
	if projects != nil && projects[0] != "." {
		packages = slices.DeleteFunc(packages, func(p Package) bool { return p.Dir == "." })
	}
	for _, dir := range projects {
		if !slices.ContainsFunc(packages, func(p Package) bool { return p.Dir == dir }) {
			packages = append(packages, Package{Name: cmp.Or(fs.in(dir, nxProject).Name, path.Base(dir)), Dir: dir, Ecosystem: Node, Root: "."})
		}
	}
	slices.SortFunc(packages, func(a, b Package) int { return cmp.Compare(a.Dir, b.Dir) })
	g, named := Graph{packages}, map[string]string{}
	for _, p := range packages {
		named[p.Name] = p.Name
	}
	for i := range packages {
		packages[i].DependsOn = append(packages[i].DependsOn, fs.implicit(packages[i], packages)...)
	}

	_, base := fs.Above(".", "tsconfig.base.json")
	paths := cmp.Or(base, fs.in(".", tsconfig))
	for file, f := range fs {
		if len(f.Imports) == 0 || languageOf(file) != Node {
			continue
		}
		for _, i := range g.owners(file) {
			for _, imported := range f.Imports {
				name, _ := SplitSpecifier(imported)
				targets, _ := paths.Expand(imported)
				if strings.HasPrefix(imported, ".") {
					targets = []string{path.Join(path.Dir(file), imported)}
				}
				for _, target := range targets {
					owner, _ := g.Owner(path.Join(target, "index.ts"))
					name = owner.Name
				}
				packages[i].DependsOn = append(packages[i].DependsOn, named[name])
			}
		}
	}
	return packages
}

func (fs Files) implicit(p Package, all []Package) (names []string) {
	for _, d := range fs.in(p.Dir, nxProject).Dependencies {
		for _, other := range all {
			if ok, _ := path.Match(d.Name, cmp.Or(fs.in(other.Dir, nxProject).Name, other.Name)); ok || d.Name == "*" {
				names = append(names, other.Name)
			}
		}
	}
	return names
}
