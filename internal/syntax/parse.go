//go:build cgo

package syntax

import (
	"fmt"
	"runtime"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

// nativeTree is tree-sitter's own tree, which queries run on.
type nativeTree struct {
	tree    *sitter.Tree
	cleanup runtime.Cleanup
}

// chunkSize bounds what the binding copies each time that the lexer seeks.
const chunkSize = 16 << 10

// Parse returns the tree of a source. A syntax error is no error here: see
// [Tree.Broken]. Close the tree when done with it.
func Parse(lang Language, source []byte) (*Tree, error) {
	g, err := grammarOf(lang)
	if err != nil {
		return nil, err
	}
	if len(source) > MaxSize {
		return nil, ErrTooLarge
	}
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(g.Language); err != nil {
		return nil, fmt.Errorf("load the grammar of %s: %w", lang, err)
	}
	parser.SetTimeoutMicros(uint64(timeLimit.Microseconds())) //nolint:staticcheck // its successor leaks on every call
	native := parser.ParseWithOptions(func(at int, _ sitter.Point) []byte {
		return source[min(at, len(source)):min(at+chunkSize, len(source))]
	}, nil, nil)
	if native == nil {
		return nil, ErrTooSlow
	}
	t := &Tree{language: lang, source: string(source), names: &g.names, broken: native.RootNode().HasError()}
	t.native = nativeTree{native, runtime.AddCleanup(t, (*sitter.Tree).Close, native)}
	for i, b := range source {
		if b == '\n' {
			t.breaks = append(t.breaks, uint32(i))
		}
	}
	if t.nodes, err = flatten(native); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close frees at once the memory that the garbage collector does not count.
// The nodes stay valid, but no query may be running or run afterwards.
func (t *Tree) Close() {
	if t.native.tree != nil {
		t.native.cleanup.Stop()
		t.native.tree.Close()
		t.native.tree = nil
	}
}

// flatten copies the tree into Go, so that walking it costs no calls to C.
func flatten(tree *sitter.Tree) ([]node, error) {
	cursor := tree.Walk()
	defer cursor.Close()
	nodes := make([]node, 0, tree.RootNode().DescendantCount())
	for parent, depth := uint32(0), 0; ; {
		at, n := uint32(len(nodes)), cursor.Node()
		nodes = append(nodes, node{
			start: uint32(n.StartByte()), end: uint32(n.EndByte()),
			parent: parent, next: at + 1, kind: n.KindId(), field: cursor.FieldId(),
		})
		if cursor.GotoFirstChild() {
			if parent, depth = at, depth+1; depth > maxDepth {
				return nil, ErrTooLarge
			}
			continue
		}
		for !cursor.GotoNextSibling() {
			if !cursor.GotoParent() {
				return nodes, nil
			}
			nodes[parent].next = uint32(len(nodes))
			parent, depth = nodes[parent].parent, depth-1
		}
	}
}
