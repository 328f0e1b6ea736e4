package codemap

import (
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/outline"
)

// A use is an interface that some lines of a source name.
type use struct {
	// symbol is set for a declaration in code, and schema for an operation or a table.
	symbol symbol
	schema ID
	lines  []int32
	// inSignature is set for a type that the lines do not name, but that is in the signature of something they name.
	inSignature bool
}

func (u use) id() ID {
	if u.schema != "" {
		return u.schema
	}
	return u.symbol.id()
}

// uses returns every interface that a source names, including those that the source itself declares.
func (l *linker) uses(in *source) []use {
	var all []use
	var named []symbol
	for _, ref := range in.Refs {
		for _, s := range l.resolve(in, ref.Name).symbols {
			all, named = append(all, use{symbol: s, lines: ref.Lines}), append(named, s)
		}
	}
	if in.isGo() {
		l.goMembers(in, named, func(s symbol, lines []int32) { all = append(all, use{symbol: s, lines: lines}) })
	}
	for _, m := range in.Mentions {
		l.schemas.resolveMention(m, func(id ID) { all = append(all, use{schema: id, lines: m.Lines}) })
	}
	return all
}

// withTypes adds the imported types in the signatures of the used interfaces. A caller of login(request)
// depends on the type of request without naming that type.
func (l *linker) withTypes(uses []use) []use {
	done := map[*outline.Decl]bool{nil: true}
	for _, u := range uses {
		if done[u.symbol.decl] {
			continue
		}
		done[u.symbol.decl] = true
		for _, t := range u.symbol.decl.Types {
			if t.Member == "" {
				for _, s := range l.resolve(u.symbol.source, t.Name).symbols {
					uses = append(uses, use{symbol: s, lines: u.lines, inSignature: true})
				}
			}
		}
	}
	return uses
}

// usesOfOthers returns what a source uses from other files, with the imported types in those signatures. It leaves
// out re-exports.
func (l *linker) usesOfOthers(in *source) []use {
	return slices.DeleteFunc(l.withTypes(l.uses(in)), func(u use) bool {
		if u.schema != "" {
			return l.schemas.byID[u.schema].File == in.path
		}
		return u.symbol.source == in || !u.symbol.whole() && u.symbol.decl.Kind == ReExport
	})
}

// users returns the files that name any of these interfaces of other files.
func (m *Map) users(ids []ID) []string {
	wanted, filter := map[ID]bool{}, m.userFilterFor(ids)
	for _, id := range ids {
		wanted[id] = true
	}
	var files []string
	l := m.linker()
	for i := range m.sources {
		s := &m.sources[i]
		isWanted := func(u use) bool {
			return u.symbol.source != s && wanted[u.id()] && (u.schema == "" || m.schemas.byID[u.schema].File != s.path)
		}
		if filter.mayUse(s) && slices.ContainsFunc(l.uses(s), isWanted) {
			files = append(files, s.path)
		}
	}
	return files
}

// A userFilter cheaply rules out the sources that cannot use some interfaces. Only the remaining sources
// need their names resolved.
type userFilter struct {
	schemas *Schemas
	ids     map[ID]bool
	// names are the names by which code can refer to the interfaces. members are the names of Go fields and
	// methods.
	names, members map[string]bool
	// anyName is set if one of the interfaces is a whole file or a whole module.
	anyName bool
}

func (m *Map) userFilterFor(ids []ID) userFilter {
	f := userFilter{schemas: m.schemas, ids: map[ID]bool{}, names: map[string]bool{}, members: map[string]bool{}}
	for _, id := range ids {
		if _, ok := m.schemas.byID[id]; ok {
			f.ids[id] = true
		}
		for _, s := range m.symbols(id) {
			if s.whole() || strings.HasPrefix(s.decl.Name, outline.Star) || s.Open {
				f.anyName = true
			} else if _, member, ok := strings.Cut(s.decl.Name, "."); ok && s.isGo() {
				f.members[member] = true
			} else {
				f.names[s.decl.Name] = true
				for _, member := range s.decl.Members {
					f.members[member] = true
				}
			}
			if s.CommonJS {
				f.names["default"] = true
			}
		}
	}
	// A re-export may rename an interface, and another re-export may rename it again.
	for known := 0; known < len(f.names); {
		known = len(f.names)
		for i := range m.sources {
			for j := range m.sources[i].Decls {
				if d := &m.sources[i].Decls[j]; d.Target.Path != "" && d.Target.Path != d.Name && f.names[d.Target.Path] {
					f.names[d.Name] = true
				}
			}
		}
	}
	return f
}

func (f userFilter) mayUse(s *source) bool {
	if f.anyName {
		return true
	}
	if len(f.names) > 0 {
		for i := range s.Refs {
			for name := range strings.SplitSeq(s.Refs[i].Path, ".") {
				if name == outline.Star || f.names[name] {
					return true
				}
			}
		}
	}
	found := false
	for i := 0; i < len(s.Mentions) && !found && len(f.members)+len(f.ids) > 0; i++ {
		if m := s.Mentions[i]; m.As == outline.MaybeMember && f.members[m.Text] {
			found = true
		} else if len(f.ids) > 0 {
			f.schemas.resolveMention(m, func(id ID) { found = found || f.ids[id] })
		}
	}
	return found
}
