package codemap

import (
	"cmp"
	"slices"

	"github.com/symphony/symphony/internal/glob"
)

// DeclaredIn returns the interfaces that the matching files declare, sorted by file and line. It leaves out
// re-exports, and what is private to a Go or Python package.
func (m *Map) DeclaredIn(paths glob.Set) []Interface {
	var ids []ID
	files := m.matching(paths)
	for file := range files {
		if s := m.byPath[file]; s != nil {
			for _, declared := range s.symbols() {
				if declared.listed() {
					ids = append(ids, declared.id())
				}
			}
		}
	}
	for id, declared := range m.schemas.byID {
		if files[declared.File] {
			ids = append(ids, id)
		}
	}
	return m.interfaces(ids)
}

func (m *Map) matching(paths glob.Set) map[string]bool {
	files := map[string]bool{}
	for _, file := range paths.Select(m.tree.Paths) {
		files[file] = true
	}
	return files
}

// Users returns the files that use an interface, sorted. It leaves out the file that declares the interface.
func (m *Map) Users(id ID) []string { return m.users([]ID{id}) }

// Hub is a file that several other files use.
type Hub struct {
	File string `json:"file"`
	// Users is the number of files that use the hub.
	Users int `json:"users"`
}

// Hubs returns up to n files with the most users. A hub has at least two users. The first call resolves
// every import of the commit.
func (m *Map) Hubs(n int) []Hub {
	hubs := m.hubs()
	return slices.Clone(hubs[:max(0, min(n, len(hubs)))])
}

func (m *Map) rankHubs() []Hub {
	users, l := map[string]int{}, m.linker()
	var used []string
	for i := range m.sources {
		s := &m.sources[i]
		used = used[:0]
		for _, ref := range s.Refs {
			for _, found := range l.resolve(s, ref.Name).symbols {
				used = append(used, found.path)
			}
		}
		for _, mention := range s.Mentions {
			m.schemas.resolveMention(mention, func(id ID) { used = append(used, m.schemas.byID[id].File) })
		}
		for _, file := range distinct(used) {
			if file != s.path {
				users[file]++
			}
		}
	}
	var hubs []Hub
	for file, count := range users {
		if count > 1 {
			hubs = append(hubs, Hub{file, count})
		}
	}
	slices.SortFunc(hubs, func(a, b Hub) int { return cmp.Or(b.Users-a.Users, cmp.Compare(a.File, b.File)) })
	return hubs
}
