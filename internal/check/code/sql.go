package code

import (
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

var (
	// statement is the beginning of one in either case, or a clause in capitals.
	statement = lazyPattern(`(?is)^[\s(\x00]*(?:select\s.*\bfrom\s|insert\s+(?:or\s+\w+\s+)?into\s|update\s+\S+\s+set\s|delete\s+from\s|with\s+\S+\s+as\s*\(|drop\s+table\s)` +
		`|^[\s(\x00]*(?-i:WHERE|AND|OR|HAVING|ORDER BY)\s`)
	// valuePlace is the end of a text after which SQL expects a value.
	valuePlace = lazyPattern(`(?is)(?:[=<>]|\bi?like|\bbetween|\bin\s*\(|\bvalues\s*\((?:[^()]*,)?)\s*["']?%?$`)
	// fromRequest is a value that whoever calls the program chooses.
	fromRequest = lazyPattern(`\b(?:req|request|ctx|r|c)\.(?:query|params?|body|args|form|json|GET|POST|URL|FormValue|PathValue|Query|Param)\b`)
	parameter   = lazyPattern(`["'](?:\?|%s|\$|:\w*)[, ]*["']|\$\$\{|\$%d`)
)

// SplicedSQL returns the places where a value is made part of a statement's text.
// A table's or a column's name cannot be a parameter, so one counts only if it
// plainly comes from a request.
func SplicedSQL(root syntax.Node) (spots []Match) {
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
			spots = append(spots, spotAt(n, nameOf(value)))
			return false
		}
		for _, hole := range t.holes {
			if hole == n {
				return true
			}
			hole.Walk(visit)
		}
		return false
	}
	root.Walk(visit)
	return spots
}

// spliced returns the first value that could change the meaning of a statement.
func (t template) spliced() syntax.Node {
	if len(t.holes) == 0 || !statement().MatchString(t.text) {
		return syntax.Node{}
	}
	at := -1
	for _, hole := range t.holes {
		at += 1 + strings.Index(t.text[at+1:], gap)
		before, after := t.text[:at], t.text[at+1:]
		quoted := strings.Count(before, "'")%2 == 1 && strings.Contains(after, "'")
		asValue := quoted || valuePlace().MatchString(before[max(0, at-400):]) && !strings.HasPrefix(strings.TrimLeft(after, `"`), ".")
		if hole.Exists() && !harmless(hole, 0) && (asValue || requested(hole)) {
			return hole
		}
	}
	return syntax.Node{}
}

func requested(n syntax.Node) bool {
	return slices.ContainsFunc(append(values(n), n), func(n syntax.Node) bool {
		return !is(bare(n), "subscript_expression", "subscript", "index_expression") && fromRequest().MatchString(n.Text()) ||
			fromRequest().MatchString(bare(n).Child(0).Text())
	})
}

// maxHops ends the search through variables that are assigned one another.
const maxHops = 3

// harmless reports whether a value is fixed, a number, escaped, or itself SQL.
func harmless(n syntax.Node, hops int) bool {
	all := func(nodes ...syntax.Node) bool {
		return !slices.ContainsFunc(nodes, func(n syntax.Node) bool { return n.Exists() && !harmless(n, hops+1) })
	}
	switch n = bare(n); {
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
		return all(templateOf(n).holes...)
	case isCall(n):
		return slices.ContainsFunc(names(n), func(name string) bool {
			return hasWord(name, "escape quote literal sanitize placeholder placeholders itoa int float number len")
		}) || lastName(n) == "Join" && all(n.Field("arguments").Child(0)) || lastName(n) == "join" && all(joined(n))
	}
	if name := lastName(n); !is(n, "subscript", "subscript_expression") && shouts(name) && name != "ID" ||
		hasWord(name, "placeholder placeholders marks escaped quoted sql subquery clause column col length") {
		return true
	}
	assigned := values(n)
	return len(assigned) > 0 && all(assigned...)
}

// joined returns the list of list.join(",") or of ",".join(list).
func joined(call syntax.Node) syntax.Node {
	if is(call, "call") {
		return call.Field("arguments").Child(0)
	}
	return call.Field("function").Child(0)
}
