package memory

import (
	"cmp"
	"context"
	"database/sql"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/noise"
	"github.com/symphony/symphony/internal/store/database"
)

// The limits on what is read of a repository.
const (
	maxDocs    = 2000
	maxSources = 3000
	maxFile    = 256 << 10 // bytes, from its beginning
	maxPerFile = 100       // entries
	// fileBatch is how many files are written in one transaction. Other writers wait for each transaction.
	fileBatch = 100
)

// Index updates the memory's docs and doc comments to those of a commit. It reads only the files that have
// changed. If ctx ends, the work done so far is kept.
func (m *Memory) Index(ctx context.Context, c change.Commit) error {
	return m.withTables(ctx, "index the docs of "+c.Short(), func(db tables) error {
		all, err := m.repo.Entries(ctx, c)
		if err != nil {
			return err
		}
		changed, gone, err := diffFiles(ctx, db, filesToIndex(all))
		if err != nil {
			return err
		}
		for batch := range slices.Chunk(gone, fileBatch) {
			if err := db.replaceFiles(ctx, batch, nil); err != nil {
				return err
			}
		}
		for batch := range slices.Chunk(changed, fileBatch) {
			if err := m.indexFiles(ctx, db, batch); err != nil {
				return err
			}
		}
		if err := m.vectors.prune(ctx, db); err != nil {
			return err
		}
		return m.vectors.embedMissing(ctx, db, maxVectors, longWait)
	})
}

// filesToIndex returns the docs and then the source files to index. If there are too many, it keeps those
// nearest the root.
func filesToIndex(all []git.Entry) []git.Entry {
	depth := func(e git.Entry) int { return strings.Count(e.Path, "/") }
	slices.SortStableFunc(all, func(a, b git.Entry) int { return cmp.Compare(depth(a), depth(b)) })
	var docs, sources []git.Entry
	for _, e := range all {
		_, source := commentStyles[extension(e.Path)]
		switch {
		case e.Submodule, !utf8.ValidString(e.Path), !source && !isDoc(e.Path), noise.IsSecondary(e.Path), noise.IsCredential(e.Path):
		case len(docs) < maxDocs && isDoc(e.Path):
			docs = append(docs, e)
		case len(sources) < maxSources && source:
			sources = append(sources, e)
		}
	}
	return append(docs, sources...)
}

func extension(file string) string { return strings.ToLower(path.Ext(file)) }

// diffFiles compares files with the index. changed holds the files that are new or have changed. gone holds
// the indexed files that are not in files, without their IDs.
func diffFiles(ctx context.Context, db tables, files []git.Entry) (changed, gone []git.Entry, err error) {
	known := map[string]string{}
	read, err := database.Select(ctx, db, func(row *sql.Rows, f *git.Entry) error { return row.Scan(&f.Path, &f.ID) }, `SELECT path, blob FROM files`)
	for _, f := range read {
		known[f.Path] = f.ID
	}
	for _, f := range files {
		if known[f.Path] != f.ID {
			changed = append(changed, f)
		}
		delete(known, f.Path)
	}
	for path := range known {
		gone = append(gone, git.Entry{Path: path})
	}
	return changed, gone, err
}

func (m *Memory) indexFiles(ctx context.Context, db tables, files []git.Entry) error {
	blobs := make([]string, len(files))
	for i, f := range files {
		blobs[i] = f.ID
	}
	var entries []Entry
	err := m.repo.ReadBlobs(ctx, blobs, maxFile, func(i int, b git.Blob) {
		if b.Missing {
			files[i].ID = "" // Leave the file unindexed. A partial clone may have its blob next time.
		}
		entries = append(entries, extract(files[i].Path, b.Content)...)
	})
	if err != nil {
		return err
	}
	return db.replaceFiles(ctx, files, entries)
}

// replaceFiles replaces the entries of files with entries. A file without an ID is recorded as not indexed.
func (t tables) replaceFiles(ctx context.Context, files []git.Entry, entries []Entry) error {
	return t.transact(ctx, func(ctx context.Context, tx database.Tx) error {
		for _, f := range files {
			err := cmp.Or(
				database.Exec(ctx, tx, `DELETE FROM entries WHERE learned = 0 AND file = $1`, f.Path),
				database.Exec(ctx, tx, `DELETE FROM files WHERE path = $1`, f.Path),
				database.Exec(ctx, tx, `INSERT INTO files SELECT $1, $2 WHERE $2 != ''`, f.Path, f.ID),
			)
			if err != nil {
				return err
			}
		}
		return t.add(ctx, tx, entries)
	})
}

// extract returns a file's entries.
func extract(file string, content []byte) (entries []Entry) {
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(content))
	if err != nil || strings.ContainsRune(text, 0) { // binary, or encrypted
		return nil
	}
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	var passages []passage
	kind := Doc
	if isDoc(file) {
		passages = sections(lines)
	} else if !generated.MatchString(text[:min(len(text), 1000)]) {
		kind, passages = Comment, commentStyles[extension(file)].comments(lines)
	}
	for _, p := range passages {
		for line, text := range p.chunks() {
			if len(entries) == maxPerFile {
				return entries
			}
			entries = append(entries, Entry{Kind: kind, Title: p.title, Text: text, File: file, Line: line})
		}
	}
	return entries
}

var generated = regexp.MustCompile(`DO NOT EDIT|@generated`)
