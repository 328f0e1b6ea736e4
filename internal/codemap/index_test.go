package codemap_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/glob"
)

// everything returns all that a map says.
func everything(m *codemap.Map) []any {
	all := []any{m.Graph(), m.Hubs(100)}
	for _, i := range m.DeclaredIn(glob.Set{"**"}) {
		all = append(all, i, m.Users(i.ID), m.UsedBy(glob.Set{glob.Literal(i.File)}))
	}
	return all
}

func TestAMapDoesNotDependOnWhatWasMappedBefore(t *testing.T) {
	t.Parallel()
	p := load(t, "shop")
	commits := []change.Commit{p.head}
	for _, script := range []string{
		"git mv packages/shared/src/user.ts packages/shared/src/user.tsx",
		"echo 'Login: {type: string}' > contracts/schemas.yaml; rm packages/api/migrations/10_email.sql",
		"rm -r apps/web/src/ui; echo 'export default 1' > apps/web/src/ui.ts; echo '{}' > nx.json",
		"rm apps/web/tsconfig.paths.json nx.json contracts/schemas.yaml; echo '{\"name\": \"other\"}' > packages/api/package.json",
		"git rm -rq .",
	} {
		commits = append(commits, p.Commit(script))
	}
	cold := map[change.Commit][]any{}
	for _, c := range commits {
		p.head, p.index = c, codemap.Open(p.repo, t.TempDir())
		cold[c] = everything(p.mapped())
	}
	orders := rapid.Permutation(commits)
	for seed := range 3 {
		p.index = codemap.Open(p.repo, p.cache)
		for _, p.head = range orders.Example(seed) {
			if got := everything(p.mapped()); !reflect.DeepEqual(got, cold[p.head]) {
				t.Fatalf("got\n%v\nwant\n%v", got, cold[p.head])
			}
		}
	}
}

func TestIndexesShareAFolderWhateverStateItIsIn(t *testing.T) {
	t.Parallel()
	p := load(t, "depot")
	var indexes sync.WaitGroup
	results := make([][]any, 4)
	for i := range results {
		x := []*codemap.Index{p.index, codemap.Open(p.repo, p.cache)}[i%2]
		indexes.Go(func() {
			if m, err := x.At(t.Context(), p.head); err == nil {
				results[i] = everything(m)
			}
		})
	}
	indexes.Wait()
	again := func(cache string) {
		p.index = codemap.Open(p.repo, cache)
		results = append(results, everything(p.mapped()))
	}
	kept, _ := filepath.Glob(filepath.Join(p.cache, "*", "*", "*"))
	for _, file := range kept {
		if err := os.Truncate(file, 9); err != nil {
			t.Fatal(err)
		}
	}
	again(p.cache)
	again(filepath.Join(p.Dir, "README.md", "unwritable"))

	// With a blob gone from git, only the disk can tell what it said.
	p.Sh("rm -f .git/objects/$(git rev-parse HEAD:db/db.go | sed 's|..|&/|')")
	again(p.cache)
	for i, got := range results {
		if got == nil || !reflect.DeepEqual(got, results[0]) {
			t.Errorf("result %d differs: %v", i, got)
		}
	}
	p.index = codemap.Open(p.repo, t.TempDir())
	want(t, "without the blob or the disk", ids(p.mapped().DeclaredIn(glob.Set{"db/db.go"})), "db/db.go")
}

func TestAnUnreadableFileIsOneInterface(t *testing.T) {
	needParsers(t)
	t.Parallel()
	p := load(t, "shop")
	bomb := "openapi: 3.0.0\na0: &a0 [x, x]\n"
	for _, n := range "123456789" {
		bomb += "a" + string(n) + ": &a" + string(n) + " [" + strings.Repeat("*a"+string(n-1)+", ", 20) + "]\n"
	}
	for name, content := range map[string]string{
		"binary.py":    "\x00\xff\xfe(",
		"bomb.yaml":    bomb,
		"broken.go":    "package bad\nfunc (",
		"broken.ts":    "export function a( {",
		"broken.yaml":  "openapi: 3.0.0\npaths: [",
		"deep.js":      strings.Repeat("[\n", 9000) + strings.Repeat("]\n", 9000),
		"generated.ts": "// @generated\nexport const a = 1",
		"huge.ts":      strings.Repeat("export const a = 1\n", 60000),
		"min.js":       strings.Repeat("exports.a=1;", 1000),
	} {
		p.Write("bad/"+name, content)
	}
	p.Write("bad/package.json", "{")
	p.Write("bad/circle.ts", `export * from "./circle"; export { a } from "./circle";`)
	p.Write("user #1.ts", "\ufeffimport { a, b } from './bad/huge'\r\nimport * as c from './bad/circle'\r\nexport const caf\u00e9 = [c, c.a, c.z] // \xe9\r\n")
	p.head = p.Commit("ln -s nowhere bad/link.sql; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),bad/module.ts; mkdir bad/module.ts")
	m := p.mapped()
	want(t, "wholes", ids(m.DeclaredIn(glob.Set{"bad"})),
		"bad/binary.py", "bad/bomb.yaml", "bad/broken.go", "bad/broken.ts", "bad/broken.yaml", "bad/deep.js", "bad/generated.ts", "bad/huge.ts", "bad/min.js")
	want(t, "users", m.Users("bad/huge.ts"), "user #1.ts")
	want(t, "an odd name", ids(m.DeclaredIn(glob.Set{"user*"})), "user #1.ts#café")
	want(t, "any edit: changed", p.replace("bad/huge.ts", "", "// more").impact().Changed, "bad/huge.ts")

	if _, err := p.index.At(t.Context(), change.Commit(strings.Repeat("1", 40))); err == nil {
		t.Error("a commit that does not exist was mapped")
	}
}
