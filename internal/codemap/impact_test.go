package codemap_test

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/codemap/codeview"
)

func TestImpactOnScripts(t *testing.T) {
	needParsers(t)
	t.Parallel()
	const format, user = "packages/shared/src/money/format.ts", "packages/shared/src/user.ts"
	p := load(t, "shop")

	got := p.replace(format, `"0"`, `" "`).impact()
	want(t, "a helper's body: changed", got.Changed)
	want(t, "a helper's body affects", got.Affects, "apps/web/src/page.tsx", "packages/shared/src/index.ts")

	got = p.replace(user, `"seller"`, `"seller" | "clerk"`).replace(user, "", "export class Clerk {}").impact()
	want(t, "a mentioned type: changed", got.Changed, user+"#User")
	want(t, "a class adds", got.Added, user+"#Clerk")
	want(t, "a mentioned type affects", got.Affects, "packages/api/src/auth.ts")

	got = p.replace("packages/shared/src/index.ts", `export * from "./user.js";`, "").impact()
	want(t, "a barrel's line: changed", got.Changed, "packages/shared/src/index.ts#* from ./user.js")
	want(t, "a barrel's line affects", got.Affects, "packages/api/src/auth.ts")

	got = p.replace("apps/web/src/page.tsx", "", `login("b"); fetch("/api/orders/7", {method: "DELETE"})`).impact()
	want(t, "a new line uses", got.Uses,
		"contracts/shop.yaml#DELETE /orders/{id}", "packages/api/src/auth.ts#login", "packages/shared/src/index.ts#* from ./user.js", user+"#User")

	got = p.replace("apps/web/src/new.ts", "", `import { Clerk } from "@shop/shared";
import { cart } from "./cart.js";
import { useState } from "react";
import type { PageData } from "./$types";
import "./new.css";
new Clerk(cart);`).impact()
	want(t, "missing", got.Missing,
		"{apps/web/src/new.ts 1 Clerk packages/shared/src/index.ts#Clerk}",
		"{apps/web/src/new.ts 2 cart apps/web/src/cart.ts#cart}",
		"{apps/web/src/new.ts 5 ./new.css apps/web/src/new.css}")
}

func TestAPythonClassMayGainMethods(t *testing.T) {
	needParsers(t)
	t.Parallel()
	const get, put = "    def get(self, key: Key): pass\n", "    def put(self, key): pass\n"
	cases := []struct {
		class, before, after string
		extended             bool
	}{
		{"Plain", get, get + put, true},
		{"BuiltIn(dict[str, object])", get, put + get, true},
		{"Derived(Key)", get, get + put, false},
		{"Structural(Protocol)", get, get + put, false},
		{"Constructor", get, get + "    def __init__(self, size): pass\n", false},
		{"Abstract", get, get + "    @abstractmethod\n" + put, false},
		{"Field", get, get + "    size: int\n", false},
		{"Redefined", get, get + "    def get(self): pass\n", false},
		{"Loses", get + put, get, false},
		{"Mentions", "    def get(self) -> Value: pass\n", "    def get(self) -> Value: pass\n" + put, false},
	}
	const header = "from typing import Protocol\nclass Key: pass\n"
	before, after := header+"Value = int\n", header+"Value = str\n"
	for _, c := range cases {
		before, after = before+"class "+c.class+":\n"+c.before, after+"class "+c.class+":\n"+c.after
	}
	p := load(t, "lab")
	p.head = p.replace("store.py", "", before).Commit("")
	got := p.replace("store.py", before, after).impact()
	for _, c := range cases {
		name, _, _ := strings.Cut(c.class, "(")
		id := codemap.ID("store.py#" + name)
		if slices.Contains(got.Extended, id) != c.extended || slices.Contains(got.Changed, id) == c.extended {
			t.Errorf("for %s, extended are %v and changed are %v", c.class, got.Extended, got.Changed)
		}
	}
}

