package table_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/codemap/table"
)

func build(files ...string) (definitions []string) {
	scripts := map[string]*table.Script{}
	for file := range slices.Chunk(files, 2) {
		script, _ := table.ReadSQL(file[1])
		if strings.HasSuffix(file[0], ".prisma") {
			script = table.ReadPrisma(file[1])
		}
		scripts[file[0]] = &script
	}
	for _, t := range table.Build(scripts) {
		definitions = append(definitions, t.String())
	}
	return definitions
}

func TestTablesFollowTheirMigrations(t *testing.T) {
	for want, files := range map[string][]string{
		"table people (id bigint primary key, name text, order numeric(10, 2) default ';')": {
			"db/schema.sql", `CREATE TABLE IF NOT EXISTS public."Users" (id int PRIMARY KEY, /* ; */ nick text NOT NULL, old int, CONSTRAINT one UNIQUE (old));`,
			"db/migrations/9/migration.sql", `ALTER TABLE ONLY users RENAME COLUMN nick TO name; ALTER TABLE users DROP CONSTRAINT one, DROP old, ALTER id TYPE bigint USING id::bigint;`,
			"db/migrations/10/migration.sql", `alter table users alter column name drop not null, add column "order" numeric(10,2) default ';';
				create function f() returns void as $body$ begin; drop table users; end $body$; alter table users rename to people`,
		},
		"table a (key varchar(9), c tinyint(1) not null)": {
			"migrations/1.up.sql", "CREATE TABLE `a` (`key` varchar(9), b int, KEY by_b (b)) ENGINE=InnoDB; ALTER TABLE a CHANGE b c tinyint(1) NOT NULL;",
			"migrations/1.down.sql", "DROP TABLE a;",
			"migrations/2.sql", "-- +goose Up\ncreate table b (x int); drop table if exists b;\n-- +goose Down\ndrop table a;",
		},
		"table a (m mood, type mood as enum('sad') add value 'glad')": {
			"a.sql", "create type mood as enum ('sad'); create table a (m mood); create unique index i on a (m); drop index i; alter type mood add value 'glad';",
		},
		"table a (x int, z int); table a (y int)": {
			"one/migrations/1.sql", "create table a (x int);", "two/migrations/1.sql", "create table a (y int);", "one/migrations/2.sql", "alter table a add z int;",
		},
		`model User (id Int @id @map("key"), role Role? @default(A), enum Role {A, B}, posts Post[])`: {
			"schema.prisma", "enum Role {\n A\n B // last\n}\n/// A user.\nmodel User {\r\n id Int @id @map(\"key\")\r\n role Role? @default(A)\n posts Post[]\n @@index([role])\n}",
		},
	} {
		if got := strings.Join(build(files...), "; "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestTablesNamedInStrings(t *testing.T) {
	for text, want := range map[string]string{
		`select * from a as x, public."B" y left join c on 1 where n = 'from d'`: "a b c",
		"\n  INSERT INTO a (x) VALUES (1)":                                       "a",
		" FROM a WHERE x":                                                        "a",
		"A message from users":                                                   "",
	} {
		if got := strings.Join(table.NamedIn(text), " "); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAnyTextIsRead(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Split("create table|alter table a|create table a (b int);|create unique index|a|b|add|drop|rename|to|alter|key|(|)|,|;|.|'|\\'|\"|[|[a|$|$$|/*|model a {|}|\n|@@map|@map", "|"))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), " ")
		plain, commented := build("a.sql", text, "a.prisma", text), build("a.sql", "-- create table z (a int);\n"+text, "a.prisma", "// model z {\n"+text)
		if !slices.Equal(plain, commented) {
			t.Fatalf("a comment turned %q into %q", plain, commented)
		}
	})
}
