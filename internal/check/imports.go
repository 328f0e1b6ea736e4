package check

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/codemap/manifest"
)

// A target is what an import leads to: a part of the repository, or a library.
type target struct {
	ecosystem manifest.Ecosystem
	// paths holds the file or folder, and any other path by which a rule may refer to it.
	paths []string
	// pkg is the package's name, if the import names a package of this repository.
	pkg     string
	library string
	// thirdParty is false for the standard library. It is also false for every Python import, since a
	// module's name can differ from its distribution's.
	thirdParty bool
}

// A locator resolves imports in the repository as it is after the change.
type locator struct {
	*inspection
	// known returns the set of the repository's files and folders.
	known     func() map[string]bool
	manifests manifest.Files
}

func newLocator(insp *inspection) locator {
	return locator{insp, sync.OnceValue(func() map[string]bool {
		files, err := insp.Repo.Files(insp.ctx, insp.Change.After)
		insp.fail(err)
		known := map[string]bool{}
		for _, file := range files {
			for ; !known[file]; file = path.Dir(file) {
				known[file] = true
			}
		}
		return known
	}), manifest.Files{}}
}

func (l locator) locate(file, specifier string) target {
	switch path.Ext(file) {
	case ".go":
		return l.goImport(file, specifier)
	case ".py", ".pyi":
		return l.pythonImport(file, specifier)
	}
	return l.scriptImport(file, specifier)
}

// named returns the package of the workspace that has a name.
func (l locator) named(ecosystem manifest.Ecosystem, name string) (manifest.Package, bool) {
	for _, p := range l.graph().Packages {
		if p.Ecosystem == ecosystem && p.Name == name {
			return p, true
		}
	}
	return manifest.Package{}, false
}

// read returns the parsed manifest at file, in the format of a file named like. The result is empty if the
// file does not exist.
func (l locator) read(file, like string) *manifest.File {
	if l.manifests[file] == nil {
		l.manifests[file] = &manifest.File{}
		if l.known()[file] {
			l.manifests[file] = manifest.FormatOf(like, false).Read([]byte(l.after.text(file)))
		}
	}
	return l.manifests[file]
}

func folders(file string) (nearestFirst []string) {
	for dir := file; dir != "."; {
		dir = path.Dir(dir)
		nearestFirst = append(nearestFirst, dir)
	}
	return nearestFirst
}

// folderPaths lets a rule name a folder as "db" or as "db/*.go".
func folderPaths(dir, file string) []string { return []string{dir, path.Join(dir, file)} }

func (l locator) goImport(file, specifier string) target {
	if p, ok := l.named(manifest.Go, specifier); ok {
		return target{paths: folderPaths(p.Dir, "_.go"), pkg: p.Name}
	}
	for _, dir := range folders(file) {
		module := l.read(path.Join(dir, "go.mod"), "go.mod").Name
		if inner, ok := strings.CutPrefix(specifier+"/", module+"/"); ok && module != "" && l.known()[path.Join(dir, inner)] {
			return target{paths: folderPaths(path.Join(dir, inner), "_.go"), pkg: specifier}
		}
	}
	host, _, _ := strings.Cut(specifier, "/")
	return target{ecosystem: manifest.Go, library: specifier, thirdParty: strings.Contains(host, ".")}
}

func (l locator) pythonImport(file, specifier string) target {
	module := strings.TrimLeft(specifier, ".")
	inner := strings.ReplaceAll(module, ".", "/")
	var roots []string
	if dots := len(specifier) - len(module); dots > 0 {
		roots = []string{path.Join(file, strings.Repeat("../", dots))}
	} else {
		// A folder that is itself a package is not on Python's search path.
		roots = slices.DeleteFunc(folders(file), func(dir string) bool { return dir != "." && l.known()[dir+"/__init__.py"] })
		roots = append(roots, "src")
		for _, p := range l.graph().Packages {
			if p.Ecosystem == manifest.Python {
				roots = append(roots, p.Dir, path.Join(p.Dir, "src"))
			}
		}
	}
	// The last parts of the name may be members of a module, so try shorter names too.
	for ; inner != "."; inner = path.Dir(inner) {
		for _, root := range roots {
			if at := path.Join(root, inner); l.known()[at+".py"] {
				return target{paths: []string{at + ".py", at}}
			} else if l.known()[at] && (l.known()[at+"/__init__.py"] || module != specifier) {
				return target{paths: folderPaths(at, "__init__.py")}
			}
		}
	}
	if module != specifier {
		return target{paths: folderPaths(roots[0], "__init__.py")}
	}
	return target{ecosystem: manifest.Python, library: specifier}
}

const nodeBuiltins = "assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain events fs http http2 " +
	"https inspector module net os path perf_hooks process punycode querystring readline repl stream string_decoder timers tls tty url util v8 vm wasi worker_threads zlib"

func (l locator) scriptImport(file, specifier string) target {
	if strings.HasPrefix(specifier, ".") {
		at := path.Join(path.Dir(file), specifier)
		return target{paths: []string{cmp.Or(l.script(at), at), at}}
	}
	name, subpath := manifest.SplitSpecifier(specifier)
	if p, ok := l.named(manifest.Node, name); ok {
		return target{paths: []string{p.Dir, path.Join(p.Dir, subpath), path.Join(p.Dir, "package.json")}, pkg: name}
	}
	for _, dir := range folders(file) {
		for _, settings := range []string{"tsconfig.json", "jsconfig.json", "package.json"} {
			for _, at := range l.aliased(path.Join(dir, settings), specifier, 0) {
				if found := l.script(at); found != "" {
					return target{paths: []string{found, at}}
				}
			}
		}
	}
	standard := strings.Contains(name, ":") || slices.Contains(strings.Fields(nodeBuiltins), name)
	alias := strings.HasPrefix(specifier, "@/") || strings.IndexAny(specifier, "~#$/") == 0
	return target{ecosystem: manifest.Node, library: specifier, thirdParty: !standard && !alias}
}

// maxExtends limits the depth of "extends", so that a cycle of settings files ends.
const maxExtends = 4

// aliased returns the paths to which a settings file, or a file that it extends, maps a specifier.
func (l locator) aliased(settings, specifier string, depth int) (places []string) {
	format := "tsconfig.json"
	if path.Base(settings) == "package.json" {
		format = "package.json"
	}
	f := l.read(settings, format)
	targets, _ := f.Expand(specifier)
	if f.BaseURL != "" {
		targets = append(slices.Clip(targets), specifier)
	}
	for _, to := range targets {
		places = append(places, path.Join(path.Dir(settings), f.BaseURL, to))
	}
	for _, other := range slices.Concat(f.Extends, f.References) {
		if strings.HasPrefix(other, ".") && depth < maxExtends && (path.Ext(other) == ".json" || slices.Contains(f.Extends, other)) {
			places = append(places, l.aliased(path.Join(path.Dir(settings), strings.TrimSuffix(other, ".json")+".json"), specifier, depth+1)...)
		}
	}
	return places
}

// script returns the file or folder that a path without an extension refers to, or "".
func (l locator) script(at string) string {
	for _, stem := range []string{at, strings.TrimSuffix(at, ".js"), at + "/index"} {
		for _, ending := range []string{".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs"} {
			if l.known()[stem+ending] {
				return stem + ending
			}
		}
	}
	if l.known()[at] {
		return at
	}
	return ""
}
