package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
)

// A buildTool caches results from one commit for the next. A workspace for gates reuses those results only
// if a passing gate made them (see [buildRecord]), and only while the commits differ in nothing but files
// whose changes the tool is sure to notice.
type buildTool struct {
	name string
	// folders returns the folders of the tool's cache.
	folders func(*Workspace) []string
	// mayMiss reports whether the tool may overlook a change to a file.
	mayMiss func(file string) bool
	// invalidate makes the tool build the repository's own code again.
	invalidate func(w *Workspace, folder string) error
}

var buildTools = []buildTool{
	{"cargo", (*Workspace).cargoTargets, not(hasExtension(".rs")), (*Workspace).invalidateCrates},
	{"turbo", cachesNamed(".turbo"), not(hasExtension(".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte")), emptyFolder},
	{"mypy", cachesNamed(".mypy_cache"), not(hasExtension(".py .pyi")), emptyFolder},
}

func hasExtension(list string) func(string) bool {
	extensions := wordSet(list)
	return func(file string) bool { return extensions[path.Ext(file)] }
}

func not(match func(string) bool) func(string) bool {
	return func(file string) bool { return !match(file) }
}

func cachesNamed(name string) func(*Workspace) []string {
	return func(w *Workspace) (folders []string) {
		for _, cache := range w.caches {
			if path.Base(cache) == name {
				folders = append(folders, w.abs(cache))
			}
		}
		return folders
	}
}

func emptyFolder(_ *Workspace, folder string) error { return removeSince(0, folder) }

func (w *Workspace) cargoTargets() []string {
	return append(cachesNamed("target")(w), w.inRoot(cargoTargetName))
}

// CargoBuilt reports whether Cargo has built anything since the given time.
func (w *Workspace) CargoBuilt(since FileTime) bool {
	return slices.ContainsFunc(w.cargoTargets(), func(dir string) bool { return changedSince(dir, since) })
}

// buildFolders returns the cache folders whose content is kept after a gate passes.
func (w *Workspace) buildFolders() []string {
	folders := []string{w.layer(buildLayer), w.layer(fallbackLayer)}
	for _, tool := range buildTools {
		folders = append(folders, tool.folders(w)...)
	}
	return folders
}

var isCSource = hasExtension(".h .hh .hpp .hxx .inc .c .cc .cpp .a")

// cgoSum returns a digest of the repository's C files, or "" if the repository has no C file or no Go
// module. Go's cache notices changes only to the C files in a package's own folder.
func (l layout) cgoSum() string {
	var parts []string
	var usesGo bool
	for name, e := range l.entries() {
		if usesGo = usesGo || path.Base(name) == "go.mod"; isCSource(name) {
			parts = append(parts, name, e.ID)
		}
	}
	if !usesGo || len(parts) == 0 {
		return ""
	}
	return Digest(parts...)[:16]
}

// ForgetTurboResults empties turbo's cache. Turbo reuses a task's result as long as the inputs that
// the repository declares are the same, although the task may read any file.
func (w *Workspace) ForgetTurboResults() error { return removeSince(0, cachesNamed(".turbo")(w)...) }

// removeUnverifiedBuilds removes from the build caches all that no passing gate made. The caches of other
// tools go back to how setup left them. It is only for workspaces for gates.
func (w *Workspace) removeUnverifiedBuilds(prepared FileTime) error {
	w.loadBuilds()
	folders, err := w.buildFolders(), w.removeNewBuilds()
	for _, cache := range w.caches {
		if !slices.Contains(folders, w.abs(cache)) {
			err = errors.Join(err, removeSince(prepared, w.abs(cache)))
		}
	}
	for _, target := range w.cargoTargets() {
		err = errors.Join(err, removeCargoOutputs(target))
	}
	return err
}

// invalidateOutdatedBuilds makes each tool build again if something has changed that the tool may overlook.
// environmentKey is a digest of all inputs that are not in the commit. It is only for workspaces for gates.
func (w *Workspace) invalidateOutdatedBuilds(environmentKey string) error {
	sums := map[string]string{}
	for _, tool := range buildTools {
		parts := []string{environmentKey}
		for name, e := range w.layout.entries() {
			if tool.mayMiss(name) {
				parts = append(parts, name, e.Mode, e.ID)
			}
		}
		if sums[tool.name] = Digest(parts...); w.builds.Sums[tool.name] == sums[tool.name] {
			continue
		}
		for _, folder := range tool.folders(w) {
			if err := tool.invalidate(w, folder); err != nil {
				return err
			}
		}
	}
	w.builds.Sums = sums
	return w.storeBuilds()
}

// expireGoTests does what `go clean -testcache` does. Go would otherwise reuse a test's result although a
// file outside its module has changed. Results from after this call still count, so a test that ran for an
// affected package does not run twice.
func (w *Workspace) expireGoTests() error {
	for _, c := range w.pool.caches() {
		if c.cache != goBuildCache {
			continue
		}
		dir := w.fallbackCache(c.cache)
		if w.layered && len(c.paths) > 0 {
			dir = w.layerOf(buildLayer, c.paths[0])
		}
		return errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "testexpire.txt"), fmt.Appendln(nil, time.Now().UnixNano()), 0o600))
	}
	return nil
}

// cargoState are the folders, in Cargo's target folder, whose content Cargo validates before using it.
var cargoState = []string{"deps", "build", "incremental", ".fingerprint"}

// removeCargoOutputs removes the programs and other files that a command could use without calling Cargo.
// Cargo links them in again if they are up to date.
func removeCargoOutputs(target string) error {
	return ignoreMissing(walk(target, func(name string, e fs.DirEntry) error {
		switch {
		case e.IsDir() && slices.Contains(cargoState, e.Name()):
			return fs.SkipDir
		case name == ".rustc_info.json", name == "CACHEDIR.TAG", e.IsDir() && name != "tmp":
			return nil
		}
		if err := remove(filepath.Join(target, name)); err != nil {
			return err
		}
		return skip(e)
	}))
}

// invalidateCrates makes Cargo build the repository's own crates again. That includes their build scripts
// and macros, which may read files without telling Cargo.
func (w *Workspace) invalidateCrates(target string) error {
	if !exists(target) {
		return nil
	}
	own := map[string]bool{}
	for name := range w.layout.entries() {
		var manifest struct{ Package struct{ Name string } }
		if path.Base(name) == "Cargo.toml" {
			_, _ = toml.DecodeFile(w.abs(name), &manifest) // Cargo itself reports a broken manifest.
			own[manifest.Package.Name] = true
		}
	}
	return walk(target, func(name string, e fs.DirEntry) error {
		switch parent := path.Base(path.Dir(name)); {
		case parent == "build", parent == ".fingerprint":
			// The entry is named after its crate, usually with a hash after a dash.
			if own[e.Name()] || own[e.Name()[:max(0, strings.LastIndexByte(e.Name(), '-'))]] {
				if err := remove(filepath.Join(target, name)); err != nil {
					return err
				}
			}
			return skip(e)
		case e.Name() == "deps", e.Name() == "incremental":
			return skip(e)
		}
		return nil
	})
}
