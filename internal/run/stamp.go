package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// A task reads the files in its Reads, the symbols that its agent asked about,
// and those that its diff uses. It does not land if one has changed since its
// last attempt began, on the branch or in the work of its group beneath its own.

// Queried records the symbols that an agent asked about.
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
	t.queried = union(t.queried, b.Symbols)
}

// stamps returns the symbols that t reads, as far as its latest files show.
func (t *Task) stamps() []Symbol {
	switch {
	case t.Phase == Working && t.Glimpse != nil:
		return slices.Concat(t.queried, t.Glimpse.Uses)
	case t.Work != nil:
		return slices.Concat(t.queried, t.Work.Uses)
	}
	return t.queried
}

// BuildsOn says that a file is one that the task reads or changes, or may hold a symbol that it needs.
func (t *Task) BuildsOn(file string) bool {
	holds := func(s Symbol) bool { return s.livesIn(file) }
	return t.minds(file) || slices.ContainsFunc(t.stamps(), holds) || t.Work != nil && slices.ContainsFunc(t.Work.Missing, holds)
}

// sawClearly says that a symbol's file had no conflict beneath t's work, as far as is known.
func (t *Task) sawClearly(s Symbol) bool {
	return t.Phase == Working || t.Work == nil || !slices.ContainsFunc(t.Work.Muddled, s.livesIn)
}

// staleness gathers what has changed of a task's reads, and who changed it.
type staleness struct {
	paths []string
	// symbols says what each has become.
	symbols map[Symbol]string
	by      []string
}

func (st *staleness) note(paths []string, symbols []Symbol, fate func(Symbol) string, by ...plan.ID) {
	if len(paths)+len(symbols) == 0 {
		return
	}
	if st.symbols == nil {
		st.symbols = map[Symbol]string{}
	}
	st.paths, st.by = append(st.paths, paths...), append(st.by, cmp.Or(List(by), Person))
	for _, symbol := range symbols {
		st.symbols[symbol] = fate(symbol)
	}
}

func (st *staleness) setback() *Setback {
	if len(st.by) == 0 {
		return nil
	}
	paths, symbols := union(st.paths), keys(st.symbols)
	what, news := slices.Clone(paths), make([]string, len(symbols))
	for i, symbol := range symbols {
		what, news[i] = append(what, string(symbol)), st.symbols[symbol]
	}
	return &Setback{
		Cause: StaleRead, Paths: paths, Symbols: symbols, Evidence: strings.Join(news, "\n"),
		Summary: fmt.Sprintf("%s changed what it reads: %s", List(union(st.by)), List(union(what))),
	}
}

// stale returns the setback for a change to the files that t reads, or to some
// of its symbols: those given for the branch, and all of them for its group.
func (s *State) stale(t *Task, onBranch []Symbol) *Setback {
	var st staleness
	if len(t.Reads)+len(onBranch) > 0 {
		for _, l := range s.LandedSince(t.startedAt) {
			st.note(t.Reads.Select(l.Files), common(l.Moved, onBranch), l.Offers.fate, l.Tasks...)
		}
	}
	if t.Group == "" && len(t.beneath) == 0 {
		return st.setback()
	}
	beneath := s.workBeneath(t)
	for _, id := range union(keys(t.beneath), keys(beneath)) {
		// A member that is at work again may yet come back with the same patch.
		then := t.beneath[id]
		if now, stays := beneath[id]; then.Digest != now.Digest && (!stays || s.byID[id].submitted()) {
			moved := slices.DeleteFunc(slices.Clone(t.stamps()), func(s Symbol) bool { return then.agrees(now.Impact, s) && t.sawClearly(s) })
			st.note(t.Reads.Select(slices.Concat(then.Files, now.Files)), moved, now.fate, id)
		}
	}
	return st.setback()
}

// staleRead leaves out the landings that only t's diff is at odds with. Those
// are for [decider.staleUse].
func (s *State) staleRead(t *Task) *Setback { return s.stale(t, t.queried) }

// staleUse sends back a member of the first candidate whose diff uses a symbol
// that has moved. It is asked only once the gates have run, so that the agent
// sees what broke beside what changed.
func (d *decider) staleUse(c *Candidate) (sent bool) {
	for _, id := range c.Tasks {
		t := d.byID[id]
		if setback := d.stale(t, t.stamps()); setback != nil {
			if red := c.verdict.Setback; red != nil {
				setback.Evidence += "\n" + red.String()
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
		setback := d.stale(t, t.stamps())
		if setback == nil {
			continue
		}
		if d.Rules.PauseStale {
			d.sendBack(t, *setback)
			return
		}
		d.warn(t, setback.String()+"\nYour files do not have that change yet. Allow for it, and finish: you will then be shown it, before your work lands.")
	}
}

// warn tells a working agent something, once in an attempt.
func (d *decider) warn(t *Task, text string) {
	if !slices.ContainsFunc(t.Mail, func(m *Mail) bool { return m.fleeting && !m.Read && m.Text == text }) {
		d.emit(t.ID, Warned{Text: text})
	}
}

// Warned is mail about a change that a working agent's files lack. It lapses
// with the attempt, read or not: the next one is shown the change itself.
type Warned struct {
	Text string `json:"text"`
}

func (b Warned) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.Mail = append(t.Mail, &Mail{From: Symphony, Text: b.Text, fleeting: true})
}
