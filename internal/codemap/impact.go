package codemap

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/codemap/outline"
	"github.com/symphony/symphony/internal/git"
)

// Impact is what a change means for the rest of the repository. Its lists have a fixed order.
type Impact struct {
	// Added are the new interfaces. Changed are the interfaces that have a new version or were removed.
	Added   []ID `json:"added,omitempty"`
	Changed []ID `json:"moved,omitempty"`
	// Extended are the classes that have only gained methods. They have a new version, but are not in Changed.
	Extended []ID `json:"extended,omitempty"`
	// Uses are the interfaces that the added lines name, and the imported types in those interfaces'
	// signatures.
	Uses []ID `json:"uses,omitempty"`
	// Missing are the names on added lines that should be declared in the repository, but are not.
	Missing []Missing `json:"missing,omitempty"`
	// Affects are the unchanged files that use an interface whose signature or body changed.
	Affects []string `json:"affects,omitempty"`
	// Libraries are the versions that the change writes into manifests, and RemovedLibraries those that it
	// takes out. An upgrade is in both lists.
	Libraries        []Library `json:"libraries,omitempty"`
	RemovedLibraries []Library `json:"removedLibraries,omitempty"`
}

// Missing is a use of a name or module that the repository does not have.
type Missing struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Name is the missing name, or the import's path if the whole module is missing.
	Name string `json:"name"`
	// ID is the ID that the missing interface would most likely have.
	ID ID `json:"id"`
}

// Impact works out what a change means, given its diff. It skips each analysis for which no relevant type of
// file has changed.
func (x *Index) Impact(ctx context.Context, c change.Change, d git.Diff) (Impact, error) {
	var impact Impact
	files := slices.DeleteFunc(slices.Clone(d.Files), func(f git.FileDiff) bool { return manifest.IsVendored(f.Path) })
	err := x.addLibraries(ctx, c, files, &impact)
	if err == nil {
		err = x.addInterfaces(ctx, c, files, &impact)
	}
	if err != nil {
		return Impact{}, fmt.Errorf("work out what %s changes: %w", c.After.Short(), err)
	}
	return impact, nil
}

// beforeAndAfter calls of for the commit before a change, and for the commit after it.
func beforeAndAfter[T any](ctx context.Context, c change.Change, of func(context.Context, change.Commit) (T, error)) (before, after T, err error) {
	if before, err = of(ctx, c.Before); err == nil {
		after, err = of(ctx, c.After)
	}
	return before, after, err
}

func (x *Index) addLibraries(ctx context.Context, c change.Change, files []git.FileDiff, impact *Impact) error {
	for _, f := range files {
		if !manifest.ListsLibraries(f.Path) {
			continue
		}
		before, after, err := beforeAndAfter(ctx, c, x.packageTree)
		if err != nil {
			return err
		}
		had, has := before.Manifests.ChosenVersions(f.Path, before.Graph), after.Manifests.ChosenVersions(f.Path, after.Graph)
		impact.Libraries = append(impact.Libraries, librariesNotIn(had, has)...)
		impact.RemovedLibraries = append(impact.RemovedLibraries, librariesNotIn(has, had)...)
	}
	return nil
}

func librariesNotIn(known, all []Library) []Library {
	return slices.DeleteFunc(slices.Clone(all), func(l Library) bool { return slices.Contains(known, l) })
}

func (x *Index) addInterfaces(ctx context.Context, c change.Change, files []git.FileDiff, impact *Impact) error {
	if !slices.ContainsFunc(files, func(f git.FileDiff) bool { return outline.FormatOf(f.Path) != "" }) {
		if !slices.ContainsFunc(files, mayChangeSchemas) {
			return nil
		}
		before, after, err := beforeAndAfter(ctx, c, x.Schemas)
		if err != nil || maps.Equal(before.byID, after.byID) {
			return err
		}
	}
	before, after, err := beforeAndAfter(ctx, c, x.At)
	if err != nil {
		return err
	}
	impact.compare(before, after, files)
	l := after.linker()
	for _, f := range files {
		if s := after.byPath[f.Path]; s != nil {
			impact.addUses(l, s, f)
		}
	}
	impact.Uses = distinct(impact.Uses)
	return nil
}

