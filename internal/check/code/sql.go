package code

import (
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

var (
	// statement matches the beginning of an SQL statement in any case, or of a clause in capitals.
	statement = lazyPattern(`(?is)^[\s(\x00]*(?:select\s.*\bfrom\s|insert\s+(?:or\s+\w+\s+)?into\s|update\s+\S+\s+set\s|delete\s+from\s|with\s+\S+\s+as\s*\(|drop\s+table\s)` +
		`|^[\s(\x00]*(?-i:WHERE|AND|OR|HAVING|ORDER BY)\s`)
	// valuePlace matches the end of a text after which SQL expects a value.
	valuePlace = lazyPattern(`(?is)(?:[=<>]|\bi?like|\bbetween|\bin\s*\(|\bvalues\s*\((?:[^()]*,)?)\s*["']?%?$`)
	// fromRequest matches a value that comes from an HTTP request.
	fromRequest = lazyPattern(`\b(?:req|request|ctx|r|c)\.(?:query|params?|body|args|form|json|GET|POST|URL|FormValue|PathValue|Query|Param)\b`)
	parameter   = lazyPattern(`["'](?:\?|%s|\$|:\w*)[, ]*["']|\$\$\{|\$%d`)
)

// SplicedSQL returns the places where a value is made part of an SQL statement's text. The name of a table
// or column cannot be a parameter, so such a name counts only if it clearly comes from a request.
func SplicedSQL(root syntax.Node) (matches []Match) {
	var visit func(n syntax.Node) bool
	visit = func(n syntax.Node) bool {
		if isCall(n) && (isLog(n) || among(lastName(n), "Errorf")) || is(n, "throw_statement", "raise_statement") {
			return false
		}
		if !buildsText(n) {
			return true
		}
		t := templateOf(n)
		if value := t.spliced(); value.Exists() {
			matches = append(matches, matchAt(n, nameOf(value)))
			return false
		}
		for _, value := range t.values {
			if value == n {
				return true
			}
			value.Walk(visit)
		}
		return false
	}
	root.Walk(visit)
	return matches
}

// spliced returns the first value that could change the meaning of a statement.
func (t template) spliced() syntax.Node {
	if len(t.values) == 0 || !statement().MatchString(t.text) {
		return syntax.Node{}
	}
	at := -1
	for _, value := range t.values {
		at += 1 + strings.Index(t.text[at+1:], placeholder)
		before, after := t.text[:at], t.text[at+1:]
		quoted := strings.Count(before, "'")%2 == 1 && strings.Contains(after, "'")
		asValue := quoted || valuePlace().MatchString(before[max(0, at-400):]) && !strings.HasPrefix(strings.TrimLeft(after, `"`), ".")
		if value.Exists() && !harmless(value, 0) && (asValue || requested(value)) {
			return value
		}
	}
	return syntax.Node{}
}

func requested(n syntax.Node) bool {
	return slices.ContainsFunc(append(assignedValues(n), n), func(n syntax.Node) bool {
		return !is(unwrap(n), "subscript_expression", "subscript", "index_expression") && fromRequest().MatchString(n.Text()) ||
			fromRequest().MatchString(unwrap(n).Child(0).Text())
	})
}

// maxHops limits how many assignments from one variable to another are followed.
const maxHops = 3

// harmless reports whether a value is fixed, a number, escaped, or itself SQL.
func harmless(n syntax.Node, hops int) bool {
	all := func(nodes ...syntax.Node) bool {
		return !slices.ContainsFunc(nodes, func(n syntax.Node) bool { return n.Exists() && !harmless(n, hops+1) })
	}
	switch n = unwrap(n); {
	case isNumber(n), is(n, "true", "false"), parameter().MatchString(n.Text()) && isCall(n):
		return true
	case among(declaredType(n), "number bigint boolean bool int int32 int64 uint uint32 uint64 float float64"):
		return true
	case hops > maxHops:
		return false
	case is(n, "ternary_expression"):
		return all(n.Field("consequence"), n.Field("alternative"))
	case is(n, "conditional_expression"):
		return all(n.Child(0), n.Child(2))
	case isString(n), operator(n) == "+":
		return all(templateOf(n).values...)
	case isCall(n):
		return slices.ContainsFunc(names(n), func(name string) bool {
			return hasWord(name, "escape quote literal sanitize placeholder placeholders itoa int float number len")
		}) || lastName(n) == "Join" && all(n.Field("arguments").Child(0)) || lastName(n) == "join" && all(joined(n))
	}
	if name := lastName(n); !is(n, "subscript", "subscript_expression") && isAllCaps(name) && name != "ID" ||
		hasWord(name, "placeholder placeholders marks escaped quoted sql subquery clause column col length") {
		return true
	}
	assigned := assignedValues(n)
	return len(assigned) > 0 && all(assigned...)
}

// joined returns the list of list.join(",") or of ",".join(list).
func joined(call syntax.Node) syntax.Node {
	if is(call, "call") {
		return call.Field("arguments").Child(0)
	}
	return call.Field("function").Child(0)
}
