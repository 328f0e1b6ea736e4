package toolchain

import (
	"bytes"
	"go/build"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/symphony/symphony/internal/glob"
)

// addGoModule adds the setup and gates of a Go module. A nested module needs its own gates, since ./... does
// not enter it.
func (f *finder) addGoModule(in folder) (coversNested bool) {
	root, workspace, member := goWorkspace(in)
	if workspace && !member || modfile.ModulePath(in.read("go.mod")) == "" {
		return false
	}
	switch {
	case !in.has("go.sum"):
	case workspace:
		// Tidying ignores go.work, so the sibling modules may not resolve.
		f.addRegenerate(in, "go.sum", "go mod tidy -e")
	default:
		f.addRegenerate(in, "go.sum", "go mod tidy")
		if !in.has("vendor/modules.txt") {
			f.addSetup(in, "go mod download", "go.mod", "go.sum")
		}
	}
	var sums glob.Set
	if workspace && root.has("go.work.sum") {
		// The go command adds missing checksums to this file without being asked.
		sums = glob.Set{root.pattern("go.work.sum")}
	}
	if hasGoPackage(in) {
		// Without -o, a lone main package would leave its binary in the tree.
		f.addGate(in, building, "go-build", "go build -o /dev/null ./...").Rewrites = sums
		f.addGate(in, testing, "go-test", "go test ./...").Rewrites = sums
		// The narrowed command filters by `go list`, because naming a package that its build tags exclude is
		// an error.
		f.setNarrow(in, "Go", `all=$(go list -e ./...) && echo "$all" | grep -Fx {} | xargs -r go test`, "-e")
	}
	return false
}

// goWorkspace returns the folder of the go.work that governs a module, whether there is such a file, and
// whether the file lists the module. The go command refuses to work in a module that is not listed.
func goWorkspace(module folder) (root folder, governed, listed bool) {
	for at := module; ; at = at.sub("..") {
		if work, err := modfile.ParseWork("go.work", at.read("go.work"), nil); err == nil && at.has("go.work") {
			return at, true, slices.ContainsFunc(work.Use, func(use *modfile.Use) bool { return at.path(use.Path) == module.dir })
		}
		if at.dir == "." {
			return at, false, false
		}
	}
}

// hasGoPackage reports whether ./... matches any package. `go test` fails if nothing matches, as in a module
// that only pins tools.
func hasGoPackage(module folder) (found bool) {
	context := build.Default
	context.OpenFile = func(name string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(folder{module.root, "."}.read(name))), nil
	}
	_ = fs.WalkDir(module.root.FS, module.dir, func(name string, entry fs.DirEntry, _ error) error {
		switch base := path.Base(name); {
		case name == module.dir:
		case entry.IsDir():
			if base[0] == '.' || base[0] == '_' || base == "testdata" || base == "vendor" || (folder{module.root, name}).has("go.mod") {
				return fs.SkipDir
			}
		case strings.HasSuffix(base, ".go"):
			if found, _ = context.MatchFile(path.Dir(name), base); found {
				return fs.SkipAll
			}
		}
		return nil
	})
	return found
}
