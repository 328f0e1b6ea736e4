package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
)

// Footprint is what a run changes and relies on.
type Footprint struct {
	Files        []string
	Amends, Uses []change.Symbol
}

// Footprint returns the footprint of the work that has landed, and of the work that is under way.
func (s *State) Footprint() (f Footprint) {
	for _, t := range s.Tasks {
		if !t.Ended() || t.Phase == Done {
			f.add(t)
		}
	}
	return f
}

func (f *Footprint) add(t *Task) {
	for _, w := range []*Work{t.Work(), t.Latest().LiveSnapshot} {
		if w != nil {
			f.Files, f.Uses = append(f.Files, w.Files...), append(f.Uses, w.Uses...)
			for symbol := range w.Amends {
				f.Amends = append(f.Amends, symbol)
			}
		}
	}
}

// Overlap names the files that both runs change, and the parts of contracts that one run changes and the
// other changes or uses.
func (f Footprint) Overlap(g Footprint) []string {
	names := intersection(f.Files, g.Files)
	symbols := slices.Concat(intersection(f.Amends, slices.Concat(g.Amends, g.Uses)), intersection(g.Amends, f.Uses))
	for _, symbol := range intersection(symbols, symbols) {
		names = append(names, string(symbol))
	}
	return names
}

func (f Footprint) has(name string) bool {
	return slices.Contains(f.Files, name) || slices.Contains(f.Amends, change.Symbol(name)) || slices.Contains(f.Uses, change.Symbol(name))
}

// OverlapsRun records that another run, which is not merged yet, works on the same files or contracts.
type OverlapsRun struct {
	Run   ID       `json:"run"`
	Names []string `json:"names"`
}

// SharedWith returns the files and symbols that are known to overlap with another run.
func (x External) SharedWith(other ID) (names []string) {
	for _, known := range x.Overlaps {
		if known.Run == other {
			names = append(names, known.Names...)
		}
	}
	return names
}

func (b OverlapsRun) decide(d *decider) error { //nolint:unparam // It is an Input.
	known := d.External.SharedWith(b.Run)
	if b.Names = slices.DeleteFunc(slices.Clone(b.Names), func(name string) bool { return slices.Contains(known, name) }); len(b.Names) == 0 {
		return nil
	}
	text := fmt.Sprintf("run %s also works on %s", b.Run, english.List(b.Names))
	d.emit("", b)
	d.emit("", Notice{Text: text})
	for _, t := range d.Tasks {
		var own Footprint
		if own.add(t); t.Phase == Working && slices.ContainsFunc(b.Names, own.has) {
			d.emit(t.ID, MailSent{From: Symphony, Text: "On another branch, " + text + ". Keep your change there small, so that the two can be merged."})
		}
	}
	return nil
}

func (b OverlapsRun) apply(s *State, _ Event) { s.External.Overlaps = append(s.External.Overlaps, b) }
