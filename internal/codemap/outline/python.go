package outline

import (
	"cmp"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

// readPython outlines a module. In a package's __init__.py, the names of a `from … import` count as
// re-exports.
func readPython(b *builder, root syntax.Node, isPackage bool) {
	root.Walk(func(n syntax.Node) bool {
		if n.Kind() == "import_statement" || n.Kind() == "import_from_statement" {
			b.pythonImport(n, isPackage)
		}
		return true
	})
	b.pythonBlock(root)
	b.file.Open = b.locals["__getattr__"] != nil || strings.Contains(b.source, "globals()")
	b.gatherUses(root, false)
}

func (b *builder) pythonImport(n syntax.Node, isPackage bool) {
	from, atTop := n.Field("module_name").Text(), true
	for outer := n.Parent(); outer.Exists(); outer = outer.Parent() {
		atTop = atTop && !strings.HasSuffix(outer.Kind(), "_definition")
	}
	for part := range n.Children() {
		if part.Kind() == "wildcard_import" {
			b.reExport(Star, Name{From: from}, n.Line())
			b.refer(Name{from, Star}, n.Line())
		}
		if part.Role() != "name" {
			continue
		}
		given, alias := cmp.Or(part.Field("name"), part).Text(), part.Field("alias").Text()
		name, target := cmp.Or(alias, given), Name{from, given}
		if from == "" {
			b.refer(Name{From: given}, part.Line())
			if target = (Name{From: given}); alias == "" {
				name, _, _ = strings.Cut(given, ".") // `import a.b` binds a.
				target.From = name
			}
		}
		b.bind(name, target, part.Line())
		if atTop {
			b.exports[name] = export{local: name, line: part.Line()}
			if !isPackage || from == "" {
				b.locals[name].kind = Import
			}
		}
	}
}

// pythonBlock declares the names that a block binds, including those inside if, try and with statements.
func (b *builder) pythonBlock(block syntax.Node) {
	for n := range block.Children() {
		switch definition := cmp.Or(n.Field("definition"), n); definition.Kind() {
		case "function_definition":
			b.pythonName(definition.Field("name"), n, Function)
		case "class_definition":
			b.pythonName(definition.Field("name"), n, Class)
		case "type_alias_statement":
			name := n.Child(0).Child(0)
			b.pythonName(cmp.Or(name.Child(0), name), n, Type)
		case "assignment":
			b.pythonName(n.Field("left"), n, Constant)
			b.pythonBlock(n)
		case "expression_statement", "block", "if_statement", "elif_clause", "else_clause", "try_statement", "except_clause", "finally_clause", "with_statement":
			if !strings.HasPrefix(n.Field("condition").Text(), "__name__") {
				b.pythonBlock(n)
			}
		}
	}
}

func (b *builder) pythonName(target, definition syntax.Node, kind Kind) {
	switch target.Kind() {
	case "identifier":
		name := target.Text()
		if name == "__all__" || kind == Constant && b.locals[name] != nil && b.locals[name].imported != nil {
			return // An assignment to an imported name is a fallback for a failed import.
		}
		l := b.describe(definition, kind, treatPython)
		if kind == Class {
			l.parts = b.classParts(definition)
		}
		b.declare(name, l)
		b.exports[name] = export{local: name, private: strings.HasPrefix(name, "_")}
	case "pattern_list", "tuple_pattern", "list_pattern":
		for i := range maxTypes {
			b.pythonName(target.Child(i), definition, kind)
		}
	}
}

func treatPython(n syntax.Node) treatment {
	parent := n.Parent()
	if n.Role() == "body" && parent.Kind() != "class_definition" {
		return cut
	}
	if parent.Kind() == "block" {
		name := cmp.Or(cmp.Or(n.Field("definition"), n).Field("name"), n.Child(0).Field("left")).Text()
		private := strings.HasPrefix(name, "_") && !strings.HasSuffix(name, "__")
		if private || n.Kind() == "pass_statement" || n.Kind() == "expression_statement" && n.Child(0).Kind() == "string" {
			return cut
		}
	}
	return keep
}
