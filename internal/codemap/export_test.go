package codemap

import (
	"slices"

	"github.com/symphony/symphony/internal/glob"
)

// UsedBy returns the interfaces from other files that the matching files use, and the imported types in
// those interfaces' signatures. The result is sorted by file and line, and leaves out re-exports.
func (m *Map) UsedBy(paths glob.Set) []Interface {
	var ids []ID
	l, files := m.linker(), m.matching(paths)
	for file := range files {
		if s := m.byPath[file]; s != nil {
			for _, u := range l.usesOfOthers(s) {
				ids = append(ids, u.id())
			}
		}
	}
	return slices.DeleteFunc(m.interfaces(ids), func(i Interface) bool { return files[i.File] })
}
