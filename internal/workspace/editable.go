package workspace

import (
	"bytes"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// pythonPrefixes are the folders where Python may be installed. The parent of each folder on the PATH is
// searched too.
const pythonPrefixes = "$VIRTUAL_ENV $CONDA_PREFIX ~/.local $PYENV_ROOT/versions/* $ASDF_DATA_DIR/installs/python/* $MISE_DATA_DIR/installs/python/*"

// findEditableInstall reports whether any of the user's Python environments imports
// code from their checkout, as after `pip install -e`.
func (p *Pool) findEditableInstall() bool {
	env := p.Host.Environ
	prefixes := proc.ExpandAll(env, "/", strings.Fields(pythonPrefixes)...)
	for _, dir := range filepath.SplitList(valueOr(env, "PATH", "")) {
		prefixes = append(prefixes, filepath.Dir(dir))
	}
	for _, prefix := range prefixes {
		folders, _ := filepath.Glob(filepath.Join(prefix, "lib", "python*", "*-packages"))
		for _, folder := range folders {
			if entries, _ := os.ReadDir(folder); slices.ContainsFunc(entries, func(e os.DirEntry) bool { return p.pointsToCheckout(folder, e.Name()) }) {
				return true
			}
		}
	}
	return false
}

// pointsToCheckout reports whether a file of an editable install names a path in the user's checkout. Such a
// file is a .pth file, or a module that a .pth file imports.
func (p *Pool) pointsToCheckout(folder, name string) bool {
	if filepath.Ext(name) != ".pth" && (filepath.Ext(name) != ".py" || !strings.Contains(name, "_editable_")) {
		return false
	}
	text, _ := os.ReadFile(filepath.Join(folder, name))
	return slices.ContainsFunc(bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("\r\n'\"", r) }), func(word []byte) bool {
		_, inside := p.inCheckout(string(word))
		return inside
	})
}

//go:embed sitecustomize.py
var siteCustomize []byte

// writePythonRedirect fills a folder which, on PYTHONPATH, makes editable installs import the workspace's code.
func (w *Workspace) writePythonRedirect(dir string) error {
	paths := strings.Join(append([]string{w.pool.repo.Root, w.Dir}, w.pool.shared()...), "\x00")
	return errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "sitecustomize.py"), siteCustomize, 0o600),
		os.WriteFile(filepath.Join(dir, "paths"), []byte(paths), 0o600),
	)
}
