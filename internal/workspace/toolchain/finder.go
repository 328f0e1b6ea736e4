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

// A gateKind orders gates across languages.
type gateKind int

const (
	// The packages of a workspace are checked against each other's output.
	buildingWorkspace gateKind = iota
	linting
	typechecking
	building
	testing
)

func (s gateKind) builds() bool { return s == building || s == buildingWorkspace }

type foundGate struct {
	gatespec.Gate
	kind gateKind
}

// A finder gathers the toolchain of a repository.
type finder struct {
	root  *tree
	files []string
	// generated are the files for which [isGenerated] holds.
	generated []string
	gates     []foundGate
	found     gatespec.Toolchain
}

// maxDepth is how many folders down a project is looked for.
const maxDepth = 6

var (
	// skippedFolders folders hold other people's code, or output.
	skippedFolders = []string{"node_modules", "vendor", "third_party", "target", "dist", "venv"}
	// sampleFolders hold manifests that the repository's health does not depend on.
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

// IsSample says that a folder holds examples or test data, and not the project itself.
func IsSample(dir string) bool {
	return slices.ContainsFunc(strings.Split(dir, "/"), func(name string) bool {
		return strings.HasPrefix(name, "_") || slices.Contains(sampleFolders, name)
	})
}

// visitProjects visits the folders that hold a manifest, outermost first. When visit
// reports that a project speaks for all beneath it, those are passed over.
func (s *finder) visitProjects(manifest string, visit func(folder) (coversNested bool)) {
	var dirs []string
	for _, file := range s.files {
		if dir := path.Dir(file); path.Base(file) == manifest && !IsSample(dir) {
			dirs = append(dirs, dir)
		}
	}
	prefix := func(dir string) string { return strings.TrimPrefix(dir+"/", "./") }
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Compare(prefix(a), prefix(b)) })
	for i := 0; i < len(dirs); {
		outer := dirs[i]
		coversNested := visit(folder{s.root, outer})
		for i++; coversNested && i < len(dirs) && strings.HasPrefix(dirs[i], prefix(outer)); {
			i++
		}
	}
}

// dirInName keeps names distinct, and free of slashes.
var dirInName = strings.NewReplacer("/", ".", ".", "%2E", "%", "%25")

func gateName(in folder, name string) string {
	if in.dir == "." {
		return name
	}
	return name + "-" + dirInName.Replace(in.dir)
}

// addGate adds a gate, and returns it for the caller to complete at once.
func (s *finder) addGate(in folder, at gateKind, name, command string) *gatespec.Gate {
	s.gates = append(s.gates, foundGate{gatespec.Gate{Name: gateName(in, name), Run: in.command(command), Found: true}, at})
	return &s.gates[len(s.gates)-1].Gate
}

func (s *finder) hasTests() bool {
	return slices.ContainsFunc(s.gates, func(g foundGate) bool { return g.kind == testing })
}

// setNarrow says how the last gate is run for some packages of one kind. In the
// command, {} stands for a flag with each one's name.
func (s *finder) setNarrow(in folder, kind, command, flag string) {
	s.gates[len(s.gates)-1].Narrow = gatespec.Narrow{Run: in.command(command), Flag: flag, Kind: kind, Dir: in.dir}
}

// addSetup takes the inputs as patterns within the folder.
func (s *finder) addSetup(in folder, command string, inputs ...string) {
	step := gatespec.SetupStep{Run: in.command(command)}
	for _, input := range inputs {
		step.Inputs = append(step.Inputs, in.pattern(input))
	}
	s.found.Setup = append(s.found.Setup, step)
}

func (s *finder) addRegenerate(in folder, lockfile, command string) {
	if s.found.Regenerate == nil {
		s.found.Regenerate = map[string]string{}
	}
	s.found.Regenerate[in.pattern(lockfile)] = in.command(command)
}
