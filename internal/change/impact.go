package change

import (
	"fmt"
	"slices"
)

// Impact is what a change means for the code around it.
type Impact struct {
	// ChangedSymbols are the symbols that the change removes or gives a new version.
	ChangedSymbols []Symbol `json:"moved,omitempty"`
	Exports        Exports  `json:"offers,omitempty"`
	// Uses are the symbols that the new lines rely on. Missing are those that they rely on and that do not
	// exist.
	Uses    []Symbol `json:"uses,omitempty"`
	Missing []Symbol `json:"missing,omitempty"`
	// Amends maps each changed symbol that is part of a contract to the contract's file. Breaking describes
	// how the change breaks those contracts.
	Amends   map[Symbol]string `json:"amends,omitempty"`
	Breaking []string          `json:"breaking,omitempty"`
	// Affects lists the unchanged files that use a changed symbol.
	Affects []string `json:"affects,omitempty"`
	// Libraries are the versions that the change writes into manifests, and RemovedLibraries those that it
	// takes out. An upgrade is in both lists.
	Libraries        []Library `json:"libraries,omitempty"`
	RemovedLibraries []Library `json:"removedLibraries,omitempty"`
}

// AgreesOn reports whether two versions of one change have the same effect on a symbol.
func (i Impact) AgreesOn(other Impact, s Symbol) bool {
	return i.Exports[s].Version == other.Exports[s].Version && slices.Contains(i.ChangedSymbols, s) == slices.Contains(other.ChangedSymbols, s)
}

// DescribeSymbol says what the change does to a symbol, which may be nothing.
func (i Impact) DescribeSymbol(s Symbol) string {
	if _, exported := i.Exports[s]; !exported && !slices.Contains(i.ChangedSymbols, s) {
		return fmt.Sprintf("%s is as on the branch", s)
	}
	return i.Exports.Describe(s)
}

// ReliesOn reports whether the change uses a symbol, or misses a symbol that this one would provide.
func (i Impact) ReliesOn(symbol Symbol) bool {
	return slices.Contains(i.Uses, symbol) || slices.ContainsFunc(i.Missing, func(missing Symbol) bool { return missing.ProvidedBy(symbol) })
}

// Library is an external dependency, with the version that a change asks for.
type Library struct {
	Name      string `json:"name"`
	Version   string `json:"version"`
	Manifest  string `json:"manifest"`
	Ecosystem string `json:"ecosystem,omitempty"`
}

// ID tells libraries apart. Ecosystems share many names, such as "uuid".
func (l Library) ID() string { return l.Name + " " + l.Ecosystem }

// SameVersion reports whether both are one version of one library, in whichever manifests.
func (l Library) SameVersion(other Library) bool {
	return l.Name == other.Name && l.Ecosystem == other.Ecosystem && l.Version == other.Version
}
