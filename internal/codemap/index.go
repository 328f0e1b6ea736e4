// Package codemap knows, for any commit, a repository's packages, the interfaces
// that its files offer, and who uses each.
//
// What a file says depends on its content alone, so it is worked out once for
// each blob and kept on disk. A commit's map shares all that with the one before
// it. Names are resolved when a question is asked, so nothing can go stale.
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

// Index makes the maps of one repository's commits. It is safe for concurrent
// use, and processes may share its folder, which may be deleted at any time.
type Index struct {
	// Sensitive, if set, picks the files whose facts stay off the disk. Set it before use.
	Sensitive func(content []byte) bool

	repo     *git.Repo
	cacheDir string

	listings     commitCache[listing]
	packageTrees commitCache[packageTree]
	schemas      commitCache[Schemas]
	maps         commitCache[Map]
}

// Open returns an index that keeps what it learns under cacheDir. It reads and
// writes nothing until it is used.
func Open(repo *git.Repo, cacheDir string) *Index { return &Index{repo: repo, cacheDir: cacheDir} }

// ClearCache removes what is kept on disk, which otherwise grows with each blob read.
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

// A listing is a commit's files, without installed libraries.
type listing struct {
	commit change.Commit
	paths  []string // in order
	blobs  map[string]string
}

func (x *Index) list(ctx context.Context, c change.Commit) (*listing, error) {
	return x.listings.get(ctx, c, func(last *listing) (*listing, error) {
		if last.commit != "" {
			// The last commit may have been pruned, which is no reason to stop.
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

// A packageTree is a commit's files, with what its manifests say.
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
