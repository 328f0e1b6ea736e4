package locate

import (
	"path"
	"strings"

	"github.com/symphony/symphony/internal/codemap/manifest"
)

const pythonPackage = "__init__.py"

// pythonModule returns a module's file. A namespace package has no file, so the result is the path that its
// __init__.py would have.
func (l *Locator) pythonModule(dir, dotted string) Place {
	name := strings.TrimLeft(dotted, ".")
	inner := strings.ReplaceAll(name, ".", "/")
	var roots []string
	if dots := len(dotted) - len(name); dots > 0 {
		roots = []string{path.Join(dir, strings.Repeat("../", dots-1))}
	} else {
		roots = l.pythonRoots(dir)
	}
	for _, root := range roots {
		stem := path.Join(root, inner)
		for _, file := range []string{path.Join(stem, pythonPackage), stem + ".py", stem + ".pyi"} {
			if l.has(file) {
				return Place{Path: file}
			}
		}
	}
	top, _, _ := strings.Cut(name, ".")
	for _, root := range roots {
		switch stem := path.Join(root, inner); {
		case l.hasFolder(stem):
			return Place{Path: path.Join(stem, pythonPackage)}
		case name != dotted, l.has(path.Join(root, top, pythonPackage)):
			return Place{stem + ".py", true}
		}
	}
	return Place{}
}

// pythonRoots guesses sys.path for a file in dir. It returns the folders from dir upward that are not
// packages, and the folders of the repository's Python projects.
func (l *Locator) pythonRoots(dir string) []string {
	var roots []string
	for ; ; dir = path.Dir(dir) {
		if !l.has(path.Join(dir, pythonPackage)) {
			roots = append(roots, dir, path.Join(dir, "src"))
		}
		if dir == "." {
			break
		}
	}
	for _, p := range l.Graph.Packages {
		if p.Ecosystem == manifest.Python {
			roots = append(roots, p.Dir, path.Join(p.Dir, "src"))
		}
	}
	return roots
}
