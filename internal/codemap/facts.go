package codemap

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	quickjson "github.com/segmentio/encoding/json"
	"golang.org/x/sync/errgroup"

	"github.com/symphony/symphony/internal/codemap/outline"
	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/git"
)

// factsVersion must rise whenever some content would be read differently.
const factsVersion = 1

// A factReader learns one sort of fact from files.
type factReader[T any] struct {
	// kind keeps its facts apart from those that others learn of the same blob.
	kind string
	// format says how to read a file, or is "" for one that has no such facts.
	format func(file string) string
	// read never fails. Facts that are not lasting stay off the disk.
	read func(format string, b git.Blob) (facts *T, cacheable bool)
}

// all returns the facts of a commit's files: from an earlier commit where the
// blob is the same, else from the disk, else from git.
func (r factReader[T]) all(ctx context.Context, x *Index, files *listing, oldBlobs map[string]string, old map[string]*T) (map[string]*T, error) {
	type entry struct {
		file, format, blob, kept string
		facts                    *T
	}
	folder := filepath.Join(x.cacheDir, fmt.Sprintf("v%d-parsers-%t", factsVersion, syntax.Available))
	all := make(map[string]*T, len(old))
	var fresh, unread []*entry
	for _, file := range files.paths {
		format := r.format(file)
		if format == "" {
			continue
		}
		if blob := files.blobs[file]; old[file] != nil && oldBlobs[file] == blob {
			all[file] = old[file]
		} else {
			// The name does not end in the format, or `gofmt .` in the checkout would take the file for source.
			fresh = append(fresh, &entry{file: file, format: format, blob: blob, kept: filepath.Join(folder, blob[:2], blob[2:]+"."+format+"."+r.kind)})
		}
	}

	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, e := range fresh {
		workers.Go(func() error {
			if ctx.Err() == nil {
				e.facts = readCached[T](e.kept)
			}
			return ctx.Err()
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	var blobs []string
	for _, e := range fresh {
		if e.facts == nil {
			unread, blobs = append(unread, e), append(blobs, e.blob)
		}
	}
	err := x.repo.ReadBlobs(ctx, blobs, outline.MaxSize, func(i int, b git.Blob) {
		workers.Go(func() error {
			e, cacheable := unread[i], false
			if e.facts, cacheable = r.read(e.format, b); cacheable && !b.Missing && (x.Sensitive == nil || !x.Sensitive(b.Content)) {
				writeCached(e.kept, e.facts)
			}
			return nil
		})
	})
	_ = workers.Wait()
	for _, e := range fresh {
		all[e.file] = e.facts
	}
	return all, err
}

// readCached returns nil unless the disk has the facts intact.
func readCached[T any](file string) (facts *T) {
	data, err := os.ReadFile(file)
	if err != nil || quickjson.Unmarshal(data, &facts) != nil {
		return nil
	}
	return facts
}

// writeCached may fail, which only costs time later. Writers of one file write the
// same bytes, and part of a JSON object does not parse, so it needs no lock.
func writeCached[T any](file string, facts *T) {
	data, _ := json.Marshal(facts)
	if os.WriteFile(file, data, 0o644) != nil && os.MkdirAll(filepath.Dir(file), 0o755) == nil {
		_ = os.WriteFile(file, data, 0o644)
	}
}
