package codemap_test

import (
	"fmt"
	"testing"

	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/glob"
)

func signatures(interfaces []codemap.Interface) (all []string) {
	for _, i := range interfaces {
		all = append(all, fmt.Sprintf("%s %s:%d %s", i.Kind, i.File, i.Line, i.Signature))
	}
	return all
}

func TestScriptsContractsAndTables(t *testing.T) {
	needParsers(t)
	t.Parallel()
	m := load(t, "shop").mapped()
	want(t, "offered", signatures(m.DeclaredIn(glob.Set{"contracts", "packages/api", "!**/*js", "packages/shared/src/{index,user}.ts"})),
		"operation contracts/shop.yaml:6 POST /api/login; body: {description: string, email: string, inviter?: {description: string, email: string, inviter?: {description: string, email: string, inviter?: Login}}}; 204",
		"operation contracts/shop.yaml:16 GET /api/orders/{id}; path id: integer; 200",
		"operation contracts/shop.yaml:19 DELETE /api/orders/{id} (cancelOrder); path id: integer; 204",
		"table packages/api/migrations/10_email.sql:1 table users (id serial primary key, name text not null, email varchar(255))",
		"table packages/api/schema.prisma:1 model Purchase (id Int @id, total Decimal)",
		"function packages/api/src/auth.ts:4 async function login(email: string): Promise<User>",
		"type packages/shared/src/user.ts:2 interface User { name: string; role: Role; }",
		`constant packages/shared/src/user.ts:6 const guestName = "guest"`)
	want(t, "used by the page", ids(m.UsedBy(glob.Set{"apps/web/src/page.tsx"})),
		"apps/web/src/ui/index.tsx#default", "packages/api/src/auth.ts#login",
		"packages/shared/src/money/format.ts#format", "packages/shared/src/money/format.ts#parse", "packages/shared/src/user.ts#User")

	for id, users := range map[codemap.ID][]string{
		"packages/shared/src/money/format.ts#format":    {"apps/web/src/page.tsx", "packages/shared/src/index.ts"},
		"packages/shared/src/money/format.ts#parse":     {"apps/web/src/client.ts", "apps/web/src/page.tsx"},
		"packages/shared/src/index.ts#* from ./user.js": {"packages/api/src/auth.ts"},
		"packages/shared/src/user.ts#guestName":         nil,
		"packages/api/src/db.cjs#query":                 {"packages/api/src/auth.ts"},
		"packages/api/src/pool.js#connect":              {"packages/api/src/db.cjs"},
		"packages/api/src/pool.js#drain":                nil,
		"contracts/shop.yaml#POST /login":               {"apps/web/src/client.ts", "packages/api/src/routes.ts"},
		"contracts/shop.yaml#GET /orders/{id}":          {"apps/web/src/client.ts", "packages/api/src/routes.ts"},
		"contracts/shop.yaml#DELETE /orders/{id}":       {"apps/web/src/client.ts"},
		"db#users":  {"packages/api/migrations/2_users.sql", "packages/api/src/auth.ts"},
		"db#orders": {"packages/api/src/routes.ts"},
	} {
		if _, ok := m.Interface(id); !ok {
			t.Errorf("%s does not exist", id)
		}
		want(t, "users of "+string(id), m.Users(id), users...)
	}
	want(t, "hubs", m.Hubs(2), "{packages/shared/src/money/format.ts 3}", "{contracts/shop.yaml 2}")
	want(t, "a name", ids(m.Search("guestName", 1)), "packages/shared/src/user.ts#guestName")
	want(t, "a sentence", sorted(asText(ids(m.Search("Add a limit to the logins", 5)))), "contracts/shop.yaml#POST /login", "packages/api/src/auth.ts#login")
}

func asText(all []codemap.ID) (texts []string) {
	for _, id := range all {
		texts = append(texts, string(id))
	}
	return texts
}

func TestGo(t *testing.T) {
	t.Parallel()
	m := load(t, "depot").mapped()
	want(t, "offered", signatures(m.DeclaredIn(glob.Set{"db/db.go", "wire", "store/*.go"})),
		"type db/db.go:3 type Row struct { Name string }",
		"type db/db.go:8 type Conn struct{ Base }",
		"function db/db.go:10 func Open(address string) (*Conn, error)",
		"method db/db.go:12 func (c *Conn) Find(id int) Row",
		"method db/db.go:14 func (c *Conn) Vacuum()",
		"function store/store.go:5 func Name() string",
		"file wire/wire.pb.go:1 ")
	want(t, "used by store", ids(m.UsedBy(glob.Set{"store/store.go"})), "./db#Base.Close", "./db#Row", "./db#Conn", "./db#Open", "./db#Conn.Find")
	for id, users := range map[codemap.ID][]string{
		"./db#Row":          {"store/store.go"},
		"./db#Base.Close":   {"store/store.go"},
		"./db#Conn.Vacuum":  nil,
		"./db#dial":         {"db/db.go"},
		"./db#users":        nil,
		"db#users":          {"db/base.go"},
		"internal/v2#Check": {"db/dial_other.go"},
		".#Version":         {"cli/main.go"},
		"store#Name":        {"cli/main.go", "store/store_test.go"},
		"wire/wire.pb.go":   {"cli/main.go"},
	} {
		if _, ok := m.Interface(id); !ok {
			t.Errorf("%s does not exist", id)
		}
		want(t, "users of "+string(id), m.Users(id), users...)
	}
}

func TestPython(t *testing.T) {
	needParsers(t)
	t.Parallel()
	p := load(t, "lab")
	want(t, "used", signatures(p.mapped().UsedBy(glob.Set{"py/app"})),
		"function py/core/src/lab/io/csv.py:1 def read(path)",
		"function py/core/src/lab/maths.py:3 def mean(values, weights=None)",
		`class py/core/src/lab/units.py:1 class Metre: size: float; def doubled(self) -> "Metre"`)
	got := p.replace("py/app/main.py", "", "from lab.units import Inch\nfrom lab import median, io\nimport lab.plot\nredis.Pool(lab.__path__)").impact()
	want(t, "missing", got.Missing,
		"{py/app/main.py 6 Inch py/core/src/lab/units.py#Inch}",
		"{py/app/main.py 7 median py/core/src/lab/__init__.py#median}",
		"{py/app/main.py 8 lab.plot py/core/src/lab/plot.py}")
}
