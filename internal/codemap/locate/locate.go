// Package locate resolves an import to the file or folder that it names, by the rules of Go, Python, Node
// and TypeScript. Package outline finds the imports, and package manifest reads the settings that affect
// them. It does no I/O.
package locate

import (
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/manifest"
)

// Place is where an import leads. The zero Place is outside the repository.
type Place struct {
	Path string
	// Absent is set if the repository has nothing at that place yet. Path is then the most likely path.
	Absent bool
}

// Tree is a commit's files and what its manifests say.
type Tree struct {
	// Paths are sorted, and Blobs has an entry for each path.
	Paths     []string
	Blobs     map[string]string
	Manifests manifest.Files
	Graph     manifest.Graph
}

func (t Tree) has(file string) bool { return t.Blobs[file] != "" }

func (t Tree) hasFolder(dir string) bool {
	i, _ := slices.BinarySearch(t.Paths, dir+"/")
	return dir == "." || i < len(t.Paths) && strings.HasPrefix(t.Paths[i], dir+"/")
}

// A Locator resolves imports in one tree. It caches its answers, and is not safe for concurrent use.
type Locator struct {
	Tree
	places  map[importKey]Place
	aliases map[string][]aliasConfig
	// packages has the folders of Node's packages and Go's modules by name.
	packages map[packageKey]string
}

type importKey struct{ dir, extension, specifier string }

type packageKey struct {
	manifest.Ecosystem
	name string
}

// New returns a locator for a tree.
func New(t Tree) *Locator {
	l := &Locator{Tree: t, places: map[importKey]Place{}, aliases: map[string][]aliasConfig{}, packages: map[packageKey]string{}}
	for _, p := range slices.Backward(t.Graph.Packages) {
		if p.Ecosystem != manifest.Go {
			l.packages[packageKey{p.Ecosystem, p.Name}] = p.Dir
		} else if _, module := t.Manifests.Above(p.Root, "go.mod"); module != nil {
			l.packages[packageKey{p.Ecosystem, module.Name}] = p.Root
		}
	}
	return l
}

// Find resolves the import specifier in the file importer. The result is a folder for Go, and a file for
// other languages.
func (l *Locator) Find(importer, specifier string) Place {
	dir, _ := path.Split(importer)
	q := importKey{dir, path.Ext(importer), specifier}
	place, known := l.places[q]
	if known {
		return place
	}
	switch dir = path.Clean(dir); q.extension {
	case ".go":
		place = l.goPackage(dir, specifier)
	case ".py", ".pyi":
		place = l.pythonModule(dir, specifier)
	default:
		place = l.script(dir, specifier, q.extension)
	}
	if strings.HasPrefix(place.Path, "../") || manifest.IsVendored(place.Path) {
		place = Place{}
	}
	l.places[q] = place
	return place
}

// goPackage finds a Go package in the module whose path is the longest prefix of the import path.
func (l *Locator) goPackage(dir, imported string) Place {
	ownRoot, own := l.Manifests.Above(dir, "go.mod")
	if own == nil {
		return Place{}
	}
	for module := imported; module != "." && module != "/"; module = path.Dir(module) {
		root, ours := l.packages[packageKey{manifest.Go, module}]
		if module == own.Name {
			root, ours = ownRoot, true
		}
		if ours {
			folder := path.Join(root, strings.TrimPrefix(imported, module))
			return Place{folder, !l.hasFolder(folder)}
		}
		if slices.ContainsFunc(own.Dependencies, func(d manifest.Dependency) bool { return d.Name == module }) {
			break
		}
	}
	return Place{}
}
