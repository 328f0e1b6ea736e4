package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// A task's read set is the files in its Reads, the symbols that its agent asked about, and the symbols that
// its diff uses. The task does not land if one of these has changed since its last attempt started, either
// on the branch or in the work that the attempt builds on. That is called a stale read.

// SymbolsQueried records the symbols that an agent asked about.
type SymbolsQueried struct {
	Job     JobID           `json:"job"`
	Symbols []change.Symbol `json:"symbols"`
}

func (b SymbolsQueried) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err == nil && len(b.Symbols) > 0 {
		d.emit(t.ID, b)
	}
	return err
}

func (b SymbolsQueried) apply(s *State, e Event) {
	a := s.byID[e.Task].Latest()
	a.queried = union(a.queried, b.Symbols)
}

// queried returns the symbols that the task's agent has asked about. A follow-up task starts with the amended symbols.
func (t *Task) queried() []change.Symbol {
	if len(t.Attempts) == 0 {
		return t.followUp.Symbols
	}
	return t.Latest().queried
}

// readSet returns the symbols of t's read set, going by its latest work or live snapshot.
func (t *Task) readSet() []change.Symbol {
	switch {
	case t.Phase == Working && t.Latest().LiveSnapshot != nil:
		return slices.Concat(t.queried(), t.Latest().LiveSnapshot.Uses)
	case t.Work() != nil:
		return slices.Concat(t.queried(), t.Work().Uses)
	}
	return t.queried()
}

// NeedsFile reports whether the task reads or changes a file, or uses a symbol that the file may define.
func (t *Task) NeedsFile(file string) bool {
	holds := func(s change.Symbol) bool { return s.MayBeIn(file) }
	return t.dependsOnPath(file) || slices.ContainsFunc(t.readSet(), holds) || t.Work() != nil && slices.ContainsFunc(t.Work().Missing, holds)
}

// sawWithoutConflict reports whether a symbol's file was free of conflicts in the work that t built on, as
// far as is known.
func (t *Task) sawWithoutConflict(s change.Symbol) bool {
	return t.Phase == Working || t.Work() == nil || !slices.ContainsFunc(t.Work().BaseConflicts, s.MayBeIn)
}

// staleness collects the changes to a task's read set, and who made them.
type staleness struct {
	paths []string
	// symbols describes the change to each symbol.
	symbols map[change.Symbol]string
	by      []string
	// lost are the dependencies that it worked ahead of, and that the run goes on without.
	lost []plan.ID
}

func (st *staleness) note(paths []string, symbols []change.Symbol, describe func(change.Symbol) string, by ...plan.ID) {
	if len(paths)+len(symbols) == 0 {
		return
	}
	if st.symbols == nil {
		st.symbols = map[change.Symbol]string{}
	}
	st.paths, st.by = append(st.paths, paths...), append(st.by, cmp.Or(english.List(by), Person))
	for _, symbol := range symbols {
		st.symbols[symbol] = describe(symbol)
	}
}

func (st *staleness) setback() *Setback {
	if len(st.lost) > 0 {
		return &Setback{Cause: StaleRead, Summary: fmt.Sprintf("it started on the work of %s, which will not land", english.List(st.lost))}
	}
	if len(st.by) == 0 {
		return nil
	}
	paths, symbols := union(st.paths), keys(st.symbols)
	what, updates := slices.Clone(paths), make([]string, len(symbols))
	for i, symbol := range symbols {
		what, updates[i] = append(what, string(symbol)), st.symbols[symbol]
	}
	return &Setback{
		Cause: StaleRead, Paths: paths, Symbols: symbols, Evidence: strings.Join(updates, "\n"),
		Summary: fmt.Sprintf("%s changed what it reads: %s", english.List(union(st.by)), english.List(union(what))),
	}
}

