package change

import (
	"fmt"
	"slices"
)

// Impact is what a change means for the code around it.
type Impact struct {
	// ChangedSymbols holds the symbols whose version it changes, or that it removes.
	ChangedSymbols []Symbol `json:"moved,omitempty"`
	Exports        Exports  `json:"offers,omitempty"`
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

// AgreesOn says that two editions of one change make the same of a symbol.
func (i Impact) AgreesOn(other Impact, s Symbol) bool {
	return i.Exports[s].Version == other.Exports[s].Version && slices.Contains(i.ChangedSymbols, s) == slices.Contains(other.ChangedSymbols, s)
}

// DescribeSymbol says what the change makes of any symbol.
func (i Impact) DescribeSymbol(s Symbol) string {
	if _, offered := i.Exports[s]; !offered && !slices.Contains(i.ChangedSymbols, s) {
		return fmt.Sprintf("%s is as on the branch", s)
	}
	return i.Exports.Describe(s)
}

func (i Impact) ReliesOn(symbol Symbol) bool {
	return slices.Contains(i.Uses, symbol) || slices.ContainsFunc(i.Missing, func(missing Symbol) bool { return missing.ProvidedBy(symbol) })
}

// Library is an outside dependency, at the version that a change wants.
type Library struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	Manifest string `json:"manifest"`
}
