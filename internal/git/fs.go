package git

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/change"
)

// FS returns the files of a commit as a read-only file system, without a checkout. A file's content is
// fetched when it is first read.
func (r *Repo) FS(ctx context.Context, c change.Commit) (fs.FS, error) {
	files, err := r.Files(ctx, c)
	tree := treeFS{".": {name: ".", folder: true}}
	for _, name := range files {
		tree.add(name, &node{fetch: sync.OnceValues(func() ([]byte, error) { return r.ReadFile(ctx, c, name) })})
	}
	return tree, err
}

type treeFS map[string]*node

func (t treeFS) add(name string, n *node) {
	parent := path.Dir(name)
	if t[parent] == nil {
		t.add(parent, &node{folder: true})
	}
	n.name, t[name] = path.Base(name), n
	t[parent].children = append(t[parent].children, fs.FileInfoToDirEntry(n))
}

func (t treeFS) Open(name string) (fs.File, error) {
	if n := t[name]; n != nil {
		return &openNode{node: n}, nil
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

func (t treeFS) ReadDir(name string) ([]fs.DirEntry, error) {
	n := t[name]
	if n == nil {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: fs.ErrNotExist}
	}
	return slices.SortedFunc(slices.Values(n.children), func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) }), nil
}

type node struct {
	name     string
	folder   bool
	children []fs.DirEntry
	fetch    func() ([]byte, error)
}

func (n *node) Name() string     { return n.name }
func (n *node) IsDir() bool      { return n.folder }
func (*node) Size() int64        { return 0 }
func (*node) ModTime() time.Time { return time.Time{} }
func (*node) Sys() any           { return nil }

func (n *node) Mode() fs.FileMode {
	if n.folder {
		return fs.ModeDir | 0o555
	}
	return 0o444
}

type openNode struct {
	*node
	content io.Reader
}

func (f *openNode) Stat() (fs.FileInfo, error) { return f.node, nil }
func (*openNode) Close() error                 { return nil }

func (f *openNode) Read(p []byte) (int, error) {
	if f.folder {
		return 0, fs.ErrInvalid
	}
	if f.content == nil {
		data, err := f.fetch()
		if err != nil {
			return 0, err
		}
		f.content = bytes.NewReader(data)
	}
	return f.content.Read(p)
}
