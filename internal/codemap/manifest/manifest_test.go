package manifest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/codemap/manifest"
)

type files map[string]string

func (f files) graph() manifest.Graph {
	read := manifest.Files{}
	for name, content := range f {
		if format := manifest.FormatOf(name, f[manifest.NxMarker] != ""); format != "" {
			read[name] = format.Read([]byte(content))
		}
	}
	return manifest.Build(read)
}

func TestLayouts(t *testing.T) {
	const a, b = `{"name": "a", "version": "1.2.0"}`, `{"name": "b", "dependencies": {"a": "^1.0.0"}}`
	for name, c := range map[string]struct {
		files
		want string
	}{
		"npm links a range that holds": {files{
			"package.json": "\ufeff" + `{"workspaces": ["./p/*"]}`, "p/a/package.json": a, "p/b/package.json": b,
			"p/c/package.json": `{"name": "c", "dependencies": {"a": "^0.9.0", "b": "npm:b"}, "version": 3}`, "p/.cache/package.json": a, "p/a/demo/package.json": b,
		}, "a[] b[a] c[b]"},
		"yarn's object":            {files{"package.json": `{"workspaces": {"packages": ["*"]}}`, "a/package.json": a, "b/package.json": b}, "a[] b[a]"},
		"pnpm links no range":      {files{"pnpm-workspace.yaml": "packages: ['*']", "a/package.json": a, "b/package.json": b}, "a[] b[]"},
		"unless it is told to":     {files{"pnpm-workspace.yaml": "packages: ['*']", ".npmrc": "link-workspace-packages = true", "a/package.json": a, "b/package.json": b}, "a[] b[a]"},
		"a catalog of a sibling":   {files{"pnpm-workspace.yaml": "packages: ['*']\ncatalog: {a: 'workspace:*'}", "a/package.json": a, "b/package.json": `{"dependencies": {"a": "catalog:"}}`}, "a[] b[a]"},
		"folders that stand alone": {files{"a/package.json": a, "b/package.json": `{"dependencies": {"x": "file:../a"}}`, "a/fixtures/package.json": b}, "a[] b[a]"},
		"Nx": {files{
			"nx.json": "{}", "package.json": `{"name": "root"}`, "tsconfig.base.json": `{"compilerOptions": {"paths": {"@org/ui": ["libs/ui/src/index.ts"]}}}`,
			"libs/ui/project.json": `{"name": "ui"}`, "apps/web/project.json": `{}`, "apps/web/main.ts": `import { A } from '@org/ui'; import './own'`,
			"apps/web-e2e/project.json": `{"name": "e2e", "implicitDependencies": ["web"]}`,
		}, "web[ui] e2e[web] ui[]"},
		"Go's testdata, once imported": {files{
			"go.mod": "module m", "a.go": `package a; import _ "m/testdata/used"`, "testdata/used/a.go": "package used", "testdata/unused/a.go": "package unused",
		}, "m[m/testdata/used] m/testdata/used[]"},
		"broken manifests": {files{"go.mod": "(", "a.go": "", "Cargo.toml": "[", "pyproject.toml": "project = 1", "pnpm-workspace.yaml": "[", "a/package.json": "{"}, "a[]"},
	} {
		var got []string
		for _, p := range c.graph().Packages {
			got = append(got, p.Name+fmt.Sprint(p.DependsOn))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhatAWorkspacesRootNeedsAffectsAll(t *testing.T) {
	g := files{
		"package.json":      `{"workspaces": ["*"], "devDependencies": {"lint": "*"}}`,
		"lint/package.json": `{"name": "lint"}`, "app/package.json": `{"name": "app"}`,
	}.graph()
	for file, want := range map[string]bool{"lint/rules.js": true, "app/main.js": false, "package-lock.json": true} {
		if _, all := g.Affected([]string{file}); all != want {
			t.Errorf("%s affects all: got %v", file, all)
		}
	}
}

func TestJSONHasNoNull(t *testing.T) {
	for want, f := range map[string]files{
		`{"packages":[]}`: {},
		`{"packages":[{"name":"m","dir":".","dependsOn":[],"ecosystem":"Go","root":"."}]}`: {"go.mod": "module m", "a.go": "package a"},
	} {
		if got, _ := json.Marshal(f.graph()); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
