package outline

import (
	"cmp"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

const defaultExport = "default"

// readScript outlines TypeScript or JavaScript.
func readScript(b *builder, root syntax.Node) {
	for statement := range root.Children() {
		switch statement.Kind() {
		case "import_statement":
			b.importStatement(statement)
		case "export_statement":
			b.exportStatement(statement)
		default:
			b.commonJSExport(statement.Child(0))
			b.declaration(statement)
		}
	}
	root.Walk(func(n syntax.Node) bool {
		b.requireCall(n)
		return true
	})
	b.gatherUses(root, true)
	for _, ref := range b.file.Refs {
		if name, _, _ := strings.Cut(ref.Path, "."); ref.From == "@prisma/client" {
			b.mention(MaybeTable, strings.ToLower(name), int(ref.Lines[0]), int(ref.Lines[0]))
		}
	}
}

func unquoted(n syntax.Node) string {
	text, _ := stringValue(n)
	return text
}

func (b *builder) importStatement(n syntax.Node) {
	legacy := n.First("import_require_clause")
	from := unquoted(cmp.Or(n.Field("source"), legacy.Field("source")))
	if from == "" {
		return
	}
	b.refer(Name{From: from}, n.Line())
	for part := range cmp.Or(n.First("import_clause"), legacy).Children() {
		switch part.Kind() {
		case "identifier":
			b.bind(part.Text(), Name{from, defaultExport}, part.Line())
		case "namespace_import":
			b.bind(part.Child(0).Text(), Name{From: from}, part.Line())
		case "named_imports":
			for specifier := range part.Children() {
				name := specifier.Field("name")
				b.bind(cmp.Or(specifier.Field("alias"), name).Text(), Name{from, unquoted(name)}, specifier.Line())
			}
		}
	}
}

func (b *builder) exportStatement(n syntax.Node) {
	from, line := unquoted(n.Field("source")), n.Line()
	switch {
	case n.First("namespace_export").Exists():
		b.reExport(unquoted(n.First("namespace_export").Child(0)), Name{From: from}, line)
	case n.First("*").Exists():
		b.reExport(Star, Name{From: from}, line)
	case n.Field("value").Exists():
		b.exportValue(defaultExport, n.Field("value"))
	case n.First("=").Exists():
		b.exportValue(defaultExport, n.Child(0))
		b.file.Open = true
	}
	for specifier := range n.First("export_clause").Children() {
		name := specifier.Field("name")
		if as := unquoted(cmp.Or(specifier.Field("alias"), name)); from != "" {
			b.reExport(as, Name{from, unquoted(name)}, specifier.Line())
		} else {
			b.exports[as] = export{local: name.Text(), line: specifier.Line()}
		}
	}
	for _, name := range b.declaration(n.Field("declaration")) {
		if n.First(defaultExport).Exists() {
			b.exports[defaultExport] = export{local: name, line: line}
		} else {
			b.exports[name] = export{local: name, line: line}
		}
	}
}

// exportValue exports an expression under a name.
func (b *builder) exportValue(name string, value syntax.Node) {
	e := export{local: value.Text(), line: value.Line()}
	if !isName(value) {
		e.local = "export " + name
		b.declare(e.local, b.describe(value, kindOfValue(value), treatScript))
	}
	b.exports[name] = e
}

// declaration adds what a statement declares, and returns the names.
func (b *builder) declaration(n syntax.Node) (names []string) {
	var kind Kind
	switch n.Kind() {
	case "ambient_declaration", "expression_statement":
		return b.declaration(n.Child(0))
	case "lexical_declaration", "variable_declaration":
		for declarator := range n.Children() {
			names = append(names, b.variable(declarator)...)
		}
		return names
	case "import_alias":
		b.declare(n.Child(0).Text(), b.describe(n, Type, treatScript))
		return []string{n.Child(0).Text()}
	case "function_declaration", "generator_function_declaration", "function_signature":
		kind = Function
	case "class_declaration", "abstract_class_declaration":
		kind = Class
	case "interface_declaration", "type_alias_declaration", "enum_declaration", "internal_module", "module":
		kind = Type
	default:
		return nil
	}
	name, _, _ := strings.Cut(cmp.Or(n.Field("name").Text(), defaultExport), ".")
	b.declare(name, b.describe(n, kind, treatScript))
	return []string{name}
}

func (b *builder) variable(declarator syntax.Node) (names []string) {
	l := b.describe(declarator, kindOfValue(declarator.Field("value")), treatScript)
	keyword, _, _ := strings.Cut(declarator.Parent().Text(), " ")
	l.signature = Shorten(keyword[:min(len(keyword), len("const"))] + " " + l.signature)
	declarator.Field("name").Walk(func(n syntax.Node) bool {
		if n.Kind() == "identifier" || n.Kind() == "shorthand_property_identifier_pattern" {
			names = append(names, n.Text())
			b.declare(n.Text(), l)
		}
		return n.Role() != "right" && len(names) < maxTypes
	})
	return names
}

func kindOfValue(value syntax.Node) Kind {
	switch {
	case isFunction(value):
		return Function
	case value.Kind() == "class":
		return Class
	}
	return Constant
}

func isFunction(n syntax.Node) bool {
	switch n.Kind() {
	case "function_declaration", "generator_function_declaration", "function_expression", "generator_function", "arrow_function", "method_definition":
		return true
	}
	return false
}

func treatScript(n syntax.Node) treatment {
	parent := n.Parent()
	switch n.Role() {
	case "body":
		if isFunction(parent) {
			return cut
		}
	case "value":
		if typed := parent.Field("type").Exists(); typed && parent.Field("pattern").Exists() {
			return anonymous // This is a parameter's default value.
		} else if typed {
			return cut
		}
	case "parameter":
		return anonymous
	case "pattern":
		isProperty := parent.First("accessibility_modifier").Exists() || parent.First("readonly").Exists()
		if !isProperty && n.Kind() != "rest_pattern" && (n.Kind() == "identifier" || parent.Field("type").Exists()) {
			return anonymous
		}
	}
	switch parent.Kind() {
	case "formal_parameters", "rest_pattern":
		if n.Kind() == "identifier" {
			return anonymous
		}
	case "class_body":
		name := cmp.Or(n.Field("name"), n.Field("property")).Text()
		private := n.First("accessibility_modifier").Text() == "private" && name != "constructor"
		if private || strings.HasPrefix(name, "#") || n.Kind() == "class_static_block" {
			return cut
		}
	}
	return keep
}
