package toolchain_test

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/tools/txtar"

	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// repository holds the files of an archive.
func repository(archive *txtar.Archive) fstest.MapFS {
	files := fstest.MapFS{}
	for _, f := range archive.Files {
		files[f.Name] = &fstest.MapFile{Data: f.Data, Mode: 0o644}
	}
	return files
}

func describe(found gatespec.Toolchain) string {
	var text strings.Builder
	for _, step := range found.Setup {
		fmt.Fprintf(&text, "setup %s: %s\n", step.Inputs, step.Run)
	}
	for _, g := range found.Gates {
		fmt.Fprintf(&text, "gate %s: %s\n", g.Name, g.Run)
		if g.Rewrites != nil {
			fmt.Fprintf(&text, "  rewrites %s\n", g.Rewrites)
		}
	}
	for _, problem := range found.Problems {
		fmt.Fprintln(&text, problem)
	}
	for _, pattern := range slices.Sorted(maps.Keys(found.Regenerate)) {
		fmt.Fprintf(&text, "regenerate %s: %s\n", pattern, found.Regenerate[pattern])
	}
	return text.String()
}

func load(t *testing.T, name string) *txtar.Archive {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

// Each archive has a repository's files. Its comment says what should be found in them.
func TestFind(t *testing.T) {
	for _, name := range []string{"go-modules", "go-work", "npm", "npm-workspaces", "managers", "turbo", "cargo", "python", "make", "make-formats", "rewrites", "unfit-members", "unfit-turbo", "broken"} {
		t.Run(name, func(t *testing.T) {
			archive := load(t, name)
			if got := describe(toolchain.Find(repository(archive))); got != string(archive.Comment) {
				t.Errorf("got\n%swant\n%s", got, archive.Comment)
			}
		})
	}
}

func TestScripts(t *testing.T) {
	files := repository(txtar.Parse([]byte(`
-- package.json --
{"scripts": {"pretest": "./check.sh", "test": "npm run unit && jest a.test.js", "unit": "node x.js", "loop": "npm run loop && npm run loop; sh a"}}
-- web/package.json --
{"scripts": {"test": "sh ../a"}}`)))
	for _, name := range []string{"check.sh", "scripts/test.sh", "x.js", "a.test.js", "ci/run.py", "Makefile", "web/Makefile", "a", "test", "my check.sh", "node_modules/.bin/jest"} {
		files[name] = &fstest.MapFile{}
	}
	files["scripts/link"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../check.sh")}

	for command, want := range map[string]string{
		"./check.sh a":                                 "check.sh",
		"CI=1 sh -e scripts/test.sh a | tee a":         "scripts/test.sh",
		"bash -euo pipefail check.sh":                  "check.sh",
		`/bin/bash -lc '. ./a; "./my check.sh"'`:       "a,my check.sh",
		`./my\ check.sh`:                               "my check.sh",
		"node --require a x.js --test":                 "x.js",
		"env A=b timeout 5m python3.12 -u ci/run.py a": "ci/run.py",
		"uv run --no-sync ci/run.py; npx tsx x.js":     "ci/run.py,x.js",
		"make test":                                     "Makefile",
		"make -C web test; make --file=a":               "a,web/Makefile",
		"(cd web && make) && ./check.sh":                "check.sh,web/Makefile",
		"cd scripts\n./test.sh":                         "scripts/test.sh",
		`if [ "$(./check.sh)" = x ]; then sh a; fi`:     "a,check.sh",
		"scripts/link":                                  "check.sh,scripts/link",
		"npm test":                                      "check.sh,x.js",
		"npm --prefix web run test":                     "a",
		"npm run loop":                                  "a",
		"sh a\n'unclosed":                               "a",
		"grep x a; test -f a; cat a; echo ./check.sh":   "",
		"go test ./...; node --test a.test.js":          "",
		"python -m pytest ci/run.py; sh -n check.sh":    "",
		"bun test a.test.js; uv run pytest ci/run.py":   "",
		"node_modules/.bin/jest a.test.js":              "",
		"./missing.sh; ../check.sh; /check.sh; ./ci; a": "",
		`"$DIR"/check.sh; cd /tmp && ./check.sh`:        "",
	} {
		if got := strings.Join(toolchain.Scripts(command, files), ","); got != want {
			t.Errorf("Scripts(%q) = %s, want %s", command, got, want)
		}
	}
}

func FuzzScripts(f *testing.F) {
	files := fstest.MapFS{"a": {}, "b/Makefile": {}, "package.json": {Data: []byte(`{"scripts": {"test": "cd b; npm -C .. test"}}`)}}
	f.Add(`env A=1 sh -c "$(./a)"; make -C b; npm run test; uv run -q`)
	f.Add("\"\"&0\xc9")
	f.Fuzz(func(t *testing.T, command string) {
		for _, script := range toolchain.Scripts(command, files) {
			if files[script] == nil {
				t.Errorf("%q is not a file", script)
			}
		}
	})
}
