package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/symphony/symphony/internal/proc"
)

// A workspace sees each of the user's caches through these layers, from the top:
//
//	holder  what the agent or the gates wrote; removed at the next checkout
//	setup   what setup wrote; kept for as long as its steps are valid
//	shared  what setup and gates downloaded for a run's base, for all workspaces
//
// Go's build cache has the layer "build" in place of the first two. Where there
// can be no overlays, the caches of a workspace for gates are in "moved".
const (
	holderLayer   = "holder"
	setupLayer    = "setup"
	buildLayer    = "build"
	sharedLayer   = "shared"
	fallbackLayer = "moved"
)

// layer returns the folder of one layer. That folder has a subfolder for each cache.
func (w *Workspace) layer(name string) string {
	if name == sharedLayer {
		return filepath.Join(w.pool.dir, cachesName, name)
	}
	return filepath.Join(w.root, cachesName, name)
}

func (w *Workspace) layerOf(name, cachePath string) string {
	return filepath.Join(w.layer(name), filepath.Base(cachePath)+"-"+Digest(cachePath)[:8])
}

// overlays returns the workspace's versions of the user's caches.
func (w *Workspace) overlays() (overlays []proc.Overlay) {
	for _, c := range w.pool.caches() {
		layers := []string{holderLayer, setupLayer, sharedLayer}
		if c.cache == goBuildCache {
			layers = []string{buildLayer, sharedLayer}
		} else if w.state == preparing {
			layers = layers[1:]
		}
		for _, path := range c.paths {
			overlay := proc.Overlay{Path: path, Upper: w.layerOf(layers[0], path), Omit: c.omitted(path)}
			for _, name := range layers[1:] {
				overlay.Lower = append(overlay.Lower, w.layerOf(name, path))
			}
			if !slices.ContainsFunc(overlays, func(o proc.Overlay) bool { return o.Path == path }) {
				overlays = append(overlays, overlay)
			}
		}
	}
	return overlays
}

// omitted returns the entries of a cache's folder that commands must not see, because they do not belong to
// a toolchain.
func (c cache) omitted(dir string) []string {
	if c.visible == "" {
		return nil
	}
	wanted := matching(dir, c.visible)
	return slices.DeleteFunc(matching(dir, "*"), func(name string) bool { return slices.Contains(wanted, name) })
}

// ShareCaches lets all workspaces use what this one has downloaded, and what Go has compiled.
// Call it only after gates have passed on a commit that no agent wrote.
func (w *Workspace) ShareCaches() error {
	if !w.layered {
		return nil
	}
	held, err := tryLock(w.layer(sharedLayer) + ".lock")
	if err != nil {
		return nil //nolint:nilerr // Another workspace is sharing the same things.
	}
	defer unlock(held)
	for _, c := range w.pool.caches() {
		for _, path := range c.paths {
			for _, name := range []string{holderLayer, setupLayer, buildLayer} {
				from := w.layerOf(name, path)
				for _, part := range c.downloadsIn(from) {
					err = errors.Join(err, moveNew(filepath.Join(from, part), filepath.Join(w.layerOf(sharedLayer, path), part)))
				}
			}
		}
	}
	if err != nil {
		return fmt.Errorf("share the caches of %q: %w", w.Dir, err)
	}
	return nil
}

// downloadsIn returns the folders of a layer that may be shared, by their paths within it.
func (c cache) downloadsIn(layer string) []string {
	parts := matching(layer, c.downloads)
	if c == mavenCache {
		parts = append(parts, mavenDownloads(layer)...)
	}
	return parts
}

// mavenDownloads returns the artifacts that came from a remote repository, and not from `mvn install`.
func mavenDownloads(layer string) (parts []string) {
	_ = walk(layer, func(name string, e fs.DirEntry) error { // What cannot be read is not shared.
		if version := filepath.Dir(name); e.Name() == "_remote.repositories" && !exists(filepath.Join(layer, version, "..", "maven-metadata-local.xml")) {
			parts = append(parts, version)
		}
		return nil
	})
	return parts
}

// moveNew moves the entries of the folder from that the folder to lacks. A new subfolder moves as a whole,
// so no command sees half a package.
func moveNew(from, to string) error {
	entries, err := os.ReadDir(from)
	if len(entries) == 0 {
		return ignoreMissing(err)
	}
	// Go makes its modules' folders read-only, and such a folder cannot be moved or changed.
	if err := errors.Join(makeFolder(from), os.MkdirAll(filepath.Dir(to), 0o700), makeFolder(to)); err != nil {
		return err
	}
	for _, e := range entries {
		source, target := filepath.Join(from, e.Name()), filepath.Join(to, e.Name())
		switch there, statErr := os.Lstat(target); {
		case e.Type()&fs.ModeCharDevice != 0: // This is an overlay's marker for a deleted file.
		case statErr == nil && there.IsDir() && e.IsDir():
			err = moveNew(source, target)
		case statErr != nil && e.IsDir():
			err = errors.Join(makeFolder(source), os.Rename(source, target))
		case statErr != nil:
			err = os.Rename(source, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