func TestImpactOnSchemas(t *testing.T) {
	needParsers(t)
	t.Parallel()
	p := load(t, "shop")
	p.replace("contracts/schemas.yaml", "Where we write", "An address").replace("contracts/schemas.yaml", "[email, description]", "[description, email]")
	p.replace("contracts/shop.yaml", "summary: Sign in", "tags: [auth]").replace("packages/api/schema.prisma", "id    Int @id", "id Int  @id // the key")
	want(t, "prose and formatting: changed", p.replace("packages/api/migrations/11_index.sql", "", "create index by_name on users (name);").impact().Changed)

	got := p.replace("contracts/schemas.yaml", "description: {type: string}", "description: {type: integer}").impact()
	want(t, "a referred schema: changed", got.Changed, "contracts/shop.yaml#POST /login")
	want(t, "a referred schema affects", got.Affects, "apps/web/src/client.ts", "packages/api/src/routes.ts")

	got = p.replace("packages/api/migrations/11_age.sql", "", "alter table users add age int;\ncreate table carts (id int);").impact()
	want(t, "a migration: changed", got.Changed, "db#users")
	want(t, "a migration adds", got.Added, "db#carts")
	want(t, "a migration uses", got.Uses, "db#carts", "db#users")

	got = p.replace("packages/api/src/auth.ts", "SELECT name", "SELECT id").impact()
	want(t, "any line of a query uses", got.Uses, "db#users", "packages/api/src/db.cjs#query")
}

func TestAnOperationThatOnlyMovesIsNotAmended(t *testing.T) {
	t.Parallel()
	p := load(t, "shop")
	p.head = p.replace("own.json", "", `{"openapi": "3.0.3", "components": {"responses": {"OK": {"description": "fine"}}},
		"paths": {"/ping": {"get": {"responses": {"200": {"$ref": "#/components/responses/OK"}}}}}}`).Commit("")
	p.replace("contracts/schemas.yaml", "description: {type: string}", "description: {type: integer}")
	p.Sh("git mv contracts/shop.yaml contracts/store.yaml; git mv own.json renamed.json")
	c, d := p.change()
	got, err := codeview.View{Index: p.index}.Impact(t.Context(), c, d)
	if err != nil {
		t.Fatal(err)
	}
	want(t, "amends", slices.Sorted(maps.Keys(got.Amends)), "contracts/shop.yaml#POST /login")
	if !slices.Contains(got.ChangedSymbols, "own.json#GET /ping") {
		t.Errorf("unfinished tasks hear only of %v", got.ChangedSymbols)
	}
}

func TestImpactOnGo(t *testing.T) {
	t.Parallel()
	p := load(t, "depot")
	const vacuum = "func (c *Conn) Vacuum() {}"
	got := p.replace("db/db.go", vacuum, "").replace("db/base.go", "", vacuum).replace("db/db.go", "cached bool", "cached int").impact()
	want(t, "moving a method and changing a private field: changed", got.Changed, "./db#Row.cached")
	want(t, "it adds", got.Added)

	got = p.replace("db/dial_other.go", "dial(string)", "dial(any)").replace("db/db.go", "Name   string", "Name []byte").impact()
	want(t, "a field and one platform's function: changed", got.Changed, "./db#Conn.Find", "./db#Row", "./db#dial")
	want(t, "they affect", got.Affects, "store/store.go")

	got = p.replace("store/store.go", "defer conn.Close()", "conn.Vacuum()\n\tdb.Migrate(helper, len(\"\"))").impact()
	want(t, "new lines use", got.Uses, "./db#Conn.Vacuum")
	want(t, "they miss", got.Missing, "{store/store.go 8 Migrate ./db#Migrate}", "{store/store.go 8 helper store#helper}")
}

func TestOtherFilesCostNoProcess(t *testing.T) {
	t.Parallel()
	p := load(t, "depot")
	c, d := p.replace("README.md", "", "Hello").replace("data.json", "", "{}").replace(".github/workflows/ci.yml", "", "on: push").change()
	ended, cancel := context.WithCancel(t.Context()) // in which any work would fail
	cancel()
	if got, err := p.index.Impact(ended, c, d); err != nil || !reflect.DeepEqual(got, codemap.Impact{}) {
		t.Errorf("got %v, %v", got, err)
	}
	c, d = p.replace("depot.go", "", "// A comment.").change()
	if _, err := p.index.Impact(ended, c, d); err == nil {
		t.Error("a source file took no work either")
	}
}
