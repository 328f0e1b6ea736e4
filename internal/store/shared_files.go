package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/symphony/symphony/internal/store/database"
)

// maxPiece bounds one row of a shared file, and so the time that one query takes.
const maxPiece = 256 << 10

// Copy keeps a shared store's copy of one of a run's [Files], which may be growing.
type Copy struct {
	log  *Log
	path string
	sent int64
}

// Copy returns the shared copy of a file. Its first Update replaces any earlier copy of that file.
func (l *Log) Copy(path string) *Copy { return &Copy{log: l, path: path} }

func (l *Log) nameOf(path string) string { return strings.TrimPrefix(path, string(l.Files())+"/") }

// Update appends the file's new bytes to the copy. It does nothing if the file does not exist, or if the
// store is not shared.
func (c *Copy) Update(ctx context.Context) error {
	if !c.log.Shared() {
		return nil
	}
	f, err := os.Open(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	for {
		piece, err := io.ReadAll(io.NewSectionReader(f, c.sent, maxPiece))
		if err == nil && len(piece) > 0 {
			err = c.log.addPiece(ctx, c.path, c.sent, piece)
		}
		if err != nil || len(piece) == 0 {
			return err
		}
		c.sent += int64(len(piece))
	}
}

// addPiece replaces the content of a shared file from the offset start to its end.
func (l *Log) addPiece(ctx context.Context, path string, start int64, piece []byte) error {
	id, name := l.ID, l.nameOf(path)
	return l.store.db.Transact(ctx, string(id)+"/"+name, func(ctx context.Context, tx database.Tx) error {
		if err := database.Exec(ctx, tx, `DELETE FROM run_files WHERE run = $1 AND name = $2 AND start >= $3`, id, name, start); err != nil {
			return err
		}
		return database.Exec(ctx, tx, `INSERT INTO run_files (run, name, start, piece) VALUES ($1, $2, $3, $4)`, id, name, start, piece)
	})
}

// File is one of a run's files. Its size is fixed when it is opened.
type File struct {
	*io.SectionReader
	io.Closer
}

// Open opens one of the run's [Files], whichever machine wrote it. If the file does not exist, or not yet,
// the error is [fs.ErrNotExist].
func (l *Log) Open(ctx context.Context, path string) (File, error) {
	if !l.Shared() {
		return openFile(path)
	}
	size, err := database.First[int64](ctx, l.store.db,
		`SELECT start + length(piece) FROM run_files WHERE run = $1 AND name = $2 ORDER BY start DESC LIMIT 1`, l.ID, l.nameOf(path))
	if err == nil && size == 0 {
		err = fs.ErrNotExist
	}
	return File{io.NewSectionReader(&pieces{ctx: ctx, log: l, name: l.nameOf(path)}, 0, size), io.NopCloser(nil)}, err
}

func openFile(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	info, err := f.Stat()
	if err != nil {
		return File{}, errors.Join(err, f.Close())
	}
	return File{io.NewSectionReader(f, 0, info.Size()), f}, nil
}

// ReadFile returns all of a file that [Log.Open] opens.
func (l *Log) ReadFile(ctx context.Context, path string) ([]byte, error) {
	f, err := l.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

// Fetch puts one of the run's files on this machine's disk, for a program to read.
func (l *Log) Fetch(ctx context.Context, path string) error {
	if !l.Shared() {
		return nil
	}
	data, err := l.ReadFile(ctx, path)
	if here, _ := os.ReadFile(path); err != nil || bytes.Equal(here, data) {
		return err
	}
	return WriteFile(path, data)
}

// WriteFile writes one of a run's files atomically.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// pieces reads a shared file. It keeps the result of its last query, because readers ask for few bytes at a
// time.
type pieces struct {
	ctx   context.Context
	log   *Log
	name  string
	start int64
	held  []byte
}

func (p *pieces) ReadAt(to []byte, from int64) (n int, err error) {
	for n < len(to) {
		at := from + int64(n)
		if !p.holds(at) {
			if err := p.load(at); err != nil {
				return n, err
			}
		}
		if !p.holds(at) { // The file has been replaced or pruned.
			return n, io.EOF
		}
		n += copy(to[n:], p.held[at-p.start:])
	}
	return n, nil
}

func (p *pieces) holds(at int64) bool { return p.start <= at && at < p.start+int64(len(p.held)) }

func (p *pieces) load(at int64) error {
	type piece struct {
		start int64
		data  []byte
	}
	found, err := database.Select(p.ctx, p.log.store.db, func(row *sql.Rows, r *piece) error { return row.Scan(&r.start, &r.data) },
		`SELECT start, piece FROM run_files WHERE run = $1 AND name = $2 AND start < $4
		AND start >= (SELECT max(start) FROM run_files WHERE run = $1 AND name = $2 AND start <= $3) ORDER BY start`, p.log.ID, p.name, at, at+maxPiece)
	p.held = nil
	for _, r := range found {
		p.start, p.held = found[0].start, append(p.held, r.data...)
	}
	return err
}
