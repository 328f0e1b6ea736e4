package outline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

// A Python class that gains a method still serves all code that was written for it, as a Go type does. That is
// not so if the method could override an inherited one, or belongs to a protocol. So it holds only for a class
// whose bases, if any, are built in. It never holds in TypeScript, where any class is also a structural type.

// classParts returns a hash for each plain method of such a class, and one for the rest of its signature. For
// any other class it returns nil. The node n is the class with its decorators.
func (b *builder) classParts(n syntax.Node) []uint64 {
	class := cmp.Or(n.Field("definition"), n)
	if !b.onlyBuiltIn(class.Field("superclasses")) {
		return nil
	}
	isPlainMethod := func(m syntax.Node) bool {
		return m.Kind() == "function_definition" && m.Parent() == class.Field("body") && !slices.Contains(constructors, m.Field("name").Text())
	}
	methods := map[string]uint64{} // A method that is defined again replaces the first.
	for m := range class.Field("body").Children() {
		if isPlainMethod(m) && treatPython(m) == keep {
			methods[m.Field("name").Text()] = shapeOf(m, treatPython)
		}
	}
	rest := shapeOf(n, func(m syntax.Node) treatment {
		if isPlainMethod(m) {
			return cut
		}
		return treatPython(m)
	})
	return append(slices.Collect(maps.Values(methods)), rest)
}

// constructors decide how a class is constructed or inherited from, so gaining one can break its users.
var constructors = []string{"__init__", "__new__", "__init_subclass__"}

// onlyBuiltIn reports whether all names beneath a node, which need not exist, are Python's own.
func (b *builder) onlyBuiltIn(n syntax.Node) bool {
	if !n.Exists() {
		return true
	}
	builtIn := !strings.Contains(b.source, "import *")
	n.Walk(func(part syntax.Node) bool {
		builtIn = builtIn && (!isName(part) || b.locals[part.Text()] == nil)
		return builtIn
	})
	return builtIn
}
