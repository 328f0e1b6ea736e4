package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// Symbol names an interface: a function, a type, an API operation or a table.
// It moves when its signature or schema does, and not when its body does.
type Symbol string

// parts splits "src/auth.ts#login" into where the symbol lives, and its name.
func (s Symbol) parts() (place, name string) {
	place, name, _ = strings.Cut(string(s), "#")
	return place, name
}

// Impact is what a change means for the code around it.
type Impact struct {
	// Moved holds the symbols whose signature it changes, or that it removes.
	Moved []Symbol `json:"moved,omitempty"`
	// Offers holds the signature of each symbol that it adds or changes.
	Offers map[Symbol]string `json:"offers,omitempty"`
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

func common[T cmp.Ordered](a, b []T) []T {
	both := slices.DeleteFunc(slices.Clone(a), func(x T) bool { return !slices.Contains(b, x) })
	slices.Sort(both)
	return slices.Compact(both)
}

// Queried records the symbols that an agent asked about. They are reads of its task.
type Queried struct {
	Job     JobID    `json:"job"`
	Symbols []Symbol `json:"symbols"`
}

func (b Queried) decide(d *decider) error {
	t, err := d.caller(b.Job)
	if err == nil && len(b.Symbols) > 0 {
		d.emit(t.ID, b)
	}
	return err
}

func (b Queried) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.queried = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.queried, b.Symbols))))
}

// staleness gathers what has changed of a task's reads, and who changed it.
type staleness struct {
	paths   []string
	symbols []Symbol
	by      []plan.ID
}

func (st *staleness) note(paths []string, symbols []Symbol, by ...plan.ID) {
	if len(paths)+len(symbols) > 0 {
		st.paths, st.symbols, st.by = append(st.paths, paths...), append(st.symbols, symbols...), append(st.by, by...)
	}
}

func (st *staleness) setback() *Setback {
	if len(st.paths)+len(st.symbols) == 0 {
		return nil
	}
	paths, symbols := common(st.paths, st.paths), common(st.symbols, st.symbols)
	what := slices.Clone(paths)
	for _, symbol := range symbols {
		what = append(what, string(symbol))
	}
	return &Setback{Cause: StaleRead, Paths: paths, Symbols: symbols, Summary: fmt.Sprintf(
		"%s changed what it reads: %s", cmp.Or(List(common(st.by, st.by)), "a person"), List(what))}
}

// landedOn gathers what has landed since seq on t's reads, and on the given symbols.
func (s *State) landedOn(t *Task, symbols []Symbol, seq int64) *staleness {
	st := &staleness{}
	if len(t.Reads)+len(symbols) > 0 {
		for _, l := range s.LandedSince(seq) {
			st.note(t.Reads.Select(l.Files), common(l.Moved, symbols), l.Tasks...)
		}
	}
	return st
}

// staleRead returns the setback for work whose reads changed after it began:
// the files that its plan names, and the symbols that its agent asked about.
func (s *State) staleRead(t *Task) *Setback {
	st := s.landedOn(t, t.queried, t.startedAt)
	if len(t.Reads) == 0 {
		return st.setback()
	}
	now := s.workBeneath(t)
	for _, id := range slices.Concat(slices.Sorted(maps.Keys(t.beneath)), slices.Sorted(maps.Keys(now))) {
		// A member that is at work again may yet come back with the same patch.
		_, stays := now[id]
		if t.beneath[id].Digest != now[id].Digest && (!stays || s.byID[id].submitted()) {
			st.note(t.Reads.Select(slices.Concat(t.beneath[id].Files, now[id].Files)), nil, id)
		}
	}
	return st.setback()
}

// staleUse sends back a member of the first candidate whose diff uses a symbol
// that has moved. It is asked only once the gates have run, so that the agent
// sees what broke beside what changed.
func (d *decider) staleUse(c *Candidate) (sent bool) {
	for _, id := range c.Tasks {
		t := d.byID[id]
		if setback := d.landedOn(t, t.Work.Uses, t.startedAt).setback(); setback != nil {
			if red := c.verdict.Setback; red != nil {
				setback.Evidence = red.String()
			}
			d.sendBack(t, *setback)
			return true
		}
	}
	return false
}

// warnStale tells working agents at once that what they build on has changed.
func (d *decider) warnStale() {
	for _, t := range d.active {
		if t.Phase != Working {
			continue
		}
		symbols := t.queried
		if t.Glimpse != nil {
			symbols = slices.Concat(symbols, t.Glimpse.Uses)
		}
		setback := d.landedOn(t, symbols, max(t.startedAt, t.warnedAt)).setback()
		switch {
		case setback == nil:
			continue
		case d.Rules.PauseStale:
			d.sendBack(t, *setback)
		default:
			d.emit(t.ID, Warned{MailSent{From: Symphony, Text: setback.Summary + d.signatures(setback.Symbols) +
				"\nYour files do not have that change yet. Allow for it, and finish: you will then be shown it, before your work lands."}})
		}
		return
	}
}

// signatures says what symbols are now, as far as the run's landings tell.
func (s *State) signatures(symbols []Symbol) (text string) {
	for _, symbol := range symbols {
		for _, l := range slices.Backward(s.Landings) {
			if slices.Contains(l.Moved, symbol) {
				text += fmt.Sprintf("\n%s: %s", symbol, cmp.Or(l.Offers[symbol], "removed"))
				break
			}
		}
	}
	return text
}

// Warned is mail to a working agent about a change to its reads.
type Warned struct{ MailSent }

func (b Warned) apply(s *State, e Event) {
	b.MailSent.apply(s, e)
	s.byID[e.Task].warnedAt = e.Seq
}
