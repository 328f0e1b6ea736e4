package locate

import (
	"cmp"
	"path"
	"strings"

	"github.com/symphony/symphony/internal/codemap/manifest"
)

// aliasConfig has the import settings of a tsconfig, including those that it inherits.
type aliasConfig struct {
	// paths is the tsconfig that sets compilerOptions.paths, and pathsDir is its folder.
	paths    *manifest.File
	pathsDir string
	baseURL  string
}

// throughTSConfig applies the aliases of tsconfig to a specifier. certain are the targets of a specific
// alias. possible are the targets of a catch-all alias or of baseUrl, which a library's name would match
// too.
func (l *Locator) throughTSConfig(dir, specifier string) (certain, possible []string) {
	for _, a := range l.aliasesFor(dir) {
		if a.paths != nil {
			targets, alias := a.paths.Expand(specifier)
			for _, target := range targets {
				if file := path.Join(cmp.Or(a.baseURL, a.pathsDir), target); alias == "*" || alias == "@*" {
					possible = append(possible, file)
				} else {
					certain = append(certain, file)
				}
			}
		}
		if a.baseURL != "" && certain == nil {
			possible = append(possible, path.Join(a.baseURL, specifier))
		}
	}
	return certain, possible
}

// aliasesFor reads the nearest tsconfig. It also reads the files in the same folder that the tsconfig
// references, because a project may split its settings among them.
func (l *Locator) aliasesFor(dir string) []aliasConfig {
	all, known := l.aliases[dir]
	if known {
		return all
	}
	for _, name := range []string{"tsconfig.json", "jsconfig.json", "tsconfig.base.json"} {
		if file := path.Join(dir, name); all == nil && l.Manifests[file] != nil {
			all = []aliasConfig{l.extend(aliasConfig{}, file, map[string]bool{})}
			for _, reference := range l.Manifests[file].References {
				if sibling := path.Join(dir, reference); path.Dir(sibling) == dir {
					all = append(all, l.extend(aliasConfig{}, sibling, map[string]bool{}))
				}
			}
		}
	}
	if all == nil && dir != "." {
		all = l.aliasesFor(path.Dir(dir))
	}
	l.aliases[dir] = all
	return all
}

// extend applies a tsconfig, and the files that it extends, on top of a.
func (l *Locator) extend(a aliasConfig, file string, seen map[string]bool) aliasConfig {
	config, dir := l.Manifests[file], path.Dir(file)
	if config == nil || seen[file] {
		return a
	}
	seen[file] = true
	for _, base := range config.Extends {
		from := dir
		if name, subpath := manifest.SplitSpecifier(base); !strings.HasPrefix(base, ".") {
			from, base = l.packages[packageKey{manifest.Node, name}], subpath
		}
		for _, ending := range []string{"", ".json", "/tsconfig.json"} {
			if from != "" {
				a = l.extend(a, path.Join(from, base+ending), seen)
			}
		}
	}
	if config.BaseURL != "" {
		a.baseURL = path.Join(dir, config.BaseURL)
	}
	if len(config.Aliases) > 0 {
		a.paths, a.pathsDir = config, dir
	}
	return a
}
