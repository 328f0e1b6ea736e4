package codemap

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/locate"
	"github.com/symphony/symphony/internal/codemap/outline"
	"github.com/symphony/symphony/internal/git"
)

// Map is the code map of one commit. It never changes, and is safe for
// concurrent use.
type Map struct {
	tree     locate.Tree
	schemas  *Schemas
	outlines map[string]*outline.File
	// sources are in order of path.
	sources   []source
	byPath    map[string]*source
	goFolders map[string][]*source
	hubs      func() []Hub
}

var outlineReader = factReader[outline.File]{
	kind:   "outline",
	format: func(file string) string { return string(outline.FormatOf(file)) },
	read: func(format string, b git.Blob) (*outline.File, bool) {
		if b.Truncated || b.Missing {
			return outline.Opaque(), true
		}
		return outline.Format(format).Read(b.Content)
	},
}

// At returns the map of a commit. No file's content can make it fail.
func (x *Index) At(ctx context.Context, c change.Commit) (*Map, error) {
	m, err := x.maps.get(ctx, c, func(last *Map) (*Map, error) {
		s, err := x.packageTree(ctx, c)
		if err != nil {
			return nil, err
		}
		schemas, err := x.Schemas(ctx, c)
		if err != nil {
			return nil, err
		}
		outlines, err := outlineReader.all(ctx, x, &listing{c, s.Paths, s.Blobs}, last.tree.Blobs, last.outlines)
		if err != nil {
			return nil, err
		}
		return newMap(s.Tree, schemas, outlines), nil
	})
	if err != nil {
		return nil, fmt.Errorf("map the code of %s: %w", c.Short(), err)
	}
	return m, nil
}

// Warm reports whether any commit has been mapped. Mapping another commit is then fast.
func (x *Index) Warm() bool { return !x.maps.empty() }

func newMap(tree locate.Tree, schemas *Schemas, outlines map[string]*outline.File) *Map {
	m := &Map{
		tree: tree, schemas: schemas, outlines: outlines,
		sources: make([]source, 0, len(outlines)), byPath: make(map[string]*source, len(outlines)), goFolders: map[string][]*source{},
	}
	for _, file := range tree.Paths {
		if outlines[file] == nil {
			continue
		}
		m.sources = append(m.sources, source{outlines[file], file, tree.Blobs[file], file})
		s := &m.sources[len(m.sources)-1]
		if m.byPath[file] = s; s.isGo() && !s.Ignored {
			dir := path.Dir(file)
			if m.goFolders[dir] = append(m.goFolders[dir], s); !s.isTest() {
				s.idPrefix = goIDPrefix(dir)
			}
		}
	}
	m.hubs = sync.OnceValue(m.rankHubs)
	return m
}

// goIDPrefix returns the prefix of a Go package's IDs. A package in the folder db gets "./db", so that its
// IDs differ from those of tables.
func goIDPrefix(dir string) string {
	if dir == tablePrefix {
		return "./" + dir
	}
	return dir
}

// Graph returns the commit's packages.
func (m *Map) Graph() Graph { return m.tree.Graph }

// Files returns the commit's paths, sorted and without vendored libraries. The caller must not modify the
// slice.
func (m *Map) Files() []string { return m.tree.Paths }

// Interface returns the interface that has an ID.
func (m *Map) Interface(id ID) (Interface, bool) {
	if found, ok := m.schemas.byID[id]; ok {
		return found, true
	}
	all := m.symbols(id)
	if all == nil {
		return Interface{}, false
	}
	first := all[0]
	if first.whole() {
		return wholeFile(first.path, first.blob), true
	}
	var sum uint64
	for _, variant := range all {
		sum += variant.decl.Version
	}
	d := first.decl
	return Interface{id, d.Kind, d.Name, first.path, d.Line, d.Signature, version(sum)}, true
}

func wholeFile(file, blob string) Interface {
	return Interface{ID: ID(file), Kind: WholeFile, Name: path.Base(file), File: file, Line: 1, Version: blob[:12]}
}

// symbols returns the symbols that have an ID. There can be several in Go, where files for different
// platforms may each declare the name.
func (m *Map) symbols(id ID) (all []symbol) {
	if s := m.byPath[string(id)]; s != nil && s.Whole {
		return s.symbols()
	}
	for i := range len(id) { // Paths and names may contain a # too, so try each one.
		if id[i] != '#' {
			continue
		}
		prefix, name := string(id[:i]), string(id[i+1:])
		candidates := m.goFolders[strings.TrimPrefix(prefix, "./")]
		if s := m.byPath[prefix]; s != nil {
			candidates = []*source{s}
		}
		for _, s := range candidates {
			if d := s.Find(name); d != nil && !s.Whole && s.idPrefix == prefix && d.Kind != outline.Import {
				all = append(all, symbol{s, d})
			}
		}
	}
	return all
}

// interfaces returns the interfaces that have these IDs, sorted by file and line. It skips unknown IDs.
func (m *Map) interfaces(ids []ID) []Interface {
	var all []Interface
	for _, id := range distinct(ids) {
		if found, ok := m.Interface(id); ok {
			all = append(all, found)
		}
	}
	slices.SortStableFunc(all, func(a, b Interface) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return all
}

func distinct[T cmp.Ordered](items []T) []T {
	slices.Sort(items)
	return slices.Compact(items)
}
