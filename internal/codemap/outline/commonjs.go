package outline

import (
	"cmp"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

// requiredModule returns the module that require() or import() names, or "".
func requiredModule(n syntax.Node) string {
	if n.Kind() != "call_expression" {
		return ""
	}
	function, argument := n.Field("function").Text(), n.Field("arguments").Child(0)
	if function != "require" && function != "import" || argument.Kind() != "string" {
		return ""
	}
	return unquoted(argument)
}

// requireCall binds what a call of require() or import() is assigned to.
func (b *builder) requireCall(n syntax.Node) {
	target, line := Name{From: requiredModule(n)}, n.Line()
	if target.From == "" {
		return
	}
	for n.Parent().Kind() == "await_expression" || n.Parent().Kind() == "parenthesized_expression" {
		n = n.Parent()
	}
	if name := lastName(n.Parent()); n.Role() == "object" && name != "then" && name != "catch" {
		n, target = n.Parent(), target.Dot(name)
	}
	// The import replaces the declaration of the variable.
	bind := func(name syntax.Node, target Name) {
		if old := b.locals[name.Text()]; old != nil && old.line == n.Parent().Line() {
			delete(b.locals, name.Text())
		}
		b.bind(name.Text(), target, name.Line())
	}
	switch variable := n.Parent().Field("name"); {
	case n.Parent().Kind() == "variable_declarator" && variable.Kind() == "identifier":
		bind(variable, target)
	case variable.Kind() == "object_pattern":
		for property := range variable.Children() {
			if key := cmp.Or(property.Field("key"), property.Field("left"), property); key.Leaf() {
				bind(cmp.Or(property.Field("value"), key), target.Dot(key.Text()))
			}
		}
	case target.Path == "" && n.Parent().Kind() != "expression_statement":
		target.Path = Star
	}
	b.refer(target, line)
}

// commonJSExport reads an assignment to exports or module.exports.
func (b *builder) commonJSExport(n syntax.Node) {
	if n.Kind() == "call_expression" && isExports(n.Field("arguments").Child(0)) { // Object.assign(exports, …)
		b.file.CommonJS, b.file.Open = true, true
	}
	if n.Kind() != "assignment_expression" {
		return
	}
	left, right := n.Field("left"), n.Field("right")
	b.commonJSExport(right)
	switch {
	case isExports(left.Field("object")) && lastName(left) != "":
		b.commonJSValue(lastName(left), right)
	case !isExports(left):
		return
	case requiredModule(right) != "":
		b.commonJSValue(Star, right)
	case right.Kind() == "object":
		b.commonJSObject(right)
	case right.Kind() != "assignment_expression":
		b.commonJSValue(defaultExport, right)
		b.file.Open = true
	}
	b.file.CommonJS = true
}

func isExports(n syntax.Node) bool { return n.Text() == "exports" || n.Text() == "module.exports" }

func (b *builder) commonJSObject(object syntax.Node) {
	for property := range object.Children() {
		switch key := cmp.Or(property.Field("key"), property.Field("name"), property); {
		case property.Kind() == "spread_element" && requiredModule(property.Child(0)) != "":
			b.commonJSValue(Star, property.Child(0))
		case property.Kind() == "spread_element", key.Kind() == "computed_property_name":
			b.file.Open = true
		default:
			b.commonJSValue(unquoted(key), cmp.Or(property.Field("value"), property))
		}
	}
}

func (b *builder) commonJSValue(name string, value syntax.Node) {
	switch {
	case requiredModule(value) != "":
		b.reExport(name, Name{From: requiredModule(value)}, value.Line())
	case requiredModule(value.Field("object")) != "":
		b.reExport(name, Name{requiredModule(value.Field("object")), lastName(value)}, value.Line())
	default:
		b.exportValue(name, value)
	}
}
