package codemap

import (
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/codemap/outline"
)

// ID names an interface, and stays the same while it keeps its name and place:
//
//	packages/api/src/auth.ts#login     in a JavaScript, TypeScript or Python module
//	packages/api/src/index.ts#* from ./auth
//	internal/store#Log.Append          in a Go package, whichever file holds it
//	contracts/auth.yaml#POST /login    an operation
//	db#users                           a table
//	src/generated.ts                   a file that counts as a whole
type ID string

const tablePrefix = "db"

// Kind is the type of an interface: "function", "method", "field", "type", "class", "constant", "variable",
// or one of the constants below.
type Kind = outline.Kind

// These are the kinds that callers may want to treat specially.
const (
	// ReExport passes on a name from another module, as in an index.ts. A file that imports through a
	// re-export uses both the re-export and its target.
	ReExport       = outline.ReExport
	Operation Kind = "operation"
	Table     Kind = "table"
	// WholeFile is a file that is huge or generated, or does not parse.
	WholeFile Kind = "file"
)

// Interface is something that one file declares and other files can depend on.
type Interface struct {
	ID   ID     `json:"id"`
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Signature is for a prompt: one line of bounded length.
	Signature string `json:"signature"`
	// Version changes when the signature or schema changes. It also changes with the signatures that this one
	// mentions, in the same file or through $ref. Bodies, comments and formatting do not affect it.
	Version string `json:"version"`
}

func version(sum uint64) string { return fmt.Sprintf("%012x", sum>>16) }

// A source is a file of code at a path.
type source struct {
	*outline.File
	path, blob string
	// idPrefix is the part before the # in the IDs of the file's declarations.
	idPrefix string
}

func (s *source) isGo() bool   { return strings.HasSuffix(s.path, ".go") }
func (s *source) isTest() bool { return strings.HasSuffix(s.path, "_test.go") }
func (s *source) isPython() bool {
	return strings.HasSuffix(s.path, ".py") || strings.HasSuffix(s.path, ".pyi")
}

// A symbol is a declaration in a source, or the whole source if decl is nil.
type symbol struct {
	*source
	decl *outline.Decl
}

func (s symbol) whole() bool { return s.decl == nil || s.Whole }

func (s symbol) id() ID {
	if s.whole() {
		return ID(s.path)
	}
	return ID(s.idPrefix + "#" + s.decl.Name)
}

// listed reports whether the symbol belongs in lists and search results. Private symbols, Go test symbols
// and re-exports do not.
func (s symbol) listed() bool {
	return s.whole() || !s.decl.Private && !s.isTest() && s.decl.Kind != ReExport
}

// symbols returns the source's interfaces.
func (s *source) symbols() []symbol {
	if s.Whole {
		return []symbol{{source: s}}
	}
	all := make([]symbol, 0, len(s.Decls))
	for i := range s.Decls {
		if s.Decls[i].Kind != outline.Import {
			all = append(all, symbol{s, &s.Decls[i]})
		}
	}
	return all
}
