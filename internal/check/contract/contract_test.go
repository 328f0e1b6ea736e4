package contract_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check/contract"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/git/gittest"
)

const (
	root, part, migration = "my api/openapi.yaml", "my api/user.yaml", "migrations/2.sql"

	rootText = `openapi: 3.0.3
info: {title: Users, version: "1"}
paths:
  /users:
    get:
      responses:
        200:
          description: A user
          content:
            application/json:
              schema: {$ref: "user.yaml#/User"}
`
	partText = "\ufeff" + `User:
  type: object
  x-table: users
  required: [id]
  properties:
    id:
      type: integer
    createdAt:
      type: string
      pattern: "^(?!0000)"
    label:
      type: string
      x-column: name
    flags:
      type: string
      x-column: false
`
)

func TestCheck(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a reference was fetched") }))
	defer server.Close()
	f := gittest.New(t)
	files := map[string]string{root: rootText, part: partText, "migrations/1.sql": "create table users (\nid int,\ncreated_at timestamp, name text, flags int, age int);"}
	commit := func(edits []string) change.Commit {
		f.Sh("rm -rf ./*")
		for name, text := range files {
			f.Write(name, text)
		}
		if edits != nil {
			f.Write(edits[0], strings.Replace(files[edits[0]], edits[1], edits[2], 1))
		}
		return f.Commit("")
	}
	base, repo := commit(nil), f.Open()
	x := codemap.Open(repo, t.TempDir())
	check := func(name string, c change.Change, want string) {
		changed, _ := repo.Changed(t.Context(), c)
		report, err := contract.Check(t.Context(), x, c, changed)
		var got string
		for i, findings := range [][]contract.Finding{append(report.Errors, report.Mismatches...), report.Breaking, report.Unchecked} {
			for _, finding := range findings {
				got += []string{"error ", "breaking ", "unchecked "}[i] + finding.String() + "\n"
			}
		}
		if err != nil || !regexp.MustCompile(`^`+want+`\n?$`).MatchString(got) {
			t.Errorf("%s: got %v\n%s\nwant\n%s", name, err, got, want)
		}
	}

	for name, c := range map[string]struct {
		edit []string
		want string
	}{
		"a compatible change": {[]string{part, "    label:", "    age: {type: integer}\n    computed: {type: boolean}\n    label:"}, ``},
		"broken YAML":         {[]string{root, "    get:", "    get: [}"}, `error my api/openapi.yaml:5: this is not valid YAML.*`},
		"invalid OpenAPI":     {[]string{root, "          description: A user\n", ""}, `error my api/openapi.yaml:7: this is not valid OpenAPI: .*description.*`},
		"a broken reference":  {[]string{root, "#/User", "#/Person"}, `error my api/openapi.yaml:11: .*Person.*`},
		"an absent file":      {[]string{root, "user.yaml", "other.yaml"}, `error my api/openapi.yaml:11: .*no file "my api/other.yaml".*`},
		"a file outside":      {[]string{root, "user.yaml", "../../user.yaml"}, `error .*no file "../user.yaml".*`},
		"a server's file":     {[]string{root, "user.yaml", server.URL + "/user.yaml"}, `unchecked .*is not fetched.*`},
		"Swagger":             {[]string{root, "openapi: 3.0.3", `swagger: "2.0"`}, `unchecked .*Swagger 2.*`},
		"a removed operation": {[]string{root, "/users:", "/people:"}, `breaking my api/openapi.yaml:1: GET /users: API path removed.*`},
		"a removed contract":  {[]string{root, rootText, ""}, `breaking my api/openapi.yaml:5: GET /users: its contract is gone.*`},
		"a property's type": {
			[]string{part, "type: integer", "type: string"},
			`error my api/user.yaml:6: the property "id" is string, but the column users.id is int \(migrations/1.sql:2\); make the property integer.*\n` +
				`breaking my api/user.yaml:7: GET /users: .*id.*type.*`,
		},
		"a column's type":  {[]string{migration, "", "alter table users alter created_at type bigint[];"}, `error my api/user.yaml:8: .*"createdAt".*\(migrations/2.sql:1\).*`},
		"a dropped column": {[]string{migration, "", "alter table users drop name;"}, `error my api/user.yaml:11: .*the column "users.name", which this change takes away.*`},
		"a dropped table":  {[]string{migration, "", "drop table users;"}, `error my api/user.yaml:1: .*the table "users".*`},
		"a table to come":  {[]string{part, "x-table: users", "x-table: people"}, `unchecked .*the table "people", which does not exist yet`},
		"a column to come": {[]string{part, "x-column: name", "x-column: label"}, `unchecked .*the column "users.label", which does not exist yet`},
		"a Prisma model":   {[]string{"schema.prisma", "", "model Person {\n id String @id\n @@map(\"users\")\n}"}, `error .*users.id is String \(schema.prisma:2\).*`},
	} {
		check(name, change.Change{Before: base, After: commit(c.edit)}, c.want)
	}

	files[root] = strings.Replace(rootText, "title: Users, ", "", 1)
	files[part] = strings.Replace(partText, "type: integer", "type: boolean", 1)
	check("old faults", change.Change{Before: commit(nil), After: commit([]string{part, "  type: object", "  # A comment.\n  type: object"})}, ``)

	ended, cancel := context.WithCancel(t.Context()) // in which any work would fail
	cancel()
	if _, err := contract.Check(ended, x, change.Change{Before: "a", After: "b"}, []string{"main.go", "package.json"}); err != nil {
		t.Errorf("other files took work: %v", err)
	}
}
