package codemap

import (
	"strings"

	"github.com/symphony/symphony/internal/codemap/locate"
	"github.com/symphony/symphony/internal/codemap/outline"
)

// A linker resolves the names that a map's sources use. It caches its answers without a lock, so each query
// makes its own linker.
type linker struct {
	*Map
	places   *locate.Locator
	resolved map[lookup]resolution
	goScopes map[goScopeKey]*goScope
}

func (m *Map) linker() *linker {
	return &linker{m, locate.New(m.tree), map[lookup]resolution{}, map[goScopeKey]*goScope{}}
}

// A resolution is what a name stands for.
type resolution struct {
	// symbols has the re-exports that lead to the declaration, and then the declaration itself.
	symbols []symbol
	// found is set if the declaration was found. missing is set if the declaration is certainly absent, and
	// is the ID that it would have. Neither is set for a name from a library, or when the linker cannot tell.
	found   bool
	missing ID
}

func (r resolution) through(hop symbol) resolution {
	if hop.decl.Kind != outline.Import {
		r.symbols = append([]symbol{hop}, r.symbols...)
	}
	return r
}

// resolve returns what a name means in a source.
func (l *linker) resolve(in *source, n outline.Name) resolution {
	if in.isGo() {
		return l.resolveGo(in, n)
	}
	return l.follow(in, n, nil)
}

// A lookup is a dotted name to find in a module's file.
type lookup struct{ file, path string }

// follow resolves a name in a JavaScript, TypeScript or Python module. seen has the lookups that led here,
// since re-exports may form a cycle.
func (l *linker) follow(in *source, n outline.Name, seen map[lookup]bool) resolution {
	place := locate.Place{Path: in.path}
	if n.From != "" {
		place = l.places.Find(in.path, n.From)
	}
	q := lookup{place.Path, n.Path}
	switch {
	case place.Path == "":
		return resolution{}
	case place.Absent:
		return absent(q)
	case n.Path == "":
		return resolution{found: true}
	case seen[q]:
		return absent(q)
	case seen != nil:
		seen[q] = true
		return l.lookUp(q, seen)
	}
	r, known := l.resolved[q]
	if !known {
		r = l.lookUp(q, map[lookup]bool{q: true})
		l.resolved[q] = r
	}
	return r
}

func absent(q lookup) resolution {
	if name, _, _ := strings.Cut(q.path, "."); name != "" && name != outline.Star {
		return resolution{missing: ID(q.file + "#" + name)}
	}
	return resolution{missing: ID(q.file)}
}

func (l *linker) lookUp(q lookup, seen map[lookup]bool) resolution {
	module := l.byPath[q.file]
	name, rest, _ := strings.Cut(q.path, ".")
	var r resolution
	switch {
	case module == nil: // The file is an asset, or a namespace package.
	case module.Whole:
		r = resolution{symbols: module.symbols(), found: module.Find(name) != nil}
	case name == outline.Star:
		return l.allExports(module, seen)
	default:
		r = l.member(module, name, rest, seen)
	}
	if !r.found && strings.HasSuffix(q.file, "__init__.py") {
		// A Python package also exports its modules.
		switch inner := l.follow(&source{path: q.file}, outline.Name{From: "." + name, Path: rest}, seen); {
		case inner.missing == "", !l.places.Find(q.file, "."+name).Absent:
			return inner
		case strings.HasPrefix(name, "__"):
			return resolution{}
		}
	}
	return r
}

// member finds a name among a module's own declarations, and then among its re-exports.
func (l *linker) member(module *source, name, rest string, seen map[lookup]bool) resolution {
	if d := module.Find(name); d != nil {
		if d.Target == (outline.Name{}) {
			return resolution{symbols: []symbol{{module, d}}, found: true}
		}
		r := l.follow(module, d.Target.Dot(rest), seen).through(symbol{module, d})
		r.found = r.missing == ""
		return r
	}
	if name == "default" && module.CommonJS {
		if rest == "" {
			rest = outline.Star
		}
		return l.lookUp(lookup{module.path, rest}, seen)
	}
	otherwise := absent(lookup{module.path, name})
	if module.Open || module.isPython() && strings.HasPrefix(name, "__") {
		otherwise = resolution{}
		if d := module.Find("default"); d != nil {
			otherwise.symbols = []symbol{{module, d}}
		}
	}
	stars := module.Declared(outline.Star)
	for i := range stars {
		switch r := l.follow(module, stars[i].Target.Dot(name).Dot(rest), seen); {
		case r.found:
			return r.through(symbol{module, &stars[i]})
		case r.missing == "":
			otherwise = resolution{symbols: append(otherwise.symbols, r.through(symbol{module, &stars[i]}).symbols...)}
		}
	}
	return otherwise
}

// allExports returns all that a module exports, for code that uses the module as a whole.
func (l *linker) allExports(module *source, seen map[lookup]bool) resolution {
	r := resolution{found: true}
	for _, s := range module.symbols() {
		if s.decl.Private {
			continue
		}
		r.symbols = append(r.symbols, s)
		if target := s.decl.Target; target.From != "" {
			if target.Path == "" {
				target.Path = outline.Star
			}
			r.symbols = append(r.symbols, l.follow(module, target, seen).symbols...)
		}
	}
	return r
}
