package locate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/manifest"
)

// extensions are in TypeScript's order of preference.
var extensions = []string{".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d.ts", ".d.mts", ".json", ".vue"}

// outputNames are the usual names of folders and files that builds and generators write, and that git
// ignores.
var outputNames = []string{
	"dist", "build", "lib", "out", "esm", "cjs", "es", "types", "generated", "__generated__", "gen", "$types", "+types",
}

func (l *Locator) script(dir, specifier, extension string) Place {
	specifier, _, _ = strings.Cut(specifier, "?") // Drop a bundler's options.
	var candidates []string
	if strings.HasPrefix(specifier, ".") {
		candidates = []string{path.Join(dir, specifier)}
	} else {
		certain, possible := l.throughTSConfig(dir, specifier)
		if file := l.firstScript(append(possible, certain...)); file != "" {
			return Place{Path: file}
		}
		candidates = append(l.throughPackage(dir, specifier), certain...)
	}
	if file := l.firstScript(candidates); file != "" || candidates == nil || l.isBuildOutput(candidates[0]) {
		return Place{Path: file}
	}
	stem, given := splitExtension(candidates[0])
	switch typed := strings.Contains(extension, "ts"); {
	case given == "" && slices.Contains([]string{".css", ".scss", ".json", ".svg", ".png", ".vue", ".svelte"}, path.Ext(stem)):
		return Place{stem, true}
	case given == "" && typed:
		return Place{stem + ".ts", true}
	case typed:
		return Place{stem + strings.Replace(given, "js", "ts", 1), true}
	default:
		return Place{stem + cmp.Or(given, ".js"), true}
	}
}

// isBuildOutput guesses whether a file that is not in the commit is made by a build.
func (l *Locator) isBuildOutput(file string) bool {
	for at := file; at != "." && at != "/"; at = path.Dir(at) {
		name, _ := splitExtension(path.Base(at))
		made := slices.Contains(outputNames, name) && (at != file || name != "types") || name == "" || name[0] == '.' || slices.Contains(outputNames, strings.TrimPrefix(path.Ext(name), "."))
		if made && !l.hasFolder(at) {
			return true
		}
	}
	return false
}

func splitExtension(file string) (stem, extension string) {
	for _, extension := range []string{".d.ts", ".d.mts", ".d.cts", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs"} {
		if stem, ok := strings.CutSuffix(file, extension); ok {
			return stem, extension
		}
	}
	return file, ""
}

// firstScript returns the file for the first candidate that resolves, or "". A candidate may lack its
// extension, or name a folder with an index file.
func (l *Locator) firstScript(candidates []string) string {
	for _, candidate := range candidates {
		if l.has(candidate) {
			return candidate
		}
		stem, _ := splitExtension(candidate) // "./a.js" may mean a.ts
		for _, base := range []string{stem, path.Join(candidate, "index")} {
			for _, extension := range extensions {
				if l.has(base + extension) {
					return base + extension
				}
			}
		}
	}
	return ""
}

// throughPackage returns the files that a specifier may name in a package of this repository. A package's
// exports often name build output, so the result also has the likely sources of that output.
func (l *Locator) throughPackage(dir, specifier string) []string {
	name, subpath := manifest.SplitSpecifier(specifier)
	root, pkg := l.Manifests.Above(dir, "package.json")
	switch other, ours := l.packages[packageKey{manifest.Node, name}]; {
	case pkg != nil && strings.HasPrefix(specifier, "#"):
		subpath = specifier
	case pkg != nil && pkg.Name == name:
	case ours:
		root, pkg = other, l.Manifests[path.Join(other, "package.json")]
	default:
		return nil
	}
	if pkg == nil {
		return nil
	}
	targets, _ := pkg.Expand(subpath)
	switch {
	case strings.HasPrefix(specifier, "#"):
		targets = slices.DeleteFunc(slices.Clone(targets), func(target string) bool { return !strings.HasPrefix(target, ".") })
	case subpath == ".":
		targets = slices.Concat(targets, pkg.Entries, []string{"src/index", "index"})
	default:
		targets = slices.Concat(targets, []string{"src/" + subpath, subpath})
	}
	var sources, given []string
	for _, target := range targets {
		given = append(given, path.Join(root, target))
		for rest := path.Clean(target); ; {
			first, after, more := strings.Cut(rest, "/")
			if !more || !slices.Contains(outputNames, first) {
				break
			}
			rest, _ = splitExtension(after)
			sources = append(sources, path.Join(root, "src", rest), path.Join(root, rest))
		}
	}
	if len(given) == 0 {
		return nil
	}
	return slices.Concat(given[:1], sources, given[1:])
}
