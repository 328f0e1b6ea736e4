package outline

import (
	"strings"

	"github.com/symphony/symphony/internal/codemap/openapi"
	"github.com/symphony/symphony/internal/codemap/syntax"
)

// gatherUses records what a JavaScript, TypeScript or Python module uses. The module's imports and exports
// must be known already. A local variable that shadows an import counts as that import.
func (b *builder) gatherUses(root syntax.Node, wholeModules bool) {
	exportedAs := map[string]string{}
	for name, e := range b.exports {
		exportedAs[e.local] = max(exportedAs[e.local], name)
	}
	root.Walk(func(n syntax.Node) bool {
		switch kind := n.Kind(); kind {
		case "import_statement", "import_from_statement", "export_clause":
			return false
		case "export_statement":
			return !n.Field("source").Exists()
		case "string", "template_string":
			b.visitString(n)
		case "call_expression", "call":
			function := n.Field("function")
			if function.Kind() == "await_expression" { // The grammar parses await a.b<T>() in this way.
				function = function.Child(0)
			}
			b.call(lastName(function.Field("object")), lastName(function), function.EndLine())
		case "function_declaration", "method_definition", "function_definition":
			b.mention(MaybeOperation, n.Field("name").Text(), n.Line(), n.Line())
		default:
			if !isName(n) || b.locals[n.Text()] == nil || declares(n) {
				break
			}
			switch name, rest, _ := strings.Cut(dotted(n), "."); {
			case b.locals[name].imported != nil:
				target := b.locals[name].imported.Dot(rest)
				if wholeModules && target.Path == "" {
					target.Path = Star
				}
				b.refer(target, n.Line())
			case exportedAs[name] != "":
				b.refer(Name{Path: exportedAs[name]}, n.Line())
			}
		}
		return true
	})
}

// declares reports whether a name is being declared, and not used.
func declares(n syntax.Node) bool {
	switch parent := n.Parent().Kind(); n.Role() {
	case "name":
		return parent != "generic_type" && !strings.HasPrefix(parent, "jsx_")
	case "left":
		return parent == "assignment"
	case "pattern":
		return true
	}
	return false
}

func (b *builder) visitString(n syntax.Node) {
	text, ok := stringValue(n)
	if !ok || n.Parent().Kind() == "expression_statement" { // A string that is a statement is a docstring.
		return
	}
	s := literal{text: text, first: n.Line(), last: n.EndLine()}
	argument := n
	for argument.Parent().Field("operator").Kind() == "+" {
		if argument.Role() == "left" && strings.HasSuffix(s.text, "/") {
			s.text += openapi.Placeholder
		}
		argument = argument.Parent()
	}
	if arguments := argument.Parent(); arguments.Role() == "arguments" && arguments.Child(0) == argument {
		s.callee = lastName(arguments.Parent().Field("function"))
		for option := range arguments.Child(1).Children() {
			if option.Field("key").Text() == "method" {
				s.method, _ = stringValue(option.Field("value"))
			}
		}
	}
	b.recordString(s)
}
