// Package code recognises imports, tests and common mistakes in the syntax trees of TypeScript, JavaScript,
// Go and Python. It sees one file and no types, so it guesses from names, and reports nothing when in doubt.
// It does no I/O.
package code

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

// Match is an import or a mistake that was found in a file.
type Match struct {
	// Subject is a name, or an import's specifier. It is never a longer piece of code.
	Subject string
	// Line is the line to report. An edit within any of Spans may have caused the match.
	Line  int
	Spans []Span
}

// Span is a range of lines that includes both ends.
type Span struct{ First, Last int }

// SpanOf returns the lines of a node.
func SpanOf(n syntax.Node) Span { return Span{n.Line(), n.EndLine()} }

func matchAt(n syntax.Node, subject string) Match { return Match{subject, n.Line(), []Span{SpanOf(n)}} }

func lazyPattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// among reports whether a word is in a space-separated list.
func among(word, list string) bool {
	for other := range strings.FieldsSeq(list) {
		if other == word {
			return true
		}
	}
	return false
}

func is(n syntax.Node, kinds ...string) bool { return slices.Contains(kinds, n.Kind()) }

func isCall(n syntax.Node) bool { return is(n, "call_expression", "call") }

func isMember(n syntax.Node) bool {
	return is(n, "member_expression", "selector_expression", "attribute")
}

func isFunction(n syntax.Node) bool {
	return n.Named() && is(n, "function_declaration", "function_expression", "arrow_function", "method_definition", "generator_function",
		"generator_function_declaration", "method_declaration", "func_literal", "function_definition", "lambda")
}

func isString(n syntax.Node) bool {
	return n.Named() && is(n, "string", "template_string", "interpreted_string_literal", "raw_string_literal", "concatenated_string")
}

func isNumber(n syntax.Node) bool {
	return is(n, "number", "integer", "float", "int_literal", "float_literal")
}

// unwrap removes the syntax that does not change a value: parentheses, await and casts.
func unwrap(n syntax.Node) syntax.Node {
	for is(n, "parenthesized_expression", "await_expression", "await", "non_null_expression", "as_expression", "satisfies_expression") {
		n = n.Child(0)
	}
	return n
}

func arguments(call syntax.Node) []syntax.Node {
	return slices.Collect(call.Field("arguments").Children())
}

// names returns the chain of names in an expression: a, b and c for a.b(x).c.
func names(n syntax.Node) []string {
	switch n = unwrap(n); {
	case isCall(n):
		return names(n.Field("function"))
	case is(n, "new_expression", "subscript_expression", "subscript", "index_expression", "instantiation_expression"):
		return names(n.Child(0))
	case isMember(n):
		return append(names(n.Child(0)), n.Child(1).Text())
	case n.Exists() && n.Leaf():
		return []string{n.Text()}
	}
	return []string{""}
}

// nameOf names an expression for a message.
func nameOf(n syntax.Node) string {
	if name := strings.Trim(strings.Join(names(n), "."), "."); name != "" {
		return name
	}
	return "a value"
}

// lastName returns c for a.b.c.
func lastName(n syntax.Node) string {
	all := names(n)
	return all[len(all)-1]
}

// words splits apiKey, APIKey, API_KEY and api-key alike, into "api" and "key".
func words(name string) []string {
	var spaced strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if unicode.IsUpper(r) && i > 0 && (!unicode.IsUpper(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

func hasWord(name, list string) bool {
	return slices.ContainsFunc(words(name), func(word string) bool { return among(word, list) })
}

func endsInWord(name, list string) bool {
	all := words(name)
	return len(all) > 0 && among(all[len(all)-1], list)
}

// unquoted returns a string literal's source without its prefix and quotes.
func unquoted(n syntax.Node) string {
	return strings.Trim(strings.TrimLeft(n.Text(), "rbfuRBFU"), "\"'`")
}

func isAllCaps(name string) bool {
	return len(name) > 1 && name == strings.ToUpper(name) && name != strings.ToLower(name)
}

// contains reports whether wanted is true of n or of any node inside it.
func contains(n syntax.Node, wanted func(syntax.Node) bool) (found bool) {
	n.Walk(func(n syntax.Node) bool {
		found = found || wanted(n)
		return !found
	})
	return found
}

// assignedValues returns every value that is assigned to a variable, in the nearest scope that assigns it.
// It returns nil for a parameter, or for a name that this file does not assign.
func assignedValues(variable syntax.Node) []syntax.Node {
	if !is(variable, "identifier") {
		return nil
	}
	same := func(n syntax.Node) bool { return n.Leaf() && n.Text() == variable.Text() }
	for scope := variable.Parent(); scope.Exists(); scope = scope.Parent() {
		if !isFunction(scope) && scope.Parent().Exists() {
			continue
		}
		if contains(scope.Field("parameters"), same) || same(scope.Field("parameter")) {
			return nil
		}
		var found []syntax.Node
		scope.Walk(func(n syntax.Node) bool {
			if value := assigned(n, same); value.Exists() {
				found = append(found, value)
			}
			return n == scope || !isFunction(n)
		})
		if found != nil {
			return found
		}
	}
	return nil
}

// assigned returns the value that a statement assigns to the target variable, or the zero Node.
func assigned(n syntax.Node, target func(syntax.Node) bool) syntax.Node {
	var left, right syntax.Node
	switch n.Kind() {
	case "variable_declarator", "var_spec", "const_spec":
		left, right = n.Field("name"), n.Field("value")
	case "assignment_expression", "augmented_assignment_expression", "assignment", "augmented_assignment", "short_var_declaration", "assignment_statement":
		left, right = n.Field("left"), n.Field("right")
	}
	if is(left, "expression_list") {
		left = left.Child(0)
	}
	if is(right, "expression_list") {
		right = right.Child(0)
	}
	if !left.Exists() || !target(left) {
		return syntax.Node{}
	}
	return right
}

// declaredType returns the type of a parameter, as its function spells it, or "".
func declaredType(variable syntax.Node) string {
	for scope := variable.Parent(); scope.Exists() && is(variable, "identifier"); scope = scope.Parent() {
		for parameter := range scope.Field("parameters").Children() {
			if contains(parameter, func(n syntax.Node) bool { return is(n, "identifier") && n.Text() == variable.Text() }) {
				return strings.TrimLeft(parameter.Field("type").Text(), ": ")
			}
		}
	}
	return ""
}
