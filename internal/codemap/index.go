// Package codemap answers questions about the code in any commit: which packages it has, which interfaces
// its files declare, which files use each interface, and what a change does to them. An interface is
// anything that other files can depend on, such as a function, a type, an API operation or a table.
//
// The facts about a file depend only on its content, so they are computed once for each blob and cached on
// disk. A commit's [Map] shares them with the map of the previous commit. Names are resolved when a question
// is asked, so no answer can be stale.
//
// This package reads from git and puts the facts together. The packages beneath it each do one step, and
// only codeview knows about tasks and gates:
//
//   - syntax parses one source file into a tree.
//   - outline lists one source file's declarations and uses.
//   - manifest builds the package graph from files such as package.json.
//   - locate resolves an import to a file.
//   - openapi and table read API contracts and database schemas.
//   - codeview turns the answers into what rules, briefs and gates need.
package codemap

import (
	"context"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/locate"
	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/git"
)

type (
	// Graph holds a repository's packages.
	Graph = manifest.Graph
	// Package is a unit that is built and tested by itself.
	Package = manifest.Package
	// Library is a dependency from outside the repository.
	Library = manifest.Library
)

// Index builds the code maps of one repository's commits. It is safe for concurrent use. Several processes
// may share its cache folder, and that folder may be deleted at any time.
type Index struct {
	// Sensitive, if set, selects the files whose facts must not be written to disk. Set it before first use.
	Sensitive func(content []byte) bool

	repo     *git.Repo
	cacheDir string

	listings     commitCache[listing]
	packageTrees commitCache[packageTree]
	schemas      commitCache[Schemas]
	maps         commitCache[Map]
}

// Open returns an index whose disk cache is in cacheDir. The index reads and writes nothing until it is
// used.
func Open(repo *git.Repo, cacheDir string) *Index { return &Index{repo: repo, cacheDir: cacheDir} }

// ClearCache removes the disk cache, which otherwise grows with each blob that is read.
func (x *Index) ClearCache() error { return os.RemoveAll(x.cacheDir) }

// Packages returns a commit's package graph. It reads only manifests, and the
// imports of Go files and of an Nx workspace's scripts.
func (x *Index) Packages(ctx context.Context, c change.Commit) (Graph, error) {
	s, err := x.packageTree(ctx, c)
	if err != nil {
		return Graph{}, fmt.Errorf("find the packages of %s: %w", c.Short(), err)
	}
	return s.Graph, nil
}

// A listing is a commit's files, without vendored libraries.
type listing struct {
	commit change.Commit
	paths  []string // sorted
	blobs  map[string]string
}

func (x *Index) list(ctx context.Context, c change.Commit) (*listing, error) {
	return x.listings.get(ctx, c, func(last *listing) (*listing, error) {
		if last.commit != "" {
			// This fails if git has pruned the previous commit. The full listing below still works then.
			if entries, err := x.repo.ChangedEntries(ctx, change.Change{Before: last.commit, After: c}); err == nil {
				return last.with(c, entries), nil
			}
		}
		entries, err := x.repo.Entries(ctx, c)
		return (&listing{blobs: map[string]string{}}).with(c, entries), err
	})
}

func (l *listing) with(c change.Commit, entries []git.Entry) *listing {
	next := &listing{commit: c, blobs: maps.Clone(l.blobs)}
	var added []string
	for _, e := range entries {
		if e.ID == "" || e.Submodule || manifest.IsVendored(e.Path) {
			delete(next.blobs, e.Path)
			continue
		}
		if next.blobs[e.Path] == "" {
			added = append(added, e.Path)
		}
		next.blobs[e.Path] = e.ID
	}
	next.paths = slices.DeleteFunc(slices.Concat(l.paths, added), func(file string) bool { return next.blobs[file] == "" })
	slices.Sort(next.paths)
	return next
}

// A packageTree is a commit's files, with their manifests and package graph.
type packageTree struct {
	locate.Tree
	nx bool
}

func (x *Index) packageTree(ctx context.Context, c change.Commit) (*packageTree, error) {
	return x.packageTrees.get(ctx, c, func(last *packageTree) (*packageTree, error) {
		files, err := x.list(ctx, c)
		if err != nil {
			return nil, err
		}
		s := &packageTree{locate.Tree{Paths: files.paths, Blobs: files.blobs, Graph: last.Graph}, files.blobs[manifest.NxMarker] != ""}
		reader := factReader[manifest.File]{
			kind:   "manifest",
			format: func(file string) string { return string(manifest.FormatOf(file, s.nx)) },
			read: func(format string, b git.Blob) (*manifest.File, bool) {
				return manifest.Format(format).Read(b.Content), true
			},
		}
		if s.Manifests, err = reader.all(ctx, x, files, last.Blobs, last.Manifests); err != nil {
			return nil, err
		}
		same := func(a, b *manifest.File) bool { return a == b || reflect.DeepEqual(a, b) }
		if last.Blobs == nil || !maps.EqualFunc(s.Manifests, last.Manifests, same) {
			s.Graph = manifest.Build(s.Manifests)
		}
		return s, nil
	})
}
