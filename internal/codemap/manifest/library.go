package manifest

import (
	"path"
	"slices"
	"strings"
)

// Library is a dependency from outside the repository.
type Library struct {
	Ecosystem Ecosystem `json:"ecosystem"`
	Manifest  string    `json:"manifest"`
	Name      string    `json:"name"`
	// Version is as written in the manifest. It may be a range, or empty.
	Version string `json:"version"`
}

// ListsLibraries reports whether a file is a manifest that can ask for libraries.
func ListsLibraries(file string) bool { return ecosystemOf(file) != "" && !IsTestData(file) }

func ecosystemOf(file string) Ecosystem {
	switch FormatOf(file, false) {
	case packageJSON, pnpmWorkspace:
		return Node
	case goMod:
		return Go
	case cargoTOML:
		return Cargo
	case pyproject, requirements:
		return Python
	default:
		return ""
	}
}

// Libraries returns the libraries that one manifest depends on. A package of the graph does not count as a
// library.
func (fs Files) Libraries(file string, g Graph) []Library {
	return fs.libraries(file, g, func(Dependency) bool { return true })
}

// ChosenVersions returns the [Files.Libraries] whose version the manifest itself chooses. It leaves out those
// that accept any version, or that take it from a catalog or from the workspace's root.
func (fs Files) ChosenVersions(file string, g Graph) []Library {
	return fs.libraries(file, g, func(d Dependency) bool {
		return d.Version != "" && d.Version != "*" && !strings.HasPrefix(d.Version, "catalog:")
	})
}

func (fs Files) libraries(file string, g Graph, wanted func(Dependency) bool) []Library {
	ecosystem := ecosystemOf(file)
	if fs[file] == nil {
		return nil
	}
	ours := map[string]bool{}
	for _, p := range g.Packages {
		switch {
		case p.Ecosystem != ecosystem:
		case ecosystem == Go:
			ours[fs.in(p.Root, goMod).Name] = true
		default:
			ours[p.Name] = true
		}
	}
	var libraries []Library
	for _, d := range slices.Concat(fs[file].Dependencies, fs[file].Shared) {
		if !wanted(d) {
			continue
		}
		if d.Inherited {
			d, _ = fs.inherit(d, path.Dir(file), map[Ecosystem]Format{Node: pnpmWorkspace, Cargo: cargoTOML}[ecosystem])
		}
		library := Library{ecosystem, file, d.Name, d.Version}
		if !d.Local && !ours[d.Name] && !slices.Contains(libraries, library) {
			libraries = append(libraries, library)
		}
	}
	return libraries
}

// inherit returns the workspace's definition of a dependency that a member inherits. It also returns the
// folder to which the dependency's path is relative.
func (fs Files) inherit(d Dependency, dir string, format Format) (Dependency, string) {
	root := fs.workspaceOf(dir, format)
	for _, shared := range fs.in(root, format).Shared {
		if shared.Name == d.Name {
			return shared, root
		}
	}
	return d, dir
}
