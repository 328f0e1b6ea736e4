//go:build cgo

package syntax_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

func parse(t testing.TB, file, source string) *syntax.Tree {
	t.Helper()
	lang, _ := syntax.LanguageOf(file)
	tree, err := syntax.Parse(lang, []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tree.Close)
	return tree
}

func TestEachLanguageParses(t *testing.T) {
	for file, source := range map[string]string{
		"a.ts":  "\ufeff// é\r\nfunction greet(a: string) {\r\n  return <string>a\r\n}\r\n",
		"a.tsx": "// é\nfunction greet(a: string) {\n  return <b>{a}</b>\n}\n",
		"a.cjs": "// é\nfunction greet(a) {\n  return <b>{a}</b>\n}",
		"a.py":  "# é\ndef greet(a):\n  a += 1\n  return a\n",
		"a.go":  "// é\nfunc greet(a string) {\n  return\n}\n",
	} {
		tree := parse(t, file, source)
		f := tree.Root().Child(0)
		name := f.Field("name")
		if tree.Broken() || name.Text() != "greet" || name.Role() != "name" || name.Parent() != f || f.Line() != 2 || f.EndLine() != 4 {
			t.Errorf("%s: broken %v; %s %q on lines %d to %d", file, tree.Broken(), f.Kind(), name.Text(), f.Line(), f.EndLine())
		}
	}
}

func TestAnAbsentNodeIsEmpty(t *testing.T) {
	n := parse(t, "a.ts", "").Root().Parent().Field("name").Child(3).First("x").Parent()
	n.Walk(func(syntax.Node) bool { t.Error("it was visited"); return true })
	if n.Exists() || n.Named() || n.Kind()+n.Text()+n.Role() != "" || n.Line()+n.EndLine() != 0 {
		t.Error("it holds something")
	}
}

func TestLimits(t *testing.T) {
	for _, source := range []string{strings.Repeat("a;", syntax.MaxSize), strings.Repeat("[", 9000) + strings.Repeat("]", 9000)} {
		if _, err := syntax.Parse(syntax.JavaScript, []byte(source)); !errors.Is(err, syntax.ErrTooLarge) {
			t.Errorf("%.9s…: got %v", source, err)
		}
	}
	if !parse(t, "a.ts", "function (").Broken() {
		t.Error("a syntax error went unnoticed")
	}
	if long := "let a = '" + strings.Repeat("项", 20000) + "'"; parse(t, "a.ts", long).Broken() {
		t.Error("a character was cut between chunks")
	}
}

func TestValidCodeThatTheGrammarLacksParses(t *testing.T) {
	for _, source := range []string{
		"export type * from './a'\nexport type * as b from './b'",
		"interface Box<in out T, out U> {}",
		`const a = <a href="/?a=1&b=2&c=3">text</a>`,
	} {
		if tree := parse(t, "a.tsx", source); tree.Broken() || tree.Root().Text() != source {
			t.Errorf("%s: broken %v, text %q", source, tree.Broken(), tree.Root().Text())
		}
	}
}

func TestQueriesCaptureAndFilter(t *testing.T) {
	q, err := syntax.CompileQuery(syntax.TypeScript, `
		(catch_clause body: (statement_block . "{" . "}")) @bad
		((call_expression function: (member_expression object: (_) @on property: (_) @method)) @bad
		 (#eq? @on "console") (#not-any-of? @method "error" "warn"))`)
	if err != nil {
		t.Fatal(err)
	}
	matches, err := q.Matches(parse(t, "a.ts", "console.log(1)\nconsole.warn(2); other.log(3)\ntry { a() } catch {}\ntry { a() } catch { b() }"))
	var got []string
	for _, m := range matches {
		got = append(got, fmt.Sprint(m.Pattern, " ", m.Node("bad").Line(), " ", m.Node("bad").Text()))
	}
	if want := []string{"1 1 console.log(1)", "0 3 catch {}"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if _, err := q.Matches(parse(t, "a.py", "a")); err == nil {
		t.Error("a query ran on another language")
	}
}

func TestBrokenQueriesAreExplained(t *testing.T) {
	for query, want := range map[string]string{
		"":                                       "is empty",
		"\n(call_expresion) @a":                  `line 2 of the go query: no kind of node is called "call_expresion" (did you mean "call_expression"?)`,
		"(call_expression functon: (_)) @a":      `did you mean "function"`,
		"(call_expression":                       "ends inside a pattern",
		"panic(x)":                               "cannot read",
		"(identifier (call_expression)) @a":      "cannot match",
		"(identifier)":                           "captures nothing",
		`((identifier) @a (#eq? @b "x"))`:        "nothing is captured as @b",
		`((identifier) @a (#like? @a "x"))`:      "no predicate is called #like?",
		`((identifier) @a (#any-eq? @a "x"))`:    "not supported",
		`((identifier) @a (#match? @a "(open"))`: "regex",
		`(identifier) @a (#eq? @a "x")`:          "one pair of brackets",
	} {
		if _, err := syntax.CompileQuery(syntax.Go, query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", query, err, want)
		}
	}
	if _, err := syntax.CompileQuery("cobol", "(a) @a"); err == nil || !strings.Contains(err.Error(), "use typescript") {
		t.Errorf("an unknown language: got %v", err)
	}
}

func TestAnyTextGivesAConsistentTree(t *testing.T) {
	all, err := syntax.CompileQuery(syntax.TSX, "(_) @any")
	if err != nil {
		t.Fatal(err)
	}
	pieces := rapid.SampledFrom(strings.Split("a|(|)|{|}|<|>|`|${|'|\n|=>|class |// |\x00|\xff|é|,|.", "|"))
	rapid.Check(t, func(t *rapid.T) {
		tree, err := syntax.Parse(syntax.TSX, []byte(strings.Join(rapid.SliceOf(pieces).Draw(t, "source"), "")))
		if err != nil {
			t.Fatal(err)
		}
		defer tree.Close()
		tree.Root().Walk(func(n syntax.Node) bool {
			for part := range n.Parts() {
				if part.Parent() != n || !strings.Contains(n.Text(), part.Text()) {
					t.Fatalf("%s is not within %s", part.Kind(), n.Kind())
				}
			}
			return true
		})
		matches, _ := all.Matches(tree)
		for _, m := range matches {
			if !m.Node("any").Exists() {
				t.Fatal("a capture was not found in the tree")
			}
		}
	})
}
