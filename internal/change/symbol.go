package change

import (
	"fmt"
	"path"
	"strings"
)

// Symbol names an interface: a function, a type, an API operation, a table, or
// a file that counts as a whole. It moves when its signature or schema does,
// and not when its body does.
type Symbol string

// Split splits "src/auth.ts#login" into where the symbol lives, and its name.
func (s Symbol) Split() (place, name string) {
	place, name, _ = strings.Cut(string(s), "#")
	return place, name
}

// MayBeIn says that a file may hold the symbol. A Go package's are placed by its folder.
func (s Symbol) MayBeIn(file string) bool {
	place, _ := s.Split()
	return place == file || path.Clean(place) == path.Dir(file)
}

// ProvidedBy says that an offer is probably this missing symbol: it has the name,
// and lies where it was sought or, as behind a barrel, beneath there.
func (s Symbol) ProvidedBy(offer Symbol) bool {
	sought, name := s.Split()
	holder, offered := offer.Split()
	place := strings.TrimSuffix(sought, path.Ext(sought))
	if base := path.Base(place); base == "index" || base == "__init__" {
		place = path.Dir(place)
	}
	near := place == "." || holder == sought || strings.HasPrefix(holder, place+"/") || strings.HasPrefix(holder, place+".")
	return near && (name == "" || offered == name)
}

// Export is what a change makes of a symbol.
type Export struct {
	Version string `json:"version"`
	// Signature is empty for a whole file, and for most of a very large change.
	Signature string `json:"signature,omitempty"`
}

// Exports holds the symbols that a change adds or changes. One that it moves and
// does not offer is gone.
type Exports map[Symbol]Export

// Describe says what has become of a symbol that the change moves or adds.
func (o Exports) Describe(symbol Symbol) string {
	switch offer, stays := o[symbol]; {
	case !stays:
		return fmt.Sprintf("%s is gone", symbol)
	case offer.Signature == "":
		return fmt.Sprintf("%s has changed", symbol)
	default:
		return fmt.Sprintf("%s is now: %s", symbol, offer.Signature)
	}
}

func (o Exports) DescribeAll(symbols []Symbol) string {
	lines := make([]string, len(symbols))
	for i, symbol := range symbols {
		lines[i] = o.Describe(symbol)
	}
	return strings.Join(lines, "\n")
}
