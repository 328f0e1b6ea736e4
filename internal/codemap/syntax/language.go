// Package syntax parses a source file into a tree with tree-sitter, and runs pattern queries on that tree.
// It knows grammars, but not what the code means. Package outline turns its trees into declarations, and
// package check runs queries on them.
//
// It is the only package that needs cgo. In a build without cgo, [Available] is false, and callers treat
// each file as one unit.
package syntax

import (
	"errors"
	"fmt"
	"path"
	"time"
)

// Language names a grammar.
type Language string

// The languages that can be parsed. JavaScript includes JSX.
const (
	TypeScript Language = "typescript"
	TSX        Language = "tsx"
	JavaScript Language = "javascript"
	Python     Language = "python"
	Go         Language = "go"
)

// LanguageOf returns the language of a file by its extension, in any build.
func LanguageOf(file string) (Language, bool) {
	switch path.Ext(file) {
	case ".ts", ".mts", ".cts":
		return TypeScript, true
	case ".tsx":
		return TSX, true
	case ".js", ".jsx", ".mjs", ".cjs":
		return JavaScript, true
	case ".py", ".pyi":
		return Python, true
	case ".go":
		return Go, true
	}
	return "", false
}

// The limits on one file.
const (
	// MaxSize is the size in bytes of the largest source that is parsed.
	MaxSize = 1 << 20
	// maxDepth lets callers walk any tree by recursion.
	maxDepth = 4000
	// timeLimit applies to one parse, and to one query over one tree.
	timeLimit = 5 * time.Second
)

// These errors say why a source was not parsed or queried.
var (
	ErrUnavailable = errors.New("this build of Symphony has no parsers; build it with a C compiler and CGO_ENABLED=1")
	ErrTooLarge    = errors.New("the source is too large or too deeply nested to parse")
	// ErrTooSlow depends on the machine's load, so callers should not cache it.
	ErrTooSlow = errors.New("the source takes too long to analyse")
)

func unknown(lang Language) error {
	return fmt.Errorf("no language is called %q; use %s, %s, %s, %s or %s", lang, TypeScript, TSX, JavaScript, Python, Go)
}
