package toolchain

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/symphony/symphony/internal/config/gatespec"
)

// A gateKind says what a gate does. Gates of all languages run in the order of their kinds.
type gateKind int

const (
	// A workspace is built first, because linting or type-checking one package needs the others' output.
	buildingWorkspace gateKind = iota
	linting
	typechecking
	building
	testing
)

func (k gateKind) builds() bool { return k == building || k == buildingWorkspace }

type foundGate struct {
	gatespec.Gate
	kind gateKind
}

// A finder collects the toolchain of a repository.
type finder struct {
	root  *tree
	files []string
	// generated are the files for which [isGenerated] is true.
	generated []string
	gates     []foundGate
	found     gatespec.Toolchain
}

// maxDepth is how many folders deep the search for projects goes.
const maxDepth = 6

var (
	// skippedFolders hold third-party code or build output.
	skippedFolders = []string{"node_modules", "vendor", "third_party", "target", "dist", "venv"}
	// sampleFolders hold examples and test data, whose projects get no gates.
	sampleFolders = []string{"testdata", "fixtures", "example", "examples", "template", "templates"}
)

func listFiles(root fs.FS) []string {
	var files []string
	_ = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case name == ".":
		case !entry.IsDir():
			files = append(files, name)
		case entry.Name()[0] == '.', slices.Contains(skippedFolders, entry.Name()), strings.Count(name, "/") >= maxDepth,
			strings.ContainsFunc(name, unicode.IsControl):
			return fs.SkipDir
		}
		return nil
	})
	return files
}

// IsSample reports whether a folder holds examples or test data, and not the project itself.
func IsSample(dir string) bool {
	return slices.ContainsFunc(strings.Split(dir, "/"), func(name string) bool {
		return strings.HasPrefix(name, "_") || slices.Contains(sampleFolders, name)
	})
}

// visitProjects visits the folders that have the named manifest, outermost first. If visit reports that a
// project's gates cover its nested projects, those are skipped.
func (f *finder) visitProjects(manifest string, visit func(folder) (coversNested bool)) {
	var dirs []string
	for _, file := range f.files {
		if dir := path.Dir(file); path.Base(file) == manifest && !IsSample(dir) {
			dirs = append(dirs, dir)
		}
	}
	prefix := func(dir string) string { return strings.TrimPrefix(dir+"/", "./") }
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Compare(prefix(a), prefix(b)) })
	for i := 0; i < len(dirs); {
		outer := dirs[i]
		coversNested := visit(folder{f.root, outer})
		for i++; coversNested && i < len(dirs) && strings.HasPrefix(dirs[i], prefix(outer)); {
			i++
		}
	}
}

// dirInName encodes a folder for a gate's name. The result is unique and has no slash.
var dirInName = strings.NewReplacer("/", ".", ".", "%2E", "%", "%25")

func gateName(in folder, name string) string {
	if in.dir == "." {
		return name
	}
	return name + "-" + dirInName.Replace(in.dir)
}

// addGate adds a gate. The pointer that it returns is valid only until the next gate is added.
func (f *finder) addGate(in folder, kind gateKind, name, command string) *gatespec.Gate {
	f.gates = append(f.gates, foundGate{gatespec.Gate{Name: gateName(in, name), Run: in.command(command), Found: true}, kind})
	return &f.gates[len(f.gates)-1].Gate
}

func (f *finder) hasTests() bool {
	return slices.ContainsFunc(f.gates, func(g foundGate) bool { return g.kind == testing })
}

// setNarrow sets the command that runs the last added gate for only some packages of one kind. In the
// command, {} stands for the flag with each package's name.
func (f *finder) setNarrow(in folder, kind, command, flag string) {
	f.gates[len(f.gates)-1].Narrow = gatespec.Narrow{Run: in.command(command), Flag: flag, Kind: kind, Dir: in.dir}
}

// addSetup adds a setup step. inputs are patterns relative to the folder.
func (f *finder) addSetup(in folder, command string, inputs ...string) {
	step := gatespec.SetupStep{Run: in.command(command)}
	for _, input := range inputs {
		step.Inputs = append(step.Inputs, in.pattern(input))
	}
	f.found.Setup = append(f.found.Setup, step)
}

func (f *finder) addRegenerate(in folder, lockfile, command string) {
	if f.found.Regenerate == nil {
		f.found.Regenerate = map[string]string{}
	}
	f.found.Regenerate[in.pattern(lockfile)] = in.command(command)
}
