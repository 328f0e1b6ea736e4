package licence

import (
	"cmp"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/github/go-spdx/v2/spdxexp"
	"golang.org/x/mod/module"

	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/proc"
)

// Installed returns the licence of a library that is installed in a checkout, or in the caches that the
// checkout's environment names. licence is empty if the library is found and its licence is not recognised.
func Installed(in proc.Place, l manifest.Library) (licence string, found bool) {
	env := func(name string, otherwise ...string) string {
		value, _ := proc.LookupEnv(name, in.Env)
		return cmp.Or(value, filepath.Join(otherwise...))
	}
	var above []string // the manifest's folder, and each parent up to the root
	for dir := l.Manifest; dir != "."; {
		dir = path.Dir(dir)
		above = append(above, filepath.Join(in.Dir, dir))
	}
	if !filepath.IsLocal(l.Name) {
		return "", false
	}
	inCache := func(cache string, look func(dir string) (string, bool)) (string, bool) {
		for _, dir := range in.Versions(cache) {
			if licence, found := look(dir); found {
				return licence, true
			}
		}
		return "", false
	}
	switch l.Ecosystem {
	case manifest.Node:
		return ofNode(above, l.Name)
	case manifest.Go:
		gopath, _, _ := strings.Cut(env("GOPATH", env("HOME"), "go"), ":")
		return inCache(env("GOMODCACHE", gopath, "pkg", "mod"), func(dir string) (string, bool) { return ofModule(above[0], dir, l) })
	case manifest.Python:
		environments := []string{env("VIRTUAL_ENV")}
		for _, dir := range above {
			environments = append(environments, filepath.Join(dir, ".venv"), filepath.Join(dir, "venv"))
		}
		return ofDistribution(environments, l.Name)
	case manifest.Cargo:
		return inCache(env("CARGO_HOME", env("HOME"), ".cargo"), func(dir string) (string, bool) { return ofCrate(dir, l) })
	}
	return "", false
}

func ofNode(folders []string, name string) (string, bool) {
	for _, dir := range folders {
		dir = filepath.Join(dir, "node_modules", name)
		var d declaration
		if json.Unmarshal([]byte(read(filepath.Join(dir, "package.json"))), &d) == nil {
			if name := d.String(); name != "" && !strings.HasPrefix(name, "SEE ") {
				return name, true
			}
			return inFiles(dir), true
		}
	}
	return "", false
}

func ofModule(root, cache string, l manifest.Library) (string, bool) {
	name, _ := module.EscapePath(l.Name)
	version, _ := module.EscapeVersion(l.Version)
	for _, dir := range []string{filepath.Join(root, "vendor", l.Name), filepath.Join(cache, name+"@"+version)} {
		if _, err := os.Stat(dir); err == nil {
			return inFiles(dir), true
		}
	}
	return "", false
}

func ofDistribution(environments []string, name string) (string, bool) {
	for _, env := range slices.DeleteFunc(environments, func(env string) bool { return env == "" }) {
		for _, dir := range find(env, "lib/python*/site-packages/*.dist-info") {
			own, _, _ := strings.Cut(filepath.Base(dir), "-")
			if strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(own)) == name {
				return ofMetadata(dir), true
			}
		}
	}
	return "", false
}

func ofMetadata(dir string) string {
	header, _, _ := strings.Cut(strings.ReplaceAll(read(filepath.Join(dir, "METADATA")), "\r", ""), "\n\n")
	var classified []string
	for line := range strings.Lines(header) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "License-Expression", "License":
			if known, _ := spdxexp.ValidateLicenses([]string{value}); known {
				return value
			}
		case "Classifier":
			classified = append(classified, recognise(value)...)
		}
	}
	return cmp.Or(inFiles(dir), inFiles(filepath.Join(dir, "licenses")), strings.Join(classified, " OR "))
}

// ofCrate returns the licence of the last cached version whose name begins with the manifest's major
// version.
func ofCrate(home string, l manifest.Library) (licence string, found bool) {
	major, _, _ := strings.Cut(strings.TrimLeft(l.Version, "^~=> "), ".")
	for _, dir := range find(home, "registry/src/*/"+l.Name+"-"+major+"*") {
		var crate struct {
			Package struct{ Name, License string }
		}
		if toml.Unmarshal([]byte(read(filepath.Join(dir, "Cargo.toml"))), &crate) == nil && crate.Package.Name == l.Name {
			licence, found = cmp.Or(strings.ReplaceAll(crate.Package.License, "/", " OR "), inFiles(dir)), true
		}
	}
	return licence, found
}

// inFiles returns the licences in a folder's licence files, joined with AND. All must be allowed, since
// nothing says whether they are alternatives.
func inFiles(dir string) string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if (glob.Set{"{licen{s,c}e,copying,unlicense}*", "!*.go", "!*.js"}).Match(strings.ToLower(entry.Name())) {
			names = append(names, recognise(read(filepath.Join(dir, entry.Name())))...)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " AND ")
}

func find(dir, pattern string) []string {
	found, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range found {
		found[i] = filepath.Join(dir, name)
	}
	return found
}

// read returns the first megabyte of a regular file, or "".
func read(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return strings.TrimPrefix(string(text), "\ufeff")
}
