// Package gatespec describes the commands that prepare and verify a tree. They come from the settings,
// or are found in the repository, and they are stored in a run's events.
package gatespec

import (
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/glob"
)

// Toolchain is how a tree is prepared and verified.
type Toolchain struct {
	Setup []SetupStep `json:"setup,omitempty"`
	Gates []Gate      `json:"gates,omitempty"`
	// Regenerate maps a pattern to the command that rebuilds its files.
	Regenerate map[string]string `json:"regenerate,omitempty"`
	// Problems are for a person to read. They concern gates that were found in the repository.
	Problems []Problem `json:"flaws,omitempty"`
}

// SetupStep is a command that prepares a workspace.
type SetupStep struct {
	Run    string   `json:"run"`
	Inputs glob.Set `json:"inputs,omitempty"`
}

// Gate is a command that every commit on the branch must pass.
type Gate struct {
	Name      string `json:"name"`
	Run       string `json:"run"`
	Exclusive bool   `json:"exclusive,omitempty"`
	// Inputs, if set, are all the files that the gate's result depends on.
	Inputs glob.Set `json:"inputs,omitempty"`
	// Rewrites are the tracked files that the gate may change. They are restored afterwards.
	Rewrites glob.Set `json:"rewrites,omitempty"`
	Narrow   Narrow   `json:"narrow,omitzero"`
	// Found is true if the gate was found in the repository, or if the settings list it exactly as it was
	// found.
	Found bool `json:"found,omitempty"`
}

// Narrow is how a found gate is run for some packages only.
type Narrow struct {
	// Run is the command. Its {} is replaced by the packages, each as Flag followed by the package's name.
	Run  string `json:"run"`
	Flag string `json:"flag"`
	// The gate runs only packages of this Kind that are within Dir.
	Kind string `json:"kind"`
	Dir  string `json:"dir"`
}

// Equal reports whether two gates have the same settings.
func (g Gate) Equal(other Gate) bool {
	return g.Name == other.Name && g.Run == other.Run && g.Exclusive == other.Exclusive &&
		slices.Equal(g.Inputs, other.Inputs) && slices.Equal(g.Rewrites, other.Rewrites)
}

// Plus returns t with the steps, gates and generators of more that t lacks. It never removes one, so an
// agent cannot get rid of a gate by deleting the file in which it was found.
func (t Toolchain) Plus(more Toolchain) Toolchain {
	sum := Toolchain{Setup: slices.Clone(t.Setup), Gates: slices.Clone(t.Gates), Regenerate: map[string]string{}}
	for _, step := range more.Setup {
		if !slices.ContainsFunc(t.Setup, func(s SetupStep) bool { return s.Run == step.Run }) {
			sum.Setup = append(sum.Setup, step)
		}
	}
	for _, gate := range more.Gates {
		if i := slices.IndexFunc(t.Gates, func(g Gate) bool { return g.Name == gate.Name || g.Run == gate.Run }); i < 0 {
			sum.Gates = append(sum.Gates, gate)
		} else if len(gate.Rewrites) > 0 && gate.Found { // The branch may have gained a generated file.
			added := slices.DeleteFunc(slices.Clone(gate.Rewrites), func(file string) bool { return slices.Contains(t.Gates[i].Rewrites, file) })
			sum.Gates[i].Rewrites = slices.Concat(t.Gates[i].Rewrites, added)
		}
	}
	maps.Copy(sum.Regenerate, more.Regenerate)
	maps.Copy(sum.Regenerate, t.Regenerate)
	return sum
}
