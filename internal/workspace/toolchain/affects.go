package toolchain

import (
	"path"
	"slices"
	"strings"
)

var (
	toolchainFileNames    = []string{"GNUmakefile", "Makefile", "makefile", "go.mod", "go.sum", "go.work", "conftest.py", "package.json", "pnpm-workspace.yaml", "turbo.json", "turbo.jsonc"}
	toolchainFileSuffixes = []string{".toml", ".ini", ".lock", ".lockb", "-lock.json", "-lock.yaml", "-shrinkwrap.json", "rc", "rc.yml", ".go", ".mk"}
)

// AffectsToolchain reports whether a change to this file could change what [Find] returns.
func AffectsToolchain(file string) bool {
	name := path.Base(file)
	return slices.Contains(toolchainFileNames, name) || slices.ContainsFunc(toolchainFileSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
