package code

import (
	"cmp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

// Suite is what a file of tests holds.
type Suite struct {
	Cases []Case
	Skips []Skip
}

// Case is one test. A subtest is a case too, and the rows of a table are not.
type Case struct {
	Name string
	Span
	// Empty is set if the test calls nothing and asserts nothing.
	Empty bool
	// tokens counts the names and literals of its body.
	tokens map[string]int
}

// Skip is a marker that keeps tests from running, or keeps their failure from counting.
type Skip struct {
	// Name is the marker as it is written, such as it.skip.
	Name string
	Line int
	// Over is the lines of the tests that the marker applies to.
	Over        Span
	Conditional bool
}

// Tests returns the tests in a file, and its skips.
func Tests(root syntax.Node) Suite {
	var s Suite
	visit := map[string]func(syntax.Node){"program": s.script, "source_file": s.golang, "module": s.python}[root.Kind()]
	root.Walk(func(n syntax.Node) bool {
		if visit != nil {
			visit(n)
		}
		return true
	})
	return s
}

// Similarity is 1 for two cases whose bodies have the same names and literals, and
// 0 for two that share none.
func (c Case) Similarity(other Case) float64 {
	shared, all := 0, 0
	for token, n := range c.tokens {
		shared, all = shared+2*min(n, other.tokens[token]), all+n
	}
	for _, n := range other.tokens {
		all += n
	}
	if all == 0 {
		return 1
	}
	return float64(shared) / float64(all)
}

func (s *Suite) addCase(name string, whole, body syntax.Node) {
	c := Case{Name: name, Span: SpanOf(whole), Empty: !is(body, "identifier"), tokens: map[string]int{}}
	body.Walk(func(n syntax.Node) bool {
		c.Empty = c.Empty && !isCall(n) && !is(n, "assert_statement", "raise_statement", "throw_statement", "new_expression", "import_statement", "import_from_statement")
		if n.Leaf() && n.Named() && !n.Comment() && !is(n, "string_start", "string_end") {
			c.tokens[n.Text()]++
		}
		return true
	})
	s.Cases = append(s.Cases, c)
}

func (s *Suite) addSkip(name string, mark, over syntax.Node, conditional bool) {
	s.Skips = append(s.Skips, Skip{name, mark.Line(), SpanOf(over), conditional})
}

// addSkipStatement records a skip that is a statement, such as t.Skip(). It applies to the enclosing
// function.
func (s *Suite) addSkipStatement(name string, n syntax.Node, conditional bool) {
	over := n
	for over.Parent().Exists() && !isFunction(over) {
		over = over.Parent()
		conditional = conditional || is(over, "if_statement", "except_clause", "catch_clause", "expression_case", "default_case", "switch_case")
	}
	s.addSkip(name, n, over, conditional)
}

func (s *Suite) golang(n syntax.Node) {
	switch {
	case is(n, "function_declaration", "method_declaration"):
		name := n.Field("name").Text()
		if name != "TestMain" && slices.ContainsFunc([]string{"Test", "Fuzz", "Example"}, func(p string) bool { return strings.HasPrefix(name, p) }) {
			s.addCase(name, n, n.Field("body"))
		}
	case n.Comment() && strings.HasPrefix(n.Text(), "//go:build "):
		s.addSkip("//go:build", n, n.Parent(), !strings.Contains(n.Text(), "ignore"))
	case isCall(n):
		args := arguments(n)
		if method := lastName(n); method == "Run" && len(args) == 2 && isString(args[0]) && isFunction(args[1]) {
			s.addCase(unquoted(args[0]), n, args[1].Field("body"))
		} else if among(method, "Skip Skipf SkipNow") && is(n.Parent(), "expression_statement") && slices.ContainsFunc(names(n), isTestHandle) {
			s.addSkipStatement(nameOf(n), n, false)
		}
	}
}

func isTestHandle(name string) bool { return among(name, "t tt tb b f T s suite") }

func (s *Suite) script(n syntax.Node) {
	if !isCall(n) || n.Role() == "function" { // The call around it.each(rows) is the test.
		return
	}
	chain, args := names(n), arguments(n)
	if chain[0] == "Deno" && len(chain) > 1 || len(chain) == 2 && chain[0] == "t" && chain[1] == "test" {
		chain = chain[1:]
	}
	has := func(list string) bool {
		return slices.ContainsFunc(chain, func(name string) bool { return among(name, list) })
	}
	test := among(chain[0], "it test specify xit xtest fit") && !has("describe step beforeEach afterEach beforeAll afterAll use extend")
	declares := test || among(chain[0], "describe suite context xdescribe fdescribe xcontext") || chain[0] == "test" && has("describe")
	body := slices.IndexFunc(args, func(arg syntax.Node) bool { return isFunction(arg) || is(arg, "identifier") || isCall(arg) })
	if last := slices.IndexFunc(args, isFunction); last >= 0 {
		body = last
	}
	if !declares || len(args) < 2 || body < 1 || has("skip fixme") && !isFunction(args[body]) && !isString(args[0]) {
		if len(chain) == 2 && among(chain[0], "t this ctx context test") && among(chain[1], "skip fixme") {
			s.addSkipStatement(nameOf(n), n, chain[0] == "test" && len(args) > 0 && !isString(args[0]))
		}
		return
	}
	if test {
		s.addCase(oneLine(unquoted(args[0])), n, cmp.Or(args[body].Field("body"), args[body]))
	}
	if has("skip only todo fixme fails failing skipIf runIf xit xtest xdescribe xcontext fit fdescribe") {
		s.addSkip(nameOf(n), n, n, has("skipIf runIf"))
	}
	for _, options := range args[1:body] {
		for option := range options.Children() {
			if key, value := option.Field("key").Text(), option.Field("value"); among(key, "skip only todo") && !is(value, "false") {
				s.addSkip(key, option, n, !is(value, "true") && !isString(value))
			}
		}
	}
}

func (s *Suite) python(n syntax.Node) {
	switch {
	case is(n, "function_definition"):
		name, whole := n.Field("name").Text(), n
		if is(n.Parent(), "decorated_definition") {
			whole = n.Parent()
		}
		if strings.HasPrefix(name, "test") && !isFunction(whole.Parent().Parent()) && !strings.Contains(whole.First("decorator").Text(), "fixture") {
			s.addCase(name, whole, n.Field("body"))
		}
	case is(n, "assignment") && n.Field("left").Text() == "__test__" && is(n.Field("right"), "false"):
		s.addSkip("__test__", n, n.Parent().Parent(), false)
	case is(n, "attribute") || is(n, "identifier") && !is(n.Parent(), "attribute"):
		name := lastName(n)
		if !among(name, "skip skipif skipIf skipUnless skipTest SkipTest xfail expectedFailure importorskip") {
			return
		}
		conditional, use := among(name, "skipif skipIf skipUnless importorskip"), n.Parent()
		if n.Role() == "function" {
			use = use.Parent()
		}
		switch chain := names(n); {
		case is(use, "decorator"):
			s.addSkip(nameOf(n), n, use.Parent(), conditional)
		case use.Field("name").Text() == "marks":
			for use.Exists() && !is(use, "decorator") {
				use = use.Parent()
			}
			s.addSkip(nameOf(n), n, use.Parent(), conditional)
		case among(chain[0], "pytest unittest mark SkipTest") && !is(use, "dotted_name") || name == "skipTest":
			s.addSkipStatement(nameOf(n), n, conditional)
		}
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
