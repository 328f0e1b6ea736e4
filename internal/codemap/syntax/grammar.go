//go:build cgo

package syntax

// void ts_set_allocator(void *malloc, void *calloc, void *realloc, void *free);
import "C"

import (
	"sync"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
	golang "github.com/tree-sitter/tree-sitter-go/bindings/go"
	javascript "github.com/tree-sitter/tree-sitter-javascript/bindings/go"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
)

// Available reports whether this build can parse.
const Available = true

type grammar struct {
	*sitter.Language
	names
}

var loaded struct {
	sync.Mutex
	grammars map[Language]*grammar
}

func grammarOf(lang Language) (*grammar, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if loaded.grammars == nil {
		loaded.grammars = map[Language]*grammar{}
		// The binding sends every malloc through Go and back. Nil restores libc's.
		C.ts_set_allocator(nil, nil, nil, nil)
	}
	if g := loaded.grammars[lang]; g != nil {
		return g, nil
	}
	var tables unsafe.Pointer
	switch lang {
	case TypeScript:
		tables = typescript.LanguageTypescript()
	case TSX:
		tables = typescript.LanguageTSX()
	case JavaScript:
		tables = javascript.Language()
	case Python:
		tables = python.Language()
	case Go:
		tables = golang.Language()
	default:
		return nil, unknown(lang)
	}
	g := &grammar{Language: sitter.NewLanguage(tables)}
	for id := range uint16(g.NodeKindCount()) {
		g.kinds = append(g.kinds, g.NodeKindForId(id))
		g.named = append(g.named, g.NodeKindIsNamed(id))
	}
	for id := range uint16(g.FieldCount() + 1) {
		g.fields = append(g.fields, g.FieldNameForId(id))
	}
	loaded.grammars[lang] = g
	return g, nil
}
