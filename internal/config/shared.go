package config

import (
	"maps"
	"path"
	"slices"

	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/union"
)

// SharedAmong returns the patterns of the shared files in a repository that has these files: those of the settings,
// and the changelogs. A guarded changelog is left out, because nothing guards a shared file.
func (s Settings) SharedAmong(files []string) glob.Set {
	byName := map[string][]string{}
	for _, file := range files {
		if union.IsChangelog(file) && !s.Shared.Match(file) {
			byName[path.Base(file)] = append(byName[path.Base(file)], file)
		}
	}
	shared := slices.Clone(s.Shared)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		// Briefs list the patterns, so the changelogs of many packages get one pattern.
		if all := byName[name]; len(all) > 1 && len(s.Guarded.Select(all)) == 0 {
			shared = append(shared, "**/"+glob.Literal(name))
			continue
		}
		for _, file := range slices.DeleteFunc(byName[name], s.Guarded.Match) {
			shared = append(shared, glob.Literal(file))
		}
	}
	return shared
}
