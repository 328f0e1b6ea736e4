package codemap

import (
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/outline"
)

// A use is an interface that some lines of a source name.
type use struct {
	// symbol is unset for an operation or a table, which schema then names.
	symbol symbol
	schema ID
	lines  []int32
}

func (u use) id() ID {
	if u.schema != "" {
		return u.schema
	}
	return u.symbol.id()
}

// uses returns all that a source names, in its own file too.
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

// withTypes adds the types that the signatures of used things import: whoever
// calls login(request) depends on the type of request without naming it.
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
					uses = append(uses, use{symbol: s})
				}
			}
		}
	}
	return uses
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

// userFilter tells cheaply which sources may use some interfaces, so that only
// their names need resolving.
type userFilter struct {
	schemas *Schemas
	ids     map[ID]bool
	// names are those by which the interfaces can be reached. Go's members are apart.
	names, members map[string]bool
	// anyName says that a whole file or all of a module is among them.
	anyName bool
}

func (m *Map) userFilterFor(ids []ID) userFilter {
	q := userFilter{schemas: m.schemas, ids: map[ID]bool{}, names: map[string]bool{}, members: map[string]bool{}}
	for _, id := range ids {
		if _, ok := m.schemas.byID[id]; ok {
			q.ids[id] = true
		}
		for _, s := range m.symbols(id) {
			if s.whole() || strings.HasPrefix(s.decl.Name, outline.Star) || s.Open {
				q.anyName = true
			} else if _, member, ok := strings.Cut(s.decl.Name, "."); ok && s.isGo() {
				q.members[member] = true
			} else {
				q.names[s.decl.Name] = true
				for _, member := range s.decl.Members {
					q.members[member] = true
				}
			}
			if s.CommonJS {
				q.names["default"] = true
			}
		}
	}
	// A re-export may give a thing another name, and so may the next.
	for known := 0; known < len(q.names); {
		known = len(q.names)
		for i := range m.sources {
			for j := range m.sources[i].Decls {
				if d := &m.sources[i].Decls[j]; d.Target.Path != "" && d.Target.Path != d.Name && q.names[d.Target.Path] {
					q.names[d.Name] = true
				}
			}
		}
	}
	return q
}

func (q userFilter) mayUse(s *source) bool {
	if q.anyName {
		return true
	}
	if len(q.names) > 0 {
		for i := range s.Refs {
			for name := range strings.SplitSeq(s.Refs[i].Path, ".") {
				if name == outline.Star || q.names[name] {
					return true
				}
			}
		}
	}
	found := false
	for i := 0; i < len(s.Mentions) && !found && len(q.members)+len(q.ids) > 0; i++ {
		if m := s.Mentions[i]; m.As == outline.MaybeMember && q.members[m.Text] {
			found = true
		} else if len(q.ids) > 0 {
			q.schemas.resolveMention(m, func(id ID) { found = found || q.ids[id] })
		}
	}
	return found
}
