package codemap

import (
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/outline"
)

// A goScope is what the files of a Go package declare.
type goScope struct {
	idPrefix, clause string
	names            map[string][]symbol
	// members has the methods and unexported fields of each type.
	members map[string][]symbol
	// opaque are the files that could not be outlined, and so may declare anything.
	opaque []symbol
}

type goScopeKey struct {
	dir, clause string
	tests       bool
}

// ownScope returns the package that a source belongs to.
func (l *linker) ownScope(s *source) *goScope {
	if s.Ignored {
		return l.goScope(goScopeKey{s.path, s.Package, true}, []*source{s})
	}
	dir := path.Dir(s.path)
	return l.goScope(goScopeKey{dir, s.Package, s.isTest()}, l.goFolders[dir])
}

// importedScope returns the package in a folder, as an importer sees it.
func (l *linker) importedScope(importer *source, dir string) *goScope {
	key := goScopeKey{dir: dir, tests: importer.isTest() && path.Dir(importer.path) == dir}
	for _, s := range l.goFolders[dir] {
		if s.Package != "" && !s.isTest() {
			key.clause = s.Package
			break
		}
	}
	return l.goScope(key, l.goFolders[dir])
}

func (l *linker) goScope(key goScopeKey, files []*source) *goScope {
	if scope := l.goScopes[key]; scope != nil {
		return scope
	}
	scope := &goScope{idPrefix: goIDPrefix(key.dir), clause: key.clause, names: map[string][]symbol{}, members: map[string][]symbol{}}
	for _, s := range files {
		if s.isTest() && !key.tests || s.Package != key.clause && s.Package != "" {
			continue
		}
		if s.Open {
			scope.opaque = append(scope.opaque, symbol{source: s})
		}
		for i := range s.Decls {
			d := &s.Decls[i]
			if owner, _, isMember := strings.Cut(d.Name, "."); isMember {
				scope.members[owner] = append(scope.members[owner], symbol{s, d})
			} else {
				scope.names[d.Name] = append(scope.names[d.Name], symbol{s, d})
			}
		}
	}
	l.goScopes[key] = scope
	return scope
}

func (s *goScope) find(name string) resolution {
	switch found := s.names[name]; {
	case found != nil:
		return resolution{symbols: found, found: true}
	case s.opaque != nil:
		return resolution{symbols: s.opaque}
	}
	return resolution{missing: ID(s.idPrefix + "#" + name)}
}

func (l *linker) resolveGo(in *source, n outline.Name) resolution {
	if n.From != "" {
		switch place := l.places.Find(in.path, n.From); {
		case place.Path == "":
			return resolution{}
		case n.Path != "" && n.Path != outline.Star:
			return l.importedScope(in, place.Path).find(n.Path)
		case l.goFolders[place.Path] == nil:
			return resolution{missing: ID(goIDPrefix(place.Path))}
		}
		return resolution{found: true}
	}
	name, rest, selects := strings.Cut(n.Path, ".")
	r := l.ownScope(in).find(name)
	if r.found {
		return r
	}
	// The name may come from a dot import, or be a package whose name differs from its import path.
	for _, imported := range in.Refs {
		if imported.From == "" || imported.Path != outline.Star && (imported.Path != "" || !selects) {
			continue
		}
		place := l.places.Find(in.path, imported.From)
		if place.Path == "" {
			r.missing = ""
		} else if scope := l.importedScope(in, place.Path); imported.Path == outline.Star && scope.names[name] != nil {
			return scope.find(name)
		} else if selects && scope.clause == name {
			return scope.find(rest)
		}
	}
	return r
}

// goMembers finds the fields and methods that a source selects, without type information. It assumes that
// x.Name may be a member of any type that the source can reach, through the symbols that it names and the
// members that it selects.
func (l *linker) goMembers(in *source, named []symbol, visit func(symbol, []int32)) {
	selected := map[string][]int32{}
	for _, m := range in.Mentions {
		if m.As == outline.MaybeMember {
			selected[m.Text] = m.Lines
		}
	}
	held := map[*outline.Decl]bool{}
	for queue := slices.Clone(named); len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if s.decl == nil || held[s.decl] {
			continue
		}
		held[s.decl] = true
		for _, t := range s.decl.Types {
			if t.Member == "" || selected[t.Member] != nil {
				queue = append(queue, l.resolveGo(s.source, t.Name).symbols...)
			}
		}
		if s.decl.Kind != outline.Type {
			continue
		}
		for _, name := range s.decl.Members {
			if lines := selected[name]; lines != nil {
				visit(s, lines)
			}
		}
		for _, member := range l.ownScope(s.source).members[s.decl.Name] {
			name := member.decl.Name[len(s.decl.Name)+1:]
			if lines := selected[name]; lines != nil && (token.IsExported(name) || path.Dir(member.path) == path.Dir(in.path)) {
				visit(member, lines)
				queue = append(queue, member)
			}
		}
	}
}
