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

// factsVersion is part of the cache's path. Increase it whenever the same content would give different
// facts.
const factsVersion = 2

// A factReader extracts one kind of fact from files, and caches the facts on disk by blob.
type factReader[T any] struct {
	// kind is part of each cache file's name. It separates this reader's facts from other readers' facts
	// about the same blob.
	kind string
	// format returns how to read a file, or "" if the file has no facts of this kind.
	format func(file string) string
	// read extracts the facts, and never fails. Only cacheable facts are written to disk.
	read func(format string, b git.Blob) (facts *T, cacheable bool)
}

// all returns the facts of a commit's files. It reuses old, the facts of an earlier commit, for each file
// whose blob is unchanged. For other files it tries the disk cache, and then reads the blob from git.
func (r factReader[T]) all(ctx context.Context, x *Index, files *listing, oldBlobs map[string]string, old map[string]*T) (map[string]*T, error) {
	type entry struct {
		file, format, blob, cacheFile string
		facts                         *T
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
			// The name does not end in the format, or `gofmt .` in the checkout would treat the file as source.
			fresh = append(fresh, &entry{file: file, format: format, blob: blob, cacheFile: filepath.Join(folder, blob[:2], blob[2:]+"."+format+"."+r.kind)})
		}
	}

	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, e := range fresh {
		workers.Go(func() error {
			if ctx.Err() == nil {
				e.facts = readCached[T](e.cacheFile)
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
				writeCached(e.cacheFile, e.facts)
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

// readCached returns the facts in a cache file, or nil if the file is missing or damaged.
func readCached[T any](file string) (facts *T) {
	data, err := os.ReadFile(file)
	if err != nil || quickjson.Unmarshal(data, &facts) != nil {
		return nil
	}
	return facts
}

// writeCached writes facts to a cache file. It ignores errors, which only cost time later. It needs no lock,
// because all writers of a file write the same bytes, and an incomplete JSON object does not parse.
func writeCached[T any](file string, facts *T) {
	data, _ := json.Marshal(facts)
	if os.WriteFile(file, data, 0o644) != nil && os.MkdirAll(filepath.Dir(file), 0o755) == nil {
		_ = os.WriteFile(file, data, 0o644)
	}
}
