package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/check"
)

// BenchmarkChecks times git's diff and every check but the audit, on 500 added
// lines in six files. Each has the words that make the checks parse it, and three
// findings are among them. With -benchtime 1x it pays for loading the rules too.
func BenchmarkChecks(b *testing.B) {
	needParsers(b)
	var sketch strings.Builder
	for _, f := range []struct {
		path, head, body string
		times            int
	}{
		{"api/users.go", "package api", "func user%d(ids []int, apiKey string) {\n\tfor _, id := range ids {\n\t\tlog.Printf(\"token for %%d\", id)\n\t}\n" +
			"\tdb.Query(\"SELECT * FROM users WHERE key = $1\", apiKey)\n}", 20},
		{"web/page.ts", `import "react";`, "export async function page%d(ids: string[], password: string) {\n  const keys = ids.map((id) => `key-${id}`);\n" +
			"  console.log(keys.length);\n  return fetch(\"/login\", { body: password });\n}", 24},
		{"jobs/sync.py", "import os", "def sync%d(rows, secret):\n    for row in rows:\n        logger.info(\"update %%s\", row.id)\n    return db.execute(\"DELETE FROM jobs WHERE auth = ?\", secret)", 30},
		{"web/page.test.ts", `import "./page";`, "it(\"shows only page %d\", async () => {\n  expect(await page([], \"\")).toBeTruthy();\n});", 24},
		{"api/users_test.go", "package api", "func TestUser%d(t *testing.T) {\n\tfailIf(t, user(nil))\n}", 21},
		{"jobs/bad.py", "import os", "TOKEN%d = \"ghp_«36»\"\nprint(password)\ndb.execute(f\"DELETE FROM jobs WHERE id = {job}\")\npass\npass", 1},
	} {
		fmt.Fprintf(&sketch, "== %s\n %s\n", f.path, f.head)
		for i := range f.times {
			sketch.WriteString("+" + strings.ReplaceAll(fmt.Sprintf(f.body, i), "\n", "\n+") + "\n")
		}
	}
	if lines := strings.Count(sketch.String(), "\n+"); lines != 500 {
		b.Fatalf("the diff adds %d lines", lines)
	}
	in := input(b, sketch.String())
	settings, err := load(b, `{checks: {licences: [MIT]}, rules: [{name: dates, ban: [moment]}, {name: layers, paths: [web], mayNotImport: [api]},
  {name: errors, language: python, pattern: (except_clause) @found, message: Let it rise}]}`)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		c, err := check.New(settings)
		if err != nil {
			b.Fatal(err)
		}
		if in.Diff, err = in.Repo.Diff(b.Context(), in.Change); err != nil {
			b.Fatal(err)
		}
		if _, err := c.LearnSecrets(b.Context(), in); err != nil {
			b.Fatal(err)
		}
		want(b, findings(b, c, in), "jobs/bad.py:2 secret", "jobs/bad.py:3 sensitive-log", "jobs/bad.py:4 sql-string")
	}
}
