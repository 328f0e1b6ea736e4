package toolchain_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

const (
	asFound = "as found"
	leftOut = "left out"
)

// gateFor returns what becomes of the gate for a package script: [asFound], [leftOut] or the adapted command.
func gateFor(t *testing.T, name, code string, files fstest.MapFS) string {
	t.Helper()
	scripts := map[string]string{
		name: code, "unit": "jest --watchAll", "plain": "jest", "format": "prettier --write .", "lint:js": "eslint --fix .",
		"prehooked": "node prepare.js", "hooked": "mocha -w", "dev": "next dev",
	}
	data, _ := json.Marshal(map[string]any{"scripts": scripts})
	files["package.json"] = &fstest.MapFile{Data: data}
	switch found := toolchain.Find(files); {
	case len(found.Gates) == 1 && len(found.Problems) == 0:
		return asFound
	case len(found.Gates) == 0 && len(found.Problems) == 1 && found.Problems[0].OnlyTests == (name == "test"):
		return leftOut
	case len(found.Gates) == 1 && len(found.Problems) == 1 && found.Problems[0].Adapted == found.Gates[0].Run:
		return strings.TrimPrefix(found.Gates[0].Run, `PATH="$PWD/node_modules/.bin:$PATH" `)
	default:
		return describe(found)
	}
}

func TestUnfitScriptsAreAdaptedOrLeftOut(t *testing.T) {
	files := fstest.MapFS{
		"once.conf.js":     {Data: []byte("config.set({singleRun: true})")},
		"scripts/watch.sh": {Data: []byte("exec npx jest --watch\n")},
		"scripts/maybe.sh": {Data: []byte("if [ -n \"$1\" ]; then jest --watch; fi\n[ -t 0 ] && jest --watch\nwatch() { jest --watch; }\njest\n")},
	}
	for code, want := range map[string]string{
		// Never ends.
		"jest --watch": "jest",
		"TZ=UTC cross-env A=1 jest --watchAll 'a b'":  "TZ=UTC cross-env A=1 jest 'a b'",
		"react-scripts test --watchAll=true":          "react-scripts test",
		"vitest watch --coverage":                     "vitest run --coverage",
		"vitest -w":                                   "vitest --run",
		"node --test --watch":                         "node --test",
		"karma start":                                 "karma start --single-run",
		"ng test":                                     "ng test --watch=false",
		"tsc -w && jest --watch":                      "sh -c 'tsc && jest'",
		"next dev & jest --watch":                     "sh -c 'next dev & jest'",
		"nodemon --exec mocha":                        leftOut,
		"next dev":                                    leftOut,
		"cypress open":                                leftOut,
		"jest --watch --config $npm_package_config_a": leftOut,

		// Changes files.
		"eslint . --fix":                 "eslint .",
		"biome check --write --unsafe .": "biome check .",
		"jest -u --watch":                "jest",
		"vitest run -u":                  "vitest run",
		"ruff check --fix .":             "ruff check . --no-fix",
		"prettier --write . && jest":     "jest",
		"jest && gofmt -w . && mocha":    "sh -c 'jest && true && mocha'",
		"prettier --write .":             leftOut,
		"cargo fmt":                      leftOut,

		// Through other scripts.
		"npm run unit":                     "jest",
		"A=1 yarn unit --coverage":         "A=1 jest --coverage",
		"npm run plain -- --watch":         "jest",
		"npm run format && npm run plain":  "npm run plain",
		"npm run hooked":                   "sh -c 'node prepare.js && mocha'",
		"pnpm exec jest --watch":           "pnpm exec jest",
		"run-s lint:* plain":               leftOut,
		`concurrently "npm:dev" "jest"`:    leftOut,
		"sh scripts/watch.sh":              leftOut,
		"npm run unit -- --watchAll=false": asFound,

		// Look-alikes.
		"vitest":                           asFound,
		"react-scripts test":               asFound,
		"jest --watchAll=false -w 2":       asFound,
		"ng test --watch=false":            asFound,
		"karma start once.conf.js":         asFound,
		"node run.js --watch":              asFound,
		"prettier --check . && vite build": asFound,
		"cargo fmt --all -- --check":       asFound,
		"eslint --fix-dry-run .":           asFound,
		"echo 'run jest --watch' && jest":  asFound,
		"next dev & playwright test":       asFound,
		"timeout 5 next dev":               asFound,
		`concurrently -k "npm:dev" "jest"`: asFound,
		"run-p --race dev plain":           asFound,
		"sh scripts/maybe.sh":              asFound,
		"npm test -- a; npm test -- b":     asFound,

		"prettier --write . && git diff --exit-code": asFound,
	} {
		if got := gateFor(t, "test", code, files); got != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}

func TestABuildMayFormatWhatItGenerates(t *testing.T) {
	for code, want := range map[string]string{
		"graphql-codegen && prettier --write src/generated": asFound,
		"npm run format && tsc":                             "tsc",
		"codegen && prettier -w gen && tsc --watch":         "sh -c 'codegen && prettier -w gen && tsc'",
	} {
		if got := gateFor(t, "build", code, fstest.MapFS{}); got != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}

func TestYarnBerryRunsAnAdaptedScriptItself(t *testing.T) {
	if got, want := gateFor(t, "test", "jest --watch --ci", fstest.MapFS{".yarnrc.yml": {}, "yarn.lock": {}}), "yarn exec 'jest --ci'"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRecognize(t *testing.T) {
	found := slices.Concat(toolchain.Find(repository(load(t, "rewrites"))).Gates, toolchain.Find(repository(load(t, "python"))).Gates)
	for _, c := range []struct {
		gate     gatespec.Gate
		found    bool
		rewrites int
	}{
		{gatespec.Gate{Name: "npm-lint", Run: "npm run lint"}, true, 3},
		{gatespec.Gate{Name: "npm-lint", Run: "npm run lint", Rewrites: []string{"own"}}, true, 1},
		{gatespec.Gate{Name: "npm-lint", Run: "npm run lint", Rewrites: []string{}}, true, 0},
		{gatespec.Gate{Name: "npm-lint", Run: "npm run lint -- src"}, false, 0},
		{gatespec.Gate{Name: "python-pytest-tox", Run: "cd ./tox && PYTHONPATH=src python3 -m pytest"}, true, 0},
	} {
		if got := toolchain.Recognize(c.gate, found); got.Found != c.found || len(got.Rewrites) != c.rewrites || got.Run != c.gate.Run {
			t.Errorf("%+v became %+v", c.gate, got)
		}
	}
}

// No text in a script or a makefile makes Find panic, or drop a gate without reporting a problem.
func FuzzFind(f *testing.F) {
	f.Add("A=1 npm run lint -- -w; jest -u <<E\nE", "A = $(A)$(B\ntest: a%\n\t$(MAKE) $@\na%: a%%\ndefine B")
	f.Fuzz(func(t *testing.T, script, makefile string) {
		data, _ := json.Marshal(map[string]any{"scripts": map[string]string{"lint": "make; just; tsc --watch\n" + script}})
		found := toolchain.Find(fstest.MapFS{"package.json": {Data: data}, "Makefile": {Data: []byte(makefile)}, "justfile": {Data: []byte(makefile)}})
		if len(found.Gates)+len(found.Problems) == 0 && !strings.Contains(script, "no test specified") {
			t.Error("the lint script is neither a gate nor named")
		}
	})
}
