package code

import (
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

// placeholder stands for a value in the text of a template.
const placeholder = "\x00"

// A template is a string that code builds by interpolation, concatenation or formatting.
type template struct {
	text string
	// values has a node for each placeholder. The node is zero for a number or an unknown value.
	values []syntax.Node
}

func (t *template) fill(value syntax.Node) {
	t.text += placeholder
	t.values = append(t.values, value)
}

func interpolated(n syntax.Node) bool {
	return contains(n, func(n syntax.Node) bool { return is(n, "template_substitution", "interpolation") })
}

func operator(n syntax.Node) string {
	if is(n, "binary_expression", "binary_operator") {
		return n.Field("operator").Text()
	}
	return ""
}

func isFormatCall(n syntax.Node) bool {
	return isCall(n) && among(lastName(n), "Sprintf Fprintf format")
}

// buildsText reports whether an expression may be a template.
func buildsText(n syntax.Node) bool {
	if is(n, "template_string") && isCall(n.Parent()) {
		return false // A tagged template passes its values separately from its text.
	}
	return isString(n) && interpolated(n) || among(operator(n), "+ %") || isFormatCall(n)
}

func templateOf(n syntax.Node) (t template) {
	t.add(n)
	return t
}

var (
	printfVerb  = lazyPattern(`%(?:\(\w+\)|\[\d+\])?[-+#0\d.]*[a-zA-Z%]`)
	formatField = lazyPattern(`\{\{|\}\}|\{[^{}]*\}`)
	escapes     = strings.NewReplacer(`\n`, " ", `\t`, " ", `\"`, `"`, `\'`, `'`, placeholder, "")
)

func (t *template) add(n syntax.Node) {
	switch n = unwrap(n); {
	case is(n, "concatenated_string"):
		for part := range n.Children() {
			t.add(part)
		}
	case isString(n):
		t.addLiteral(n)
	case operator(n) == "+":
		t.add(n.Field("left"))
		t.add(n.Field("right"))
	case operator(n) == "%":
		args := []syntax.Node{n.Field("right")}
		if is(args[0], "tuple", "dictionary") {
			args = slices.Collect(args[0].Children())
		}
		t.addFormat(n, n.Field("left"), args, printfVerb().ReplaceAllStringFunc)
	case isFormatCall(n):
		args := arguments(n)
		switch name := lastName(n); {
		case is(n, "call"):
			t.addFormat(n, n.Field("function").Child(0), args, formatField().ReplaceAllStringFunc)
		case name == "Fprintf" && len(args) > 1:
			t.addFormat(n, args[1], args[2:], printfVerb().ReplaceAllStringFunc)
		case name == "Sprintf" && len(args) > 0:
			t.addFormat(n, args[0], args[1:], printfVerb().ReplaceAllStringFunc)
		default:
			t.fill(n)
		}
	default:
		t.fill(n)
	}
}

func (t *template) addLiteral(n syntax.Node) {
	for part := range n.Children() {
		switch {
		case is(part, "template_substitution", "interpolation"):
			t.fill(part.Child(0))
		case !is(part, "string_start", "string_end"):
			t.text += escapes.Replace(part.Text())
		}
	}
}

// addFormat adds a format string with its arguments. The format may be held in a variable.
func (t *template) addFormat(whole, format syntax.Node, args []syntax.Node, eachField func(string, func(string) string) string) {
	if kept := assignedValues(format); len(kept) == 1 {
		format = kept[0]
	}
	if format = unwrap(format); !isString(format) && operator(format) != "+" || contains(format, func(n syntax.Node) bool { return n == whole }) {
		t.fill(syntax.Node{})
		return
	}
	var literal template
	format.Walk(func(n syntax.Node) bool {
		if isString(n) && !is(n, "concatenated_string") {
			literal.addLiteral(n)
			return false
		}
		return !isCall(n)
	})
	next := 0
	t.text += eachField(strings.ReplaceAll(literal.text, placeholder, "_"), func(field string) string {
		if among(field, "%% {{ }}") {
			return field[:1]
		}
		t.values = append(t.values, argumentFor(field, next, args))
		next++
		return placeholder
	})
}

func argumentFor(field string, position int, args []syntax.Node) syntax.Node {
	if kind := strings.TrimSuffix(field, "}"); field[0] == '%' && !strings.ContainsAny(kind[len(kind)-1:], "svqr") || strings.HasSuffix(kind, ":d") {
		return syntax.Node{}
	}
	name := ""
	if at := strings.IndexAny(field, "{(["); at >= 0 {
		name = field[at+1:]
		name = name[:strings.IndexAny(name, "})]:!.[")]
	}
	if index, err := strconv.Atoi(name); err == nil {
		position = index - strings.Count(field, "%") // Go counts from 1.
	}
	for _, arg := range args {
		if is(arg, "keyword_argument", "pair") && strings.Trim(arg.Child(0).Text(), `"'`) == name {
			return arg.Child(1)
		}
	}
	if position < 0 || position >= len(args) {
		return syntax.Node{}
	}
	return args[position]
}
