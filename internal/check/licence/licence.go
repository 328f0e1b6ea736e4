// Package licence finds the licence of a library without running anything or using the network. Licences are
// identified by their SPDX names.
package licence

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/github/go-spdx/v2/spdxexp"
)

// Allowed reports whether the listed licences satisfy an expression, such as "MIT OR GPL-2.0-only". It
// returns an error if the expression is not valid SPDX.
func Allowed(expression string, list []string) (bool, error) {
	return spdxexp.Satisfies(expression, list)
}

// Package is a library in a lockfile. Licence is empty if the lockfile gives none.
type Package struct{ Name, Licence string }

// declaration is the part of a package.json, or of its entry in a lockfile, that
// gives the licence: as text, or in one of the older forms.
type declaration struct {
	License, Licenses any
	Link              bool
}

func (d declaration) String() string { return cmp.Or(declared(d.License), declared(d.Licenses)) }

func declared(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case map[string]any:
		return declared(v["type"])
	case []any:
		var choices []string
		for _, choice := range v {
			choices = append(choices, declared(choice))
		}
		return strings.Join(choices, " OR ")
	}
	return ""
}

// Locked returns the libraries in a package-lock.json, sorted.
func Locked(text string) (all []Package) {
	var lock struct{ Packages map[string]declaration }
	_ = json.Unmarshal([]byte(text), &lock) // npm itself rejects a broken lockfile.
	const folder = "node_modules/"
	for at, d := range lock.Packages {
		if i := strings.LastIndex(at, folder); i >= 0 && !d.Link {
			all = append(all, Package{at[i+len(folder):], d.String()})
		}
	}
	slices.SortFunc(all, func(a, b Package) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Licence, b.Licence)) })
	return slices.Compact(all)
}

// titles maps the title of a licence's text, or its name in a Python classifier, to its SPDX name. A
// licence's text may mention other licences, so the first title in a file decides.
var titles = [][2]string{
	{"gnu affero general public license", "AGPL-3.0-only"},
	{"gnu lesser general public license version 3", "LGPL-3.0-only"},
	{"gnu lesser general public license v3", "LGPL-3.0-only"},
	{"gnu lesser general public license version 2 1", "LGPL-2.1-only"},
	{"gnu lesser general public license v2", "LGPL-2.1-only"},
	{"gnu general public license version 3", "GPL-3.0-only"},
	{"gnu general public license v3", "GPL-3.0-only"},
	{"gnu general public license version 2", "GPL-2.0-only"},
	{"gnu general public license v2", "GPL-2.0-only"},
	{"server side public license", "SSPL-1.0"},
	{"business source license 1 1", "BUSL-1.1"},
	{"elastic license 2 0", "Elastic-2.0"},
	{"mozilla public license version 2 0", "MPL-2.0"},
	{"mozilla public license 2 0", "MPL-2.0"},
	{"eclipse public license v 2 0", "EPL-2.0"},
	{"apache license version 2 0", "Apache-2.0"},
	{"apache software license", "Apache-2.0"},
	{"cc0 1 0 universal", "CC0-1.0"},
	{"boost software license version 1 0", "BSL-1.0"},
}

// grants maps a typical sentence of each licence that has no title to its SPDX name. A file may hold several
// of these licences.
var grants = [][2]string{
	{"permission is hereby granted free of charge to any person obtaining a copy of this software", "MIT"},
	{"osi approved mit license", "MIT"},
	{"distribute this software for any purpose with or without fee is hereby granted", "ISC"},
	{"osi approved isc license", "ISC"},
	{"free and unencumbered software released into the public domain", "Unlicense"},
	{"redistribution and use in source and binary forms with or without modification are permitted", "BSD-2-Clause"},
}

// recognise returns the licences in a text, which it identifies by their standard phrases. It returns none
// if the text has a common added restriction, such as the Commons Clause.
func recognise(text string) (names []string) {
	text = strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), " ")
	has := func(phrase string) bool { return strings.Contains(text, phrase) }
	if slices.ContainsFunc([]string{"commons clause", "not evil", "all advertising materials", "functional source license"}, has) {
		return nil
	}
	first := len(text)
	for _, title := range titles {
		if at := strings.Index(text, title[0]); at >= 0 && at < first {
			first, names = at, []string{title[1]}
		}
	}
	for _, grant := range grants {
		if name := grant[1]; has(grant[0]) {
			if name == "BSD-2-Clause" && has("endorse or promote") {
				name = "BSD-3-Clause"
			}
			names = append(names, name)
		}
	}
	return names
}
