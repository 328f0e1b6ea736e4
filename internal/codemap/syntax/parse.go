//go:build cgo

package syntax

import (
	"bytes"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"sync"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

// nativeTree is tree-sitter's own tree, which queries run on.
type nativeTree struct {
	tree    *sitter.Tree
	cleanup runtime.Cleanup
}

// chunkSize bounds what the binding copies each time that the lexer seeks.
const chunkSize = 16 << 10

// Parse returns the tree of a source. It does not fail on a syntax error: see [Tree.Broken]. Close the tree
// after use.
func Parse(lang Language, source []byte) (*Tree, error) {
	g, err := grammarOf(lang)
	if err != nil {
		return nil, err
	}
	if len(source) > MaxSize {
		return nil, ErrTooLarge
	}
	native, err := g.parse(source)
	if err == nil && native.RootNode().HasError() {
		if blanked := blankUnsupported(lang, source); !bytes.Equal(blanked, source) {
			native.Close()
			native, err = g.parse(blanked)
		}
	}
	if err != nil {
		return nil, err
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

// Close frees the tree's C memory, which the garbage collector does not count. The nodes stay valid, but no
// query may run during or after Close.
func (t *Tree) Close() {
	if t.native.tree != nil {
		t.native.cleanup.Stop()
		t.native.tree.Close()
		t.native.tree = nil
	}
}

func (g *grammar) parse(source []byte) (*sitter.Tree, error) {
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(g.Language); err != nil {
		return nil, fmt.Errorf("load a grammar: %w", err)
	}
	parser.SetTimeoutMicros(uint64(timeLimit.Microseconds())) //nolint:staticcheck // its successor leaks on every call
	tree := parser.ParseWithOptions(func(at int, _ sitter.Point) []byte {
		return source[min(at, len(source)):min(at+chunkSize, len(source))]
	}, nil, nil)
	if tree == nil {
		return nil, ErrTooSlow
	}
	return tree, nil
}

// unsupportedSyntax matches valid code that the grammars reject: export type *, a type parameter's variance,
// and an & in a URL in JSX.
var unsupportedSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bexport\s+(type)\s*\*|[<,]\s*(in out|in|out) [A-Z]|[^&\s](&)\w+=`)
})

// blankUnsupported returns source with spaces in place of the unsupported syntax. Every offset stays the
// same.
func blankUnsupported(lang Language, source []byte) []byte {
	if lang == Go || lang == Python {
		return source
	}
	blanked := bytes.Clone(source)
	for _, match := range unsupportedSyntax().FindAllSubmatchIndex(source, -1) {
		for group := range slices.Chunk(match[2:], 2) {
			for i := group[0]; i < group[1]; i++ {
				blanked[i] = ' '
			}
		}
	}
	return blanked
}
