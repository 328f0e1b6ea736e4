package run

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Symbol names an interface: a function, a type, an API operation, a table, or
// a file that counts as a whole. It moves when its signature or schema does,
// and not when its body does.
type Symbol string

// parts splits "src/auth.ts#login" into where the symbol lives, and its name.
func (s Symbol) parts() (place, name string) {
	place, name, _ = strings.Cut(string(s), "#")
	return place, name
}

// livesIn says that a file may hold the symbol. A Go package's are placed by its folder.
func (s Symbol) livesIn(file string) bool {
	place, _ := s.parts()
	return place == file || path.Clean(place) == path.Dir(file)
}

// metBy says that an offer is probably this missing symbol: it has the name,
// and lies where it was sought or, as behind a barrel, beneath there.
func (s Symbol) metBy(offer Symbol) bool {
	sought, name := s.parts()
	holder, offered := offer.parts()
	place := strings.TrimSuffix(sought, path.Ext(sought))
	if base := path.Base(place); base == "index" || base == "__init__" {
		place = path.Dir(place)
	}
	near := place == "." || holder == sought || strings.HasPrefix(holder, place+"/") || strings.HasPrefix(holder, place+".")
	return near && (name == "" || offered == name)
}

// Offer is what a change makes of a symbol.
type Offer struct {
	Version string `json:"version"`
	// Signature is empty for a whole file, and for most of a very large change.
	Signature string `json:"signature,omitempty"`
}

// Offers holds the symbols that a change adds or changes. One that it moves and
// does not offer is gone.
type Offers map[Symbol]Offer

// fate says what has become of a symbol that the change moves or adds.
func (o Offers) fate(symbol Symbol) string {
	switch offer, stays := o[symbol]; {
	case !stays:
		return fmt.Sprintf("%s is gone", symbol)
	case offer.Signature == "":
		return fmt.Sprintf("%s has changed", symbol)
	default:
		return fmt.Sprintf("%s is now: %s", symbol, offer.Signature)
	}
}

func (o Offers) describe(symbols []Symbol) string {
	lines := make([]string, len(symbols))
	for i, symbol := range symbols {
		lines[i] = o.fate(symbol)
	}
	return strings.Join(lines, "\n")
}

// Impact is what a change means for the code around it.
type Impact struct {
	// Moved holds the symbols whose version it changes, or that it removes.
	Moved  []Symbol `json:"moved,omitempty"`
	Offers Offers   `json:"offers,omitempty"`
	// Uses holds what its new lines rely on, and Missing what they rely on in vain.
	Uses    []Symbol `json:"uses,omitempty"`
	Missing []Symbol `json:"missing,omitempty"`
	// Amends maps the moved symbols that are part of a contract to their files.
	// Breaking says in words how it breaks them.
	Amends   map[Symbol]string `json:"amends,omitempty"`
	Breaking []string          `json:"breaking,omitempty"`
	// Affects lists unchanged files that use something which it changes.
	Affects   []string  `json:"affects,omitempty"`
	Libraries []Library `json:"libraries,omitempty"`
}

// agrees says that two editions of one change make the same of a symbol.
func (i Impact) agrees(other Impact, s Symbol) bool {
	return i.Offers[s].Version == other.Offers[s].Version && slices.Contains(i.Moved, s) == slices.Contains(other.Moved, s)
}

// fate says what the change makes of any symbol.
func (i Impact) fate(s Symbol) string {
	if _, offered := i.Offers[s]; !offered && !slices.Contains(i.Moved, s) {
		return fmt.Sprintf("%s is as on the branch", s)
	}
	return i.Offers.fate(s)
}

func common[T cmp.Ordered](a, b []T) []T {
	return union(slices.DeleteFunc(slices.Clone(a), func(x T) bool { return !slices.Contains(b, x) }))
}

func union[T cmp.Ordered](lists ...[]T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func keys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
