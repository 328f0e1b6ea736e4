package outline

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/symphony/symphony/internal/codemap/openapi"
	"github.com/symphony/symphony/internal/codemap/syntax"
)

// A treatment says how a node counts in a signature.
type treatment int

const (
	keep treatment = iota
	// cut leaves out what callers cannot see, such as a body.
	cut
	// anonymous writes a placeholder for a name that callers do not use, such as a parameter's.
	anonymous
)

// A shaper writes a declaration's tokens in a form that formatting cannot change.
type shaper struct {
	treat  func(syntax.Node) treatment
	tokens []byte
	names  []string
	cuts   []span
}

// describe returns the local that a node of a tree-sitter tree declares.
func (b *builder) describe(n syntax.Node, kind Kind, treat func(syntax.Node) treatment) local {
	s := shaper{treat: treat}
	s.write(n)
	l := local{
		kind: kind, line: n.Line(), signature: b.excerpt(spanOf(n), s.cuts),
		shape: xxhash.Sum64(s.tokens), body: xxhash.Sum64String(n.Text()), inShape: s.names,
	}
	n.Walk(func(n syntax.Node) bool {
		if isName(n) {
			l.inBody = append(l.inBody, n.Text())
		}
		return true
	})
	return l
}

func shapeOf(n syntax.Node, treat func(syntax.Node) treatment) uint64 {
	s := shaper{treat: treat}
	s.write(n)
	return xxhash.Sum64(s.tokens)
}

func spanOf(n syntax.Node) span {
	start, end := n.Span()
	return span{start, end}
}

// write adds a node's tokens, and reports whether there were any.
func (s *shaper) write(n syntax.Node) bool {
	kind, parent := n.Kind(), n.Parent()
	switch treatment := s.treat(n); {
	case treatment == cut, n.Comment():
		s.cuts = append(s.cuts, spanOf(n))
		return false
	case treatment == anonymous && n.Role() == "parameter":
		s.tokens = append(s.tokens, "(\x00_\x00)\x00\x01"...) // a => b gets the same tokens as (a) => b.
	case treatment == anonymous:
		s.token("_")
	case kind == "," || kind == ";" || kind == "line_continuation",
		(kind == "(" || kind == ")") && strings.HasPrefix(parent.Kind(), "parenthesized"),
		(kind == "|" || kind == "&") && spanOf(n).start == spanOf(parent).start:
		return false
	case kind == "string" && n.Named(): // The type string is not a named node.
		text, _ := stringValue(n)
		if parent.Kind() == "type" {
			s.names = append(s.names, text) // In Python, this is a forward reference.
		}
		if role := n.Role(); role != "key" && role != "name" {
			text = "'" + text
		}
		s.token(text)
	case n.Leaf():
		if isName(n) {
			s.names = append(s.names, dotted(n))
		}
		s.token(n.Text())
	default:
		return s.group(n)
	}
	return true
}

// group writes a node's parts, and an end marker if there are several. So a change of grouping changes the
// hash, and redundant brackets do not.
func (s *shaper) group(n syntax.Node) bool {
	parts := 0
	for part := range n.Parts() {
		if s.write(part) {
			parts++
		}
	}
	if parts > 1 {
		s.tokens = append(s.tokens, 1)
	}
	return parts > 0
}

func (s *shaper) token(text string) { s.tokens = append(append(s.tokens, text...), 0) }

// isName reports whether a node may refer to a name at the top level of its file.
func isName(n syntax.Node) bool {
	switch n.Kind() {
	case "identifier", "type_identifier", "shorthand_property_identifier":
		switch n.Parent().Kind() {
		case "attribute", "nested_type_identifier":
			return n.Role() == "object" || n.Role() == "module"
		case "keyword_argument":
			return n.Role() != "name"
		}
		return true
	}
	return false
}

// dotted returns the name at n with the names selected from it, as in a.b.c.
func dotted(n syntax.Node) string {
	const maxNames = 6
	path := n.Text()
	for range maxNames {
		if role := n.Role(); role != "object" && role != "module" {
			break
		}
		n = n.Parent()
		name := lastName(n)
		if name == "" {
			break
		}
		path += "." + name
	}
	return path
}

// lastName returns the name that an expression ends in, or "".
func lastName(n syntax.Node) string {
	switch n.Kind() {
	case "identifier":
		return n.Text()
	case "member_expression", "nested_identifier":
		return n.Field("property").Text()
	case "attribute":
		return n.Field("attribute").Text()
	case "nested_type_identifier":
		return n.Field("name").Text()
	}
	return ""
}

// stringValue returns the text of a string literal, with [openapi.Placeholder] for each interpolated value.
func stringValue(n syntax.Node) (text string, ok bool) {
	if kind := n.Kind(); !n.Named() || kind != "string" && kind != "template_string" {
		return n.Text(), false
	}
	var all strings.Builder
	for part := range n.Children() {
		switch part.Kind() {
		case "string_start", "string_end":
		case "template_substitution", "interpolation":
			all.WriteString(openapi.Placeholder)
		default:
			all.WriteString(part.Text())
		}
	}
	return all.String(), true
}
