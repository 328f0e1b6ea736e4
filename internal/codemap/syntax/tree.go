package syntax

import (
	"iter"
	"slices"
	"strings"
)

// Tree is a parsed file. It is safe for concurrent use.
type Tree struct {
	language Language
	source   string
	names    *names
	// nodes are in the order of the source, each before its descendants.
	nodes  []node
	breaks []uint32 // the offsets of the newlines
	broken bool
	native nativeTree
}

// names are a grammar's kinds and fields, by number.
type names struct {
	kinds, fields []string
	named         []bool
}

type node struct {
	start, end uint32
	// next is the index of the first node that is not a descendant.
	parent, next uint32
	kind, field  uint16
}

// Root returns the node of the whole file.
func (t *Tree) Root() Node { return Node{t, 0} }

// Broken reports whether the source has a syntax error. The tree then has nodes of the kind ERROR, or empty
// nodes for missing tokens. The rest of the tree is correct.
func (t *Tree) Broken() bool { return t.broken }

func (t *Tree) lineAt(offset uint32) int {
	before, _ := slices.BinarySearch(t.breaks, offset)
	return before + 1
}

// Node is a node of a tree, and can be compared with ==. The zero Node stands for an absent node. It has no
// kind, text or children, so calls can be chained without testing each result.
type Node struct {
	tree  *Tree
	index uint32
}

// Exists reports whether n is not the zero Node.
func (n Node) Exists() bool { return n.tree != nil }

func (n Node) data() node {
	if n.tree == nil {
		return node{}
	}
	return n.tree.nodes[n.index]
}

// Kind is the grammar's name for the node, such as "call_expression". A keyword
// or a punctuation mark is its own kind.
func (n Node) Kind() string {
	switch kind := int(n.data().kind); {
	case n.tree == nil:
		return ""
	case kind >= len(n.tree.names.kinds):
		return "ERROR"
	default:
		return n.tree.names.kinds[kind]
	}
}

// Named is false for keywords and punctuation.
func (n Node) Named() bool {
	kind := int(n.data().kind)
	return n.tree != nil && (kind >= len(n.tree.names.named) || n.tree.names.named[kind])
}

// Role is the name of the field that holds n in its parent, or "".
func (n Node) Role() string {
	if n.tree == nil {
		return ""
	}
	return n.tree.names.fields[n.data().field]
}

// Text returns the node's source. It keeps the whole file in memory.
func (n Node) Text() string {
	if n.tree == nil {
		return ""
	}
	start, end := n.Span()
	return n.tree.source[start:end]
}

// Span returns the offset of the node's first byte, and of the one after its last.
func (n Node) Span() (start, end int) { return int(n.data().start), int(n.data().end) }

// Line returns the line on which the node begins, from 1.
func (n Node) Line() int {
	if n.tree == nil {
		return 0
	}
	return n.tree.lineAt(n.data().start)
}

// EndLine returns the line of the node's last character.
func (n Node) EndLine() int {
	if d := n.data(); d.end > d.start {
		return n.tree.lineAt(d.end - 1)
	}
	return n.Line()
}

// Parent returns the node's parent, or the zero Node for the root.
func (n Node) Parent() Node {
	if n.index == 0 {
		return Node{}
	}
	return Node{n.tree, n.data().parent}
}

// Leaf reports whether the node has no parts.
func (n Node) Leaf() bool { return n.data().next <= n.index+1 }

// Parts yields all the node's children, with keywords, punctuation and comments.
func (n Node) Parts() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for i, end := n.index+1, n.data().next; i < end && yield(Node{n.tree, i}); {
			i = n.tree.nodes[i].next
		}
	}
}

// Children yields the named children, without comments.
func (n Node) Children() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for part := range n.Parts() {
			if part.Named() && !part.Comment() && !yield(part) {
				return
			}
		}
	}
}

// Comment reports whether the node is a comment.
func (n Node) Comment() bool { return strings.HasSuffix(n.Kind(), "comment") }

// Child returns the i-th of [Node.Children], from 0.
func (n Node) Child(i int) Node {
	for child := range n.Children() {
		if i == 0 {
			return child
		}
		i--
	}
	return Node{}
}

// Field returns the first child in the named field.
func (n Node) Field(name string) Node {
	for part := range n.Parts() {
		if part.Role() == name {
			return part
		}
	}
	return Node{}
}

// First returns the first of [Node.Parts] that is of a kind.
func (n Node) First(kind string) Node {
	for part := range n.Parts() {
		if part.Kind() == kind {
			return part
		}
	}
	return Node{}
}

// Walk visits n and its descendants, in the order of the source. It skips the descendants of a node for
// which visit returns false.
func (n Node) Walk(visit func(Node) (descend bool)) {
	for i, end := n.index, n.data().next; i < end; {
		if visit(Node{n.tree, i}) {
			i++
		} else {
			i = n.tree.nodes[i].next
		}
	}
}

// Match is one place where a pattern of a [Query] matches.
type Match struct {
	// Pattern is the index of the pattern in the query.
	Pattern  int
	Captures []Capture
}

// Capture is a node that a pattern names. The name has no @.
type Capture struct {
	Name string
	Node Node
}

// Node returns the first node captured under a name.
func (m Match) Node(name string) Node {
	for _, c := range m.Captures {
		if c.Name == name {
			return c.Node
		}
	}
	return Node{}
}
