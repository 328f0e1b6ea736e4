package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/cli/demo"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

var checkout = flag.String("checkout", "", "also compare the graph of this clean checkout with what its tools say")

func TestGraphOfTheLoginExampleIsWhatTurboAndPnpmSay(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	if err := os.CopyFS(repo.Dir, os.DirFS("../../examples/login")); err != nil {
		t.Fatal(err)
	}
	repo.Commit("")
	s := survey{t, repo.Dir, repo.Env}
	s.compare("npm", "turbo", s.turbo())
	s.compare("npm", "pnpm", s.pnpm())
}

func TestGraphOfTheDemoIsWhatGoListSays(t *testing.T) {
	t.Parallel()
	env := demo.Environ(gittest.New(t).Env)
	dir, err := demo.Create(t.Context(), t.TempDir(), env)
	if err != nil {
		t.Fatal(err)
	}
	s := survey{t, dir, env}
	s.compare("Go", "go list", s.goList())
}

func TestGraphOfACheckoutIsWhatItsToolsSay(t *testing.T) {
	if *checkout == "" {
		t.Skip("no -checkout is given")
	}
	s := survey{t, *checkout, os.Environ()}
	if s.tracked("turbo.json") != nil {
		s.compare("npm", "turbo", s.turbo())
	}
	if s.tracked("pnpm-lock.yaml") != nil {
		s.compare("npm", "pnpm", s.pnpm())
	}
	if s.tracked("*go.mod") != nil {
		s.compare("Go", "go list", s.goList())
	}
}

// A survey asks programs about the packages of one checkout.
type survey struct {
	*testing.T
	dir string
	env []string
}

// offline keeps pnpm and turbo off the network, and each program at its installed version.
var offline = strings.Fields(`GOTOOLCHAIN=local pnpm_config_pm_on_fail=ignore pnpm_config_offline=true
	TURBO_TELEMETRY_DISABLED=1 TURBO_NO_UPDATE_NOTIFIER=1`)

func (s survey) output(program string, args ...string) string {
	s.Helper()
	tooltest.Need(s, program)
	var complaint strings.Builder
	cmd := exec.CommandContext(s.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, slices.Concat(s.env, offline), &complaint
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("%.200s: %v\n%s", cmd, err, complaint.String())
	}
	return string(out)
}

// answers returns the JSON values that a program prints.
func answers[T any](s survey, program string, args ...string) (all []T) {
	s.Helper()
	for values := json.NewDecoder(strings.NewReader(s.output(program, args...))); values.More(); {
		var value T
		if err := values.Decode(&value); err != nil {
			s.Fatal(program, err)
		}
		all = append(all, value)
	}
	return all
}

func (s survey) tracked(pattern string) []string {
	return slices.Collect(strings.FieldsSeq(s.output("git", "ls-files", pattern)))
}

func (s survey) relative(dir string) string {
	root, _ := filepath.EvalSymlinks(s.dir)
	return path.Clean("." + strings.TrimPrefix(dir, root))
}

// facts are a graph's packages and edges, in words.
type facts map[string]bool

func (f facts) add(name, dir string, dependsOn []string) {
	f["the package "+name+" in "+dir] = true
	for _, other := range dependsOn {
		if other != name {
			f["the edge from "+name+" in "+dir+" to "+other] = true
		}
	}
}

func (s survey) compare(ecosystem, tool string, theirs facts) {
	s.Helper()
	type graph struct {
		Packages []struct {
			Name, Dir, Ecosystem     string
			DependsOn, TestsDependOn []string
		}
	}
	ours, packages := facts{}, 0
	for _, p := range answers[graph](s, "symphony", "graph", "--json")[0].Packages {
		if p.Ecosystem == ecosystem {
			ours.add(p.Name, p.Dir, slices.Concat(p.DependsOn, p.TestsDependOn))
			packages++
		}
	}
	s.Logf("against %s: %d packages and %d edges", tool, packages, len(ours)-packages)
	if len(ours) == packages {
		s.Error("there is no edge to compare")
	}
	for _, fact := range slices.Sorted(maps.Keys(ours)) {
		if !theirs[fact] {
			s.Errorf("only symphony, and not %s, has %s", tool, fact)
		}
	}
	for _, fact := range slices.Sorted(maps.Keys(theirs)) {
		if !ours[fact] {
			s.Errorf("only %s has %s", tool, fact)
		}
	}
}

// turbo takes the edges from `turbo query`, since `turbo ls` lists indirect ones too.
func (s survey) turbo() facts {
	type item struct {
		Name, Path         string
		DirectDependencies struct{ Items []item }
	}
	type listing struct{ Packages struct{ Items []item } }
	dependsOn := map[string][]string{}
	const query = "{packages {items {name directDependencies {items {name}}}}}"
	for _, p := range answers[struct{ Data listing }](s, "turbo", "query", query)[0].Data.Packages.Items {
		for _, d := range p.DirectDependencies.Items {
			if d.Name != "//" { // the workspace's root
				dependsOn[p.Name] = append(dependsOn[p.Name], d.Name)
			}
		}
	}
	found := facts{}
	for _, p := range answers[listing](s, "turbo", "ls", "--output=json")[0].Packages.Items {
		found.add(p.Name, p.Path, dependsOn[p.Name])
	}
	return found
}

func (s survey) pnpm() facts {
	type dependency struct{ Path, Version string }
	type member struct {
		Name, Path                                          string
		Dependencies, DevDependencies, OptionalDependencies map[string]dependency
	}
	members := answers[[]member](s, "pnpm", "ls", "--recursive", "--json", "--lockfile-only")[0]
	members = slices.DeleteFunc(members, func(m member) bool { return s.relative(m.Path) == "." })
	nameAt := map[string]string{}
	for _, m := range members {
		nameAt[s.relative(m.Path)] = cmp.Or(m.Name, s.relative(m.Path))
	}
	found := facts{}
	for _, m := range members {
		var dependsOn []string
		for _, kind := range []map[string]dependency{m.Dependencies, m.DevDependencies, m.OptionalDependencies} {
			for _, d := range kind {
				// A file: dependency is a copy, whose version names its folder and then its peers.
				copyOf, _, _ := strings.Cut(strings.TrimPrefix(d.Version, "file:"), "(")
				if name := cmp.Or(nameAt[s.relative(d.Path)], nameAt[copyOf]); name != "" {
					dependsOn = append(dependsOn, name)
				}
			}
		}
		dir := s.relative(m.Path)
		found.add(nameAt[dir], dir, dependsOn)
	}
	return found
}

// goList asks in every module, and for three systems, as the graph holds for all.
func (s survey) goList() facts {
	type listed struct {
		ImportPath, Dir                    string
		Imports, TestImports, XTestImports []string
	}
	var packages []listed
	for _, mod := range s.tracked("*go.mod") {
		if path.Base(mod) != "go.mod" || strings.Contains(path.Dir(mod), "testdata/") {
			continue
		}
		for _, system := range []string{"linux", "darwin", "windows"} {
			packages = append(packages, answers[listed](s, "env", "GOOS="+system, "go", "-C", path.Dir(mod),
				"list", "-e", "-json=ImportPath,Dir,Imports,TestImports,XTestImports", "./...")...)
		}
	}
	ours := map[string]bool{}
	for _, p := range packages {
		ours[p.ImportPath] = true
	}
	found := facts{}
	for _, p := range packages {
		imports := slices.Concat(p.Imports, p.TestImports, p.XTestImports)
		found.add(p.ImportPath, s.relative(p.Dir), slices.DeleteFunc(imports, func(name string) bool { return !ours[name] }))
	}
	return found
}
