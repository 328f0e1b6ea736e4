package config

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// FromShorthand reads a gate that is written as its command alone.
func (g *Gate) FromShorthand(text string) error {
	g.Run = text
	return nil
}

var word = regexp.MustCompile(`[\pL\pN]{1,20}`)

// nameGates gives each unnamed gate a name made from the first words of its command.
func nameGates(gates []Gate) {
	taken := map[string]bool{}
	for _, g := range gates {
		taken[g.Name] = true
	}
	for i, g := range gates {
		if g.Name != "" {
			continue
		}
		name := cmp.Or(strings.ToLower(strings.Join(word.FindAllString(g.Run, 3), "-")), "gate")
		for n := i + 1; taken[name]; n++ {
			name = fmt.Sprintf("%s-%d", name, n)
		}
		gates[i].Name, taken[name] = name, true
	}
}

func (v *validator) gates() {
	seen := map[string]bool{}
	for i, g := range v.Gates {
		at := v.source.At("gates").Item(i)
		if blank(g.Run) {
			v.Addf(at, `gate %.60q has no "run" command; for no gates, write gates: []`, g.Name)
		}
		if blank(g.Name) || strings.ContainsFunc(g.Name, unicode.IsControl) {
			v.Addf(at.At("name"), "gate %.60q: a name must be one line of visible text", g.Name)
		}
		if seen[g.Name] {
			v.Addf(at.At("name"), "gate name %.60q is repeated; give each gate its own", g.Name)
		}
		seen[g.Name] = true
	}
}
