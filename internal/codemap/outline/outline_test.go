package outline_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/codemap/outline"
	"github.com/symphony/symphony/internal/codemap/syntax"
)

// Each case declares X. Its version must be the same in all of same, and differ
// from that in each of other.
var versions = []struct {
	file        string
	same, other []string
}{
	{"a.ts", []string{
		`type T = "a" | "b"; export function X(a: T, b: number = 1): string { return "" }`,
		"// Why.\ntype T =\n  | 'a'\n  | 'b'\nexport function X(\n  first: (T), // first\n  b: number = 2,\n): string {\n  return helper();\n}\nfunction helper() {}",
		`type T = "a" | "b"; function X(a: T, b: number = 1): string {}; export { X }; export type Other = 1`,
	}, []string{
		`type T = "a" | "c"; export function X(a: T, b: number = 1): string {}`,
		`type T = "a" | "b"; export function X(a: T, b: number): string {}`,
		`type T = "a" | "b"; export function X(a: T, b: number = 1): "string" {}`,
		`type T = "a" | "b"; export function X(a: T, b: number = 1): string; export function X(): void; export function X() {}`,
	}},
	{"a.ts", []string{`export type X = (A | B)[]`, `export type X = ((A | B))[];`}, []string{`export type X = A | B[]`}},
	{"a.js", []string{`export const X = a => a`, `export const X = (b) => { return 2 }`}, []string{`export const X = (a, b) => a`, `export const X = async a => a`}},
	{
		"a.ts",
		[]string{`export const X = z.object({ "a": z.string() }).refine(() => true)`, "export const X = z\n.object({a: z.string(),})\n.refine(() => false)"},
		[]string{`export const X = z.object({ a: z.number() }).refine(() => true)`},
	},
	{"a.tsx", []string{`export const X: Props = one`, `export const X: Props = <b>two</b>`}, []string{`export const X: Other = one`}},
	{
		"a.ts",
		[]string{`export class X { constructor(public a: A) {} m(): void {} }`, `export class X { #n = 1; constructor(public a: A) { go() } private p() {} m(): void { go() } }`},
		[]string{`export class X { constructor(public b: A) {} m(): void {} }`, `export class X { private constructor(public a: A) {} m(): void {} }`, `export class X { constructor(public a: A) {} }`},
	},
	{"a.cjs", []string{`exports.X = function (a) {}`, `module.exports = { X: function (b) { go() } }`}, []string{`exports.X = function () {}`}},
	{"a.py", []string{
		"class T:\n  a: int\ndef X(a: 'T', b='x') -> str:\n  pass",
		"class T:\n  '''Doc.'''\n  a: int  # why\n  def _p(self): pass\n\n\ndef X(\n    a: \"T\",\n    b=\"x\",\n) -> str:\n    return 1\n",
	}, []string{
		"class T:\n  a: str\ndef X(a: 'T', b='x') -> str:\n  pass",
		"class T:\n  a: int\ndef X(a: 'T', c='x') -> str:\n  pass",
		"class T:\n  a: int\n@cached\ndef X(a: 'T', b='x') -> str:\n  pass",
	}},
	{"a.go", []string{
		"package a; type T struct{ A int }; func X(a, b int) T { return T{} }",
		"package a\n// T is.\ntype T struct {\n\tA int // why\n\tp bool\n}\nfunc (T) M() {}\nfunc X(\n\tx int,\n\ty int,\n) (t T) { panic(1) }",
	}, []string{
		"package a; type T struct{ A int }; func X(a int) T { return T{} }",
		"package a; type T struct{ A int }; func X(a int, b ...int) T { return T{} }",
		"package a; type T struct{ A int }; func X(a, b int) *T { return nil }",
		"package a; type T struct{ A int `json:\"a\"` }; func X(a, b int) T { return T{} }",
	}},
	{"a.go", []string{"package a; const ( W K = iota; X )", "package a; const ( W K = iota; X; Y )"}, []string{"package a; const ( W L = iota; X )"}},
	{"a.go", []string{"package a; type X interface{ M(a int) }", "package a; type X interface{ M(int) }"}, []string{"package a; type X interface{ M(int); n() }"}},
}

func TestVersionsChangeOnlyWithSignatures(t *testing.T) {
	for _, c := range versions {
		if !syntax.Available && c.file != "a.go" {
			continue
		}
		version := func(source string) uint64 {
			f, _ := outline.FormatOf(c.file).Read([]byte(source))
			if f.Whole || f.Find("X") == nil {
				t.Fatalf("X was not found in %s", source)
			}
			return f.Find("X").Version
		}
		for _, source := range c.same {
			if version(source) != version(c.same[0]) {
				t.Errorf("the version moved from\n%s\nto\n%s", c.same[0], source)
			}
		}
		for _, source := range c.other {
			if version(source) == version(c.same[0]) {
				t.Errorf("the version stayed from\n%s\nto\n%s", c.same[0], source)
			}
		}
	}
}

func TestAnySourceHasAnOutlineThatSurvivesTheDisk(t *testing.T) {
	var pieces []string
	for _, c := range versions {
		pieces = append(pieces, c.same...)
	}
	pieces = append(pieces, strings.Split("\n|;|(|'|\xff|import a|from . import *|export default |export = |const {a} = require('a')|module.exports = |SELECT * FROM a, |func () X()|const (A)|var _, b = f()", "|")...)
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5).Draw(t, "pieces"), "\n")
		source = source[:len(source)-rapid.IntRange(0, len(source)).Draw(t, "cut")]
		for _, file := range []string{"a.ts", "a.jsx", "__init__.py", "a.go", "a.sql"} {
			fresh, _ := outline.FormatOf(file).Read([]byte(source))
			data, _ := json.Marshal(fresh)
			var kept *outline.File
			if err := json.Unmarshal(data, &kept); err != nil || !reflect.DeepEqual(fresh, kept) {
				t.Fatalf("%s: %+v came back as %+v: %v", file, fresh, kept, err)
			}
		}
	})
}
