package brief

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
)

const maxLayout = 24 << 10

// keyFiles are the files that tell a reader what a folder is for.
var keyFiles = strings.Fields(`package.json pnpm-workspace.yaml turbo.json nx.json go.mod go.work Cargo.toml pyproject.toml
	pom.xml build.gradle build.gradle.kts Makefile README.md AGENTS.md CLAUDE.md`)

// A node is a file or a folder.
type node struct {
	name       string
	parent     *node
	depth      int
	children   map[string]*node
	files      int
	extensions map[string]int // the number of files with each extension
	weight     float64
	order      int // the position in the drawn tree
	shown      bool
}

// layout lists every path if they all fit in maxLayout bytes. Otherwise it draws the most important part of
// the tree.
func layout(files []string) string {
	size := 0
	for _, file := range files {
		size += len(file) + 1
	}
	var text strings.Builder
	if size <= maxLayout {
		for _, file := range files {
			text.WriteString(oneLine(file) + "\n")
		}
		return text.String()
	}
	root := buildTree(files)
	nodes := root.assignWeights(nil)
	// A parent always sorts before its children: no node outweighs its parent, and ties go by position.
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Or(cmp.Compare(b.weight, a.weight), a.order-b.order) })
	room, opened := maxLayout, map[*node]bool{}
	for _, n := range nodes {
		room -= len(n.line())
		if !opened[n.parent] {
			room -= len(n.parent.hiddenLine(len(n.parent.children)))
		}
		if room < 0 {
			break
		}
		n.shown, opened[n.parent] = true, true
	}
	root.draw(&text)
	return text.String()
}

func buildTree(files []string) *node {
	root := &node{depth: -1, weight: 1}
	for _, file := range files {
		at, kind := root, path.Ext(file)
		for name := range strings.SplitSeq(file, "/") {
			if at.children == nil {
				at.children, at.extensions = map[string]*node{}, map[string]int{}
			}
			at.extensions[kind]++
			if at.children[name] == nil {
				at.children[name] = &node{name: name, parent: at, depth: at.depth + 1}
			}
			at = at.children[name]
			at.files++
		}
	}
	return root
}

// assignWeights divides a folder's weight among its descendants, and appends them to nodes.
func (n *node) assignWeights(nodes []*node) []*node {
	children, total := n.sorted(), 0.0
	for _, child := range children {
		total += child.importance()
	}
	for _, child := range children {
		child.weight, child.order = n.weight*(child.importance()/total), len(nodes)
		nodes = child.assignWeights(append(nodes, child))
	}
	return nodes
}

// importance is a node's share of its parent's weight, relative to its siblings. It grows slowly with the
// number of files, or one vendored tree would take all the room.
func (n *node) importance() float64 {
	if slices.Contains(keyFiles, n.name) {
		return 8
	}
	return 1 + math.Log2(float64(n.files))
}

func (n *node) sorted() []*node {
	if n.children == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(n.children), func(a, b *node) int { return cmp.Compare(a.name, b.name) })
}

func (n *node) line() string {
	line := strings.Repeat("  ", n.depth) + oneLine(n.name)
	if n.children == nil {
		return line + "\n"
	}
	if n.files == 1 {
		return line + "/ (1 file)\n"
	}
	for kind, count := range n.extensions {
		if kind != "" && 2*count > n.files {
			return fmt.Sprintf("%s/ (%d files, mostly %s)\n", line, n.files, oneLine(kind))
		}
	}
	return fmt.Sprintf("%s/ (%d files)\n", line, n.files)
}

func (n *node) hiddenLine(hidden int) string {
	return strings.Repeat("  ", n.depth+1) + leftOut(hidden) + "\n"
}

func (n *node) draw(text *strings.Builder) {
	hidden := len(n.children)
	for _, child := range n.sorted() {
		if child.shown {
			hidden--
			text.WriteString(child.line())
			child.draw(text)
		}
	}
	if hidden > 0 && hidden < len(n.children) {
		text.WriteString(n.hiddenLine(hidden))
	}
}