// stale returns a setback if t's read set has changed, or else nil. It compares the commits that have landed with t's
// Reads and with the symbols in onBranch. It compares the work that t builds on with the whole read set.
func (s *State) stale(t *Task, onBranch []change.Symbol) *Setback {
	var st staleness
	builtOn := maps.Clone(t.Latest().BuildsOn)
	if len(t.Reads)+len(onBranch)+len(builtOn) > 0 {
		for _, l := range s.LandedSince(t.startedAt()) {
			if !slices.ContainsFunc(l.Tasks, func(id plan.ID) bool { return builtOn[id] != nil }) {
				st.note(t.Reads.Select(l.Files), intersection(l.ChangedSymbols, onBranch), l.Exports.Describe, l.Tasks...)
				continue
			}
			for _, id := range l.Tasks {
				st.compare(t, id, builtOn[id], l.attempts[id])
				delete(builtOn, id)
			}
		}
	}
	if t.Group == "" && len(builtOn) == 0 {
		return st.setback()
	}
	current := currentAttempts(s.tasksToBuildOn(t, s.beneath(t, s.startsAfter(t))))
	for _, id := range union(keys(builtOn), keys(current)) {
		switch other := s.byID[id]; {
		case other.unblocksDependants() && other.Phase != Done && slices.Contains(t.Latest().Ahead, id) && slices.Contains(t.Dependencies(), id):
			st.lost = append(st.lost, id)
		case current[id] == nil || other.submitted(): // A task that is working again may still come back with the same patch.
			st.compare(t, id, builtOn[id], current[id])
		}
	}
	return st.setback()
}

// compare notes how t's read set differs between two attempts at another task: the one that t built on, and the
// one that counts now. Either may be nil.
func (st *staleness) compare(t *Task, other plan.ID, builtOn, current *Attempt) {
	then, now := workOf(builtOn), workOf(current)
	if then.Digest == now.Digest {
		return
	}
	paths := slices.DeleteFunc(t.Reads.Select(slices.Concat(then.Files, now.Files)), func(file string) bool { return then.agreesOnFile(now, file) })
	symbols := slices.DeleteFunc(slices.Clone(t.readSet()), func(s change.Symbol) bool {
		return then.AgreesOn(now.Impact, s) && t.sawWithoutConflict(s)
	})
	st.note(paths, symbols, now.DescribeSymbol, other)
}

// workOf returns the work of an attempt that has ended, or no work if the attempt is nil.
func workOf(a *Attempt) Work {
	if a == nil {
		return Work{}
	}
	return *a.Work
}

// staleRead is [State.stale], but in commits that have landed it ignores the symbols that only t's diff
// uses. [decider.sendBackIfStale] looks at those symbols later.
func (s *State) staleRead(t *Task) *Setback { return s.stale(t, t.queried()) }

// sendBackIfStale sends back a member of the first candidate if its diff uses a symbol that has changed. It is
// called only after the gates have run, so that the agent sees both what changed and what broke.
func (d *decider) sendBackIfStale(c *Candidate) (sent bool) {
	for _, id := range c.Tasks {
		t := d.byID[id]
		if setback := d.stale(t, t.readSet()); setback != nil {
			if red := c.result.Setback; red != nil {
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
		if t.Phase != Working || t.Takeover != nil {
			continue
		}
		setback := d.stale(t, t.readSet())
		if setback == nil {
			continue
		}
		if d.Rules.PauseStale {
			d.sendBack(t, *setback)
			return
		}
		d.warn(t, setback.String()+"\nYour files do not have that change yet. Adapt your work to it, and finish: you will then be shown it, before your work lands.")
	}
}

// warn sends a working agent a [ChangeWarning], unless this attempt already has the same warning.
func (d *decider) warn(t *Task, text string) {
	if !slices.ContainsFunc(t.Mail, func(m *Mail) bool { return m.expires && !m.Read && m.Text == text }) {
		d.emit(t.ID, ChangeWarning{Text: text})
	}
}

// ChangeWarning is mail about a change that a working agent's files do not have yet. It expires when the
// attempt ends, read or not, because the next attempt is shown the change itself.
type ChangeWarning struct {
	Text string `json:"text"`
}

func (b ChangeWarning) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.Mail = append(t.Mail, &Mail{From: Symphony, Text: b.Text, expires: true})
}
