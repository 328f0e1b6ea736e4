package testlist_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/symphony/symphony/internal/engine/gate/testlist"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

var numbers = regexp.MustCompile(`[\d.]+`)

// project is a small repository in which real test runners run.
type project struct {
	gittest.Folder
	t       *testing.T
	helpers string
}

// newProject unpacks a file of testdata/projects. Both the project's path and the helpers' path have spaces.
func newProject(t *testing.T, name string, programs ...string) project {
	t.Helper()
	if testing.Short() && name != "go" {
		t.Skip("it runs a slow test runner")
	}
	tooltest.Need(t, programs...)
	p := project{Folder: gittest.New(t), t: t, helpers: filepath.Join(t.TempDir(), "our helpers")}
	archive, err := txtar.ParseFile(filepath.Join("testdata", "projects", name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		p.Write(file.Name, string(file.Data))
	}
	return p
}

// run runs a command as a gate, with both of its outputs in one pipe.
func (p project) run(command string, settings ...string) (output string, passed bool) {
	cmd := exec.CommandContext(p.t.Context(), "sh", "-c", command)
	cmd.Dir, cmd.Env = p.Dir, proc.Place{Env: p.Env}.With(settings...).Env
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

// gate runs a command with the settings of Enable, checks whether it passes and
// which tests it runs, and returns its log.
func (p project) gate(command string, wantPass bool, want ...testlist.Test) string {
	p.t.Helper()
	settings, err := testlist.Enable(p.helpers, p.Env)
	if err != nil {
		p.t.Fatal(err)
	}
	output, passed := p.run(command, settings...)
	tests, log := record(p.t, p.Dir, output)
	if slices.Sort(want); passed != wantPass || !slices.Equal(tests, want) {
		p.t.Errorf("`%s` passed: %t, want %t\n ran %q\nwant %q\n%s", command, passed, wantPass, tests, want, output)
	}
	if strings.Contains(log, "##symphony") {
		p.t.Errorf("the log of `%s` has marked lines:\n%s", command, log)
	}
	return log
}

// logsAsUsual checks that a gate's log is what the command prints without Enable, apart from numbers such as durations.
func (p project) logsAsUsual(command string, wantPass bool, want ...testlist.Test) {
	p.t.Helper()
	log := p.gate(command, wantPass, want...)
	if usual, _ := p.run(command); numbers.ReplaceAllString(log, "N") != numbers.ReplaceAllString(usual, "N") {
		p.t.Errorf("the log of `%s` is\n%s\nwant\n%s", command, log, usual)
	}
}

func TestGo(t *testing.T) {
	p := newProject(t, "go", "go")
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	p.Env = append(p.Env, "GOCACHE="+strings.TrimSpace(string(cache)), "GOTOOLCHAIN=local")
	p.Sh("go env -w GOFLAGS=-tags=wanted")
	api := []testlist.Test{"shop/api > TestLimit", "shop/api > TestLimit > at_most_3", "shop/api > TestNested", "shop/api > TestTagged"}

	p.logsAsUsual("go test -count=1 ./api ./silent", true, api...)
	p.logsAsUsual("go test -count=1 ./broken", false, "shop/broken > TestBad", "shop/broken > TestBad > row", "shop/broken > TestGood")
	p.gate("go test ./api", true, api...)
	if log := p.gate("go -C api test .", true, api...); !strings.Contains(log, "(cached)") {
		t.Errorf("the second run was not cached:\n%s", log)
	}
	p.gate("go test -json ./api", true, api...)
	p.logsAsUsual("go build $GOFLAGS ./... && go vet ./api && go list ./... && go run .", true)
	// A gate that reads the output gets the usual one.
	p.gate(`[ "$(go test ./api | wc -l)" -eq 1 ]`, true, api...)
	p.gate(`go test ./broken >log; [ $? = 1 ] && grep -q 'FAIL: TestBad' log && ! grep -e === log`, true,
		"shop/broken > TestBad", "shop/broken > TestBad > row", "shop/broken > TestGood")
}

func TestPytest(t *testing.T) {
	p := newProject(t, "pytest", "pytest")
	api := []testlist.Test{"tests/test_api.py > TestLimit > test_row[a - b]", "tests/test_api.py > test_no_error"}
	all := append([]testlist.Test{"tests/test_bad.py > test_bad", "tests/test_nested.py > test_nested"}, api...)

	p.logsAsUsual("pytest -q -ra", false, all...)
	p.gate("PYTHONPATH=src pytest -q tests/test_api.py tests/test_bad.py", false, append(api, "tests/test_bad.py > test_bad")...)
	p.gate("pytest -q tests/test_api.py 2>&1 | tee log && ! grep error log && tail -1 log | grep -q '^2 passed'", true, api...)

	p.Env = append(p.Env, "PYTEST_ADDOPTS=-k 'not nested'")
	p.Write("tests/conftest.py", `collect_ignore = ["test_bad.py"]`)
	p.gate("pytest", true, api...)
}

func TestJest(t *testing.T) {
	p := newProject(t, "jest", "jest")
	api := []testlist.Test{"api.test.js > limit > holds", "api.test.js > limit > holds [#2]", "api.test.js > starts node as usual"}
	p.Env = append(p.Env, "NODE_OPTIONS=--no-deprecation", "TMPDIR="+t.TempDir())

	if log := p.gate("jest --maxWorkers=2", false, append(api, "bad.test.js > breaks")...); !strings.Contains(log, "our own reporter ran") {
		t.Errorf("the project's reporter did not run:\n%s", log)
	}
	p.Write("package.json", `{"jest": {"testPathIgnorePatterns": ["bad"]}}`)
	p.gate(`jest --json | node -e 'JSON.parse(fs.readFileSync(0))'`, true, api...)
}

func TestVitest(t *testing.T) {
	p := newProject(t, "vitest", "vitest")
	holds := testlist.Test("api.test.js > limit > holds")

	p.gate("vitest run", false, holds, "bad.test.js > breaks")
	report, err := os.Open(filepath.Join(p.Dir, "report.xml"))
	if err != nil {
		t.Fatalf("the project's reporter did not run: %v", err)
	}
	defer report.Close()
	if got, want := testlist.JUnit(report), []testlist.Test{holds, "bad.test.js > breaks"}; !slices.Equal(got, want) {
		t.Errorf("the report has %q, want %q", got, want)
	}
	p.Write("vitest.config.mjs", `export default { test: { globals: true, exclude: ["bad.*"] } }`)
	p.gate("vitest run", true, holds)
}

func TestWorkspaces(t *testing.T) {
	p := newProject(t, "workspaces", "node", "jest", "pnpm", "turbo")
	p.Env = append(p.Env, "TURBO_TELEMETRY_DISABLED=1", "TURBO_NO_UPDATE_NOTIFIER=1", "TMPDIR="+t.TempDir())
	p.Sh("pnpm install --offline")
	tap := []testlist.Test{"packages/tap > limit > holds #1", "packages/tap > works"}
	all := append([]testlist.Test{"packages/spec > limit > holds #1", "packages/spec > works", "packages/web/web.test.js > works"}, tap...)

	p.gate("pnpm -r test", true, all...)
	p.gate("pnpm --filter tap test", true, tap...)
	p.Write("package.json", `{"name": "shop", "packageManager": "pnpm@`+p.Sh("pnpm --version")+`"}`)
	p.gate("turbo run test", true, all...)

	// Another workspace gets the same names from turbo's cache.
	p.Sh("cp -R . ../other")
	p.Folder = p.In("../other")
	if log := p.gate("turbo run test", true, all...); !strings.Contains(log, "FULL TURBO") {
		t.Errorf("the second run was not cached:\n%s", log)
	}
}

func TestCargo(t *testing.T) {
	p := newProject(t, "cargo", "cargo")
	home, _ := os.UserHomeDir()
	p.Env = append(p.Env, "RUSTUP_HOME="+filepath.Join(home, ".rustup"))
	p.Env = append(p.Env, proc.Named(os.Environ(), "RUSTUP_*")...)

	p.gate("cargo test -q --offline", true,
		"src/lib.rs (shop) > tests > holds", "src/lib.rs (shop) > tests > panics", "tests/api.rs (api) > holds",
		"Doc-tests shop > src/lib.rs > limit", "Doc-tests shop > src/lib.rs > limit [#2]")
}