// mayChangeSchemas reports whether a file's change can affect a contract or a table. A new YAML or JSON file
// that is not a contract cannot: it becomes part of a contract only if that contract changes too.
func mayChangeSchemas(f git.FileDiff) bool {
	if schemaFormat(f.Path) == documentFormat && f.Status == git.Added && !f.Truncated {
		return slices.ContainsFunc(f.Added, func(l git.Line) bool {
			return strings.Contains(l.Text, "openapi") || strings.Contains(l.Text, "swagger")
		})
	}
	return MayBeSchema(f.Path)
}

func (impact *Impact) compare(before, after *Map, files []git.FileDiff) {
	var ids, changed []ID
	edited := map[string]bool{}
	for _, m := range []*Map{before, after} {
		ids = slices.AppendSeq(ids, maps.Keys(m.schemas.byID))
		for _, f := range files {
			edited[f.Path] = true
			if s := m.byPath[f.Path]; s != nil {
				for _, declared := range s.symbols() {
					ids = append(ids, declared.id())
				}
			}
		}
	}
	for _, id := range distinct(ids) {
		old, existed := before.Interface(id)
		switch now, _ := after.Interface(id); {
		case !existed:
			impact.Added = append(impact.Added, id)
		case old.Version != now.Version && extends(after.symbols(id), before.symbols(id)):
			impact.Extended, changed = append(impact.Extended, id), append(changed, id)
		case old.Version != now.Version:
			impact.Changed, changed = append(impact.Changed, id), append(changed, id)
		case before.body(id) != after.body(id):
			changed = append(changed, id)
		}
	}
	if changed != nil {
		impact.Affects = slices.DeleteFunc(before.users(changed), func(file string) bool { return edited[file] })
	}
}

func extends(now, old []symbol) bool {
	return len(now) == 1 && len(old) == 1 && !now[0].whole() && !old[0].whole() && now[0].decl.Extends(old[0].decl)
}

func (m *Map) body(id ID) (sum uint64) {
	for _, s := range m.symbols(id) {
		if !s.whole() {
			sum += s.decl.Body
		}
	}
	return sum
}

func (impact *Impact) addUses(l *linker, s *source, f git.FileDiff) {
	added := map[int32]bool{}
	for _, line := range f.Added {
		added[int32(line.Number)] = true
	}
	// If the diff lacks lines, any line may be new.
	isAdded := func(line int32) bool { return added[line] || f.Truncated || f.Binary }

	uses := slices.DeleteFunc(l.uses(s), func(u use) bool { return !slices.ContainsFunc(u.lines, isAdded) })
	for _, u := range l.withTypes(uses) {
		impact.Uses = append(impact.Uses, u.id())
	}
	var missing []Missing
	for _, ref := range s.Refs {
		if i := slices.IndexFunc(ref.Lines, isAdded); i >= 0 {
			if id := l.resolve(s, ref.Name).missing; id != "" {
				_, name, _ := strings.Cut(string(id), "#")
				missing = append(missing, Missing{s.path, int(ref.Lines[i]), cmp.Or(name, ref.From), id})
			}
		}
	}
	slices.SortStableFunc(missing, func(a, b Missing) int { return a.Line - b.Line })
	for i, m := range missing {
		repeated := slices.ContainsFunc(missing[:i], func(earlier Missing) bool { return earlier.ID == m.ID })
		// Do not report a missing module if a missing name in that module is reported.
		implied := slices.ContainsFunc(missing, func(other Missing) bool { return strings.HasPrefix(string(other.ID), string(m.ID)+"#") })
		if !repeated && !implied {
			impact.Missing = append(impact.Missing, m)
		}
	}
}
