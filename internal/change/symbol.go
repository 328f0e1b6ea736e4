package change

import (
	"fmt"
	"path"
	"strings"
)

// Symbol names an interface: a function, a type, an API operation, a table, or a whole file. A symbol
// changes when its signature or schema changes, and not when only its body does.
type Symbol string

// Split splits a symbol such as "src/auth.ts#login" into its file or directory, and its name.
func (s Symbol) Split() (place, name string) {
	place, name, _ = strings.Cut(string(s), "#")
	return place, name
}

// MayBeIn reports whether a file may define the symbol. A Go symbol names only its package's directory.
func (s Symbol) MayBeIn(file string) bool {
	place, _ := s.Split()
	return place == file || path.Clean(place) == path.Dir(file)
}

// ProvidedBy reports whether an exported symbol is probably this missing symbol. It must have the same name,
// and be in the file where it was expected or, as with an index file that re-exports, below that path.
func (s Symbol) ProvidedBy(export Symbol) bool {
	expected, name := s.Split()
	holder, exported := export.Split()
	place := strings.TrimSuffix(expected, path.Ext(expected))
	if base := path.Base(place); base == "index" || base == "__init__" {
		place = path.Dir(place)
	}
	near := place == "." || holder == expected || strings.HasPrefix(holder, place+"/") || strings.HasPrefix(holder, place+".")
	return near && (name == "" || exported == name)
}

// Export is the version of a symbol after a change.
type Export struct {
	Version string `json:"version"`
	// Signature is empty for a whole file, and for most symbols of a very large change.
	Signature string `json:"signature,omitempty"`
}

// Exports holds the symbols that a change adds or changes. A changed symbol that is not listed was removed.
type Exports map[Symbol]Export

// Describe says what has happened to a symbol that the change adds, changes or removes.
func (e Exports) Describe(symbol Symbol) string {
	switch export, exists := e[symbol]; {
	case !exists:
		return fmt.Sprintf("%s is gone", symbol)
	case export.Signature == "":
		return fmt.Sprintf("%s has changed", symbol)
	default:
		return fmt.Sprintf("%s is now: %s", symbol, export.Signature)
	}
}

// DescribeAll describes each symbol on a line of its own.
func (e Exports) DescribeAll(symbols []Symbol) string {
	lines := make([]string, len(symbols))
	for i, symbol := range symbols {
		lines[i] = e.Describe(symbol)
	}
	return strings.Join(lines, "\n")
}
