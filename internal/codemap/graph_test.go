package codemap_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// describe gives a line for each package, in order of name.
func describe(packages []codemap.Package) (lines []string) {
	for _, p := range packages {
		lines = append(lines, fmt.Sprint(p.Name, " ", p.Dir, " ", sorted(p.DependsOn), sorted(p.TestsDependOn)))
	}
	return sorted(lines)
}

func sorted(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// ask runs a package manager without the network, and decodes what it prints.
func ask[T any](p *project, env string, args ...string) (answers []T) {
	p.t.Helper()
	tooltest.Need(p.t, args[0])
	cmd := exec.CommandContext(p.t.Context(), args[0], args[1:]...)
	var said strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = p.Dir, slices.Concat(p.Env, strings.Fields(env)), &said
	out, err := cmd.Output()
	for decoder := json.NewDecoder(strings.NewReader(string(out))); err == nil && decoder.More(); {
		answers = append(answers, *new(T))
		err = decoder.Decode(&answers[len(answers)-1])
	}
	if err != nil {
		p.t.Fatalf("%s: %v\n%s%s", args, err, out, said.String())
	}
	return answers
}

func (p *project) relative(dir string) string {
	return path.Clean("." + strings.TrimPrefix(dir, p.Dir))
}

func TestTheGraphIsWhatGoListSaysOnAnyPlatform(t *testing.T) {
	t.Parallel()
	p := load(t, "depot")
	type listed struct {
		ImportPath, Dir                    string
		Imports, TestImports, XTestImports []string
	}
	var theirs []codemap.Package
	for _, system := range []string{"linux", "darwin"} {
		for i, l := range ask[listed](p, "GOPROXY=off GOTOOLCHAIN=local GOOS="+system, "go", "list", "-json=ImportPath,Dir,Imports,TestImports,XTestImports", "./...", "./cli/...") {
			if i == len(theirs) {
				theirs = append(theirs, codemap.Package{Name: l.ImportPath, Dir: p.relative(l.Dir)})
			}
			outside := func(name string) bool { return name == l.ImportPath || !strings.HasPrefix(name, "example.com/") }
			theirs[i].DependsOn = append(theirs[i].DependsOn, slices.DeleteFunc(l.Imports, outside)...)
			theirs[i].TestsDependOn = slices.DeleteFunc(append(l.TestImports, l.XTestImports...), outside)
		}
	}
	want(t, "the graph", describe(p.graph().Packages), describe(theirs)...)
}

const offline = "pnpm_config_pm_on_fail=ignore pnpm_config_update_notifier=false pnpm_config_offline=true " +
	"TURBO_TELEMETRY_DISABLED=1 TURBO_NO_UPDATE_NOTIFIER=1"

func TestTheGraphIsWhatPnpmSays(t *testing.T) {
	t.Parallel()
	p := load(t, "shop")
	ask[struct{}](p, offline, "pnpm", "install", "--lockfile-only", "--silent")
	type listed struct {
		Name, Path                    string
		Dependencies, DevDependencies map[string]struct{ Path string }
	}
	members := ask[[]listed](p, offline, "pnpm", "ls", "--recursive", "--json", "--lockfile-only")[0]
	var theirs []codemap.Package
	for _, m := range members[1:] { // the first is the root
		found := codemap.Package{Name: m.Name, Dir: p.relative(m.Path)}
		for _, other := range members {
			for _, kind := range []map[string]struct{ Path string }{m.Dependencies, m.DevDependencies} {
				for _, d := range kind {
					if d.Path == other.Path {
						found.DependsOn = append(found.DependsOn, other.Name)
					}
				}
			}
		}
		theirs = append(theirs, found)
	}
	want(t, "the graph", describe(p.graph().Packages), describe(theirs)...)
}

func TestTheGraphIsWhatTurboSays(t *testing.T) {
	t.Parallel()
	p := load(t, "shop")
	// Turbo takes an alias for a library, and so misses an edge that pnpm makes.
	p.head = p.replace("apps/web/package.json", `"common": "workspace:@shop/shared@*"`, `"@shop/shared": "workspace:*"`).Commit("")
	type item struct {
		Name, Path         string
		DirectDependencies struct{ Items []struct{ Name string } }
	}
	type answer struct {
		Data struct{ Packages struct{ Items []item } }
	}
	const root = "//"
	var theirs []codemap.Package
	for _, m := range ask[answer](p, offline, "turbo", "query", "{packages {items {name path directDependencies {items {name}}}}}")[0].Data.Packages.Items {
		found := codemap.Package{Name: m.Name, Dir: m.Path}
		for _, d := range m.DirectDependencies.Items {
			if d.Name != root {
				found.DependsOn = append(found.DependsOn, d.Name)
			}
		}
		if m.Name != root {
			theirs = append(theirs, found)
		}
	}
	want(t, "the graph", describe(p.graph().Packages), describe(theirs)...)
}

func TestPythonAndCargoWorkspaces(t *testing.T) {
	t.Parallel()
	want(t, "the graph", describe(load(t, "lab").graph().Packages),
		"app py/app [lab-core] []", "fast rs/crates/fast [lab-base] []", "lab-base rs/crates/base [] []",
		"lab-core py/core [] []", "report report [app] []", "tool rs/crates/tool [fast] []")
}

func TestAffectedPackages(t *testing.T) {
	t.Parallel()
	g := load(t, "depot").graph()
	for file, wanted := range map[string]string{
		"internal/v2/ports.go":            "cli db internal/v2 store",
		"fake/fake.go":                    "fake store", // store's tests import it, and nothing imports those
		"store/testdata/broken/broken.go": "cli store",
		"db/schema.sql":                   "cli db store",
		"depot.go":                        ". cli",
		"cli/go.mod":                      "cli",
		"go.mod":                          "all",
		"README.md":                       "all",
		"db/deleted/package.go":           "all",
	} {
		packages, all := g.Affected([]string{file})
		var dirs []string
		for _, p := range packages {
			dirs = append(dirs, p.Dir)
		}
		if all && len(packages) == len(g.Packages) {
			dirs = []string{"all"}
		}
		want(t, file, dirs, strings.Fields(wanted)...)
	}
}

func TestLibrariesAddedOrInAnotherVersion(t *testing.T) {
	t.Parallel()
	p := load(t, "lab")
	p.replace("py/app/pyproject.toml", `>=2, <3`, `>=3`).replace("py/core/pyproject.toml", `"numpy>=2"`, `"numpy >= 2", "app"`)
	p.replace("rs/Cargo.toml", "", `serde = { version = "1", features = ["derive"] }`).replace("rs/crates/fast/Cargo.toml", "", "serde.workspace = true")
	p.replace("go.mod", "", "module lab\nrequire golang.org/x/text v0.3.0").replace("requirements-dev.txt", "", "# tools\n-r other.txt\nPyTest==8.0  # pinned")
	p.replace("web/package.json", "", `{"dependencies": {"ui": "file:../ui", "left": "npm:left-pad@^1.3.0",
		"any": "*", "own": "workspace:^", "react": "catalog:", "old": "catalog:legacy"}}`)
	impact := p.impact()
	want(t, "libraries", impact.Libraries,
		"{Go go.mod golang.org/x/text v0.3.0}", "{PyPI py/app/pyproject.toml requests >=3}", "{PyPI requirements-dev.txt pytest ==8.0}",
		"{crates.io rs/Cargo.toml serde 1}", "{npm web/package.json left-pad ^1.3.0}")
	want(t, "removed libraries", impact.RemovedLibraries, "{PyPI py/app/pyproject.toml requests >=2,<3}")
}
