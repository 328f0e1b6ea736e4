package code

import (
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

// Imports returns what a file imports. Python's `from a import b` is "a.b", since
// b may be a module.
func Imports(root syntax.Node) (imports []Match) {
	literal := func(n syntax.Node) {
		if isString(n) && !interpolated(n) {
			imports = append(imports, matchAt(n, unquoted(n)))
		}
	}
	root.Walk(func(n syntax.Node) bool {
		switch n.Kind() {
		case "import_spec":
			literal(n.Field("path"))
		case "import_statement", "import_from_statement", "export_statement", "import_require_clause":
			literal(n.Field("source"))
			imports = append(imports, pythonImports(n)...)
		case "call_expression", "call":
			if among(n.Field("function").Text(), "require import __import__ import_module importlib.import_module") {
				literal(n.Field("arguments").Child(0))
			}
		}
		return true
	})
	return imports
}

func pythonImports(statement syntax.Node) (imports []Match) {
	from := statement.Field("module_name").Text()
	for n := range statement.Children() {
		if n.Role() != "name" && !is(n, "wildcard_import") {
			continue
		}
		name := n.Text()
		if is(n, "aliased_import") {
			name = n.Field("name").Text()
		}
		if from != "" && !strings.HasSuffix(from, ".") {
			name = "." + name
		}
		imports = append(imports, Match{strings.TrimSuffix(from+name, ".*"), statement.Line(), []Span{SpanOf(statement)}})
	}
	return imports
}
