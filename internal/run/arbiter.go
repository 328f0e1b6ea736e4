package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// SnapshotTaken records a live snapshot: the files of an agent that is still working. The rules compare it
// with the work of other tasks, to find conflicts while they are cheap to fix.
type SnapshotTaken struct {
	Job  JobID `json:"job"`
	Work Work  `json:"work"`
	// Overlaps are the conflicts between this snapshot and the work of other tasks.
	Overlaps []Overlap `json:"overlaps,omitempty"`
}

// Overlap is a conflict between two snapshots.
type Overlap struct {
	Task  plan.ID  `json:"task"`
	Paths []string `json:"paths"`
	// Evidence shows both sides.
	Evidence string `json:"evidence"`
}

func (b SnapshotTaken) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err != nil {
		return err
	}
	if len(b.Work.Files) > 0 && (t.Work() == nil || t.Work().Digest != b.Work.Digest) {
		d.providerAnswered(d.Jobs[b.Job]) // This is the only sign from an agent that reports no usage.
	}
	d.emit(t.ID, b)
	for _, c := range d.clashesOf(t, b.Overlaps) {
		if t.Phase == Working && !d.arbitrated[c.key()] {
			d.arbitrate(c)
		}
	}
	return nil
}

func (b SnapshotTaken) apply(s *State, e Event) { s.byID[e.Task].Latest().LiveSnapshot = &b.Work }

// Unlanded returns the task's latest work that is on its way to the branch, or nil. While the agent works,
// that is the live snapshot.
func (t *Task) Unlanded() *Work {
	switch {
	case t.Phase == Working:
		return t.Latest().LiveSnapshot
	case t.submitted():
		return t.Work()
	}
	return nil
}

// CompetingWork returns the unlanded work of other tasks that change one of these files. It leaves out the tasks
// that are stacked with t, and the files that are shared or regenerated.
func (s *State) CompetingWork(t *Task, files []string) map[plan.ID]Work {
	files = slices.DeleteFunc(slices.Clone(files), slices.Concat(s.Rules.Shared, s.GateSet.regenerated()).Match)
	competing := map[plan.ID]Work{}
	for _, other := range s.open {
		if work := other.Unlanded(); work != nil && !stacked(t, other) {
			if both := intersection(work.Files, files); len(both) > 0 {
				competing[other.ID] = Work{Change: work.Change, Digest: work.Digest, Files: both}
			}
		}
	}
	return competing
}

// stacked reports whether two tasks are meant to depend on each other's work, so that they cannot clash.
func stacked(a, b *Task) bool { return a == b || landsWith(a, b) || a.buildsOn(b) || b.buildsOn(a) }

// Remedy is what the arbiter does about a clash. The arbiter is the set of rules in
// this file, which compare live snapshots.
type Remedy string

// The remedies. By default, the arbiter chooses by the kind of clash.
const (
	RemedyMail  Remedy = "mail"
	RemedyPause Remedy = "pause"
	RemedyAsk   Remedy = "ask"
)

// Clash is a conflict that two tasks will have if both go on. The Later task gives way.
type Clash struct {
	Earlier  plan.ID `json:"earlier"`
	Later    plan.ID `json:"later"`
	Text     string  `json:"text"`
	Evidence string  `json:"evidence,omitempty"`
	Remedy   Remedy  `json:"remedy"`
	// About distinguishes this clash from other clashes between the same two tasks.
	About string `json:"about"`
}

func (c Clash) key() string {
	return fmt.Sprintln(min(c.Earlier, c.Later), max(c.Earlier, c.Later), c.About)
}

func (c Clash) apply(s *State, e Event) {
	s.arbitrated[c.key()] = true
	t := s.byID[e.Task]
	if t.clash = c; c.Remedy == RemedyPause {
		t.BlockedBy = append(t.BlockedBy, c.Earlier)
	}
}

func (s *State) clashesOf(t *Task, overlaps []Overlap) (clashes []Clash) {
	for _, o := range overlaps {
		earlier, later := s.byID[o.Task], t
		if earlier == nil || earlier.Unlanded() == nil {
			continue
		}
		if later.hasPriorityOn(earlier, o.Paths) {
			earlier, later = later, earlier
		}
		clashes = append(clashes, Clash{
			Earlier: earlier.ID, Later: later.ID, Remedy: RemedyPause, About: "overlap", Evidence: o.Evidence,
			Text: fmt.Sprintf("%s and %s edit the same lines of %s", earlier.ID, later.ID, english.List(o.Paths)),
		})
	}
	for _, other := range s.open {
		if stacked(t, other) {
			continue
		}
		clashes = append(clashes, dependencyClashes(t, other)...)
		if other.Phase == Working && other.Latest().LiveSnapshot != nil {
			clashes = append(clashes, dependencyClashes(other, t)...)
		}
	}
	return clashes
}

// hasPriorityOn reports whether a working task goes first on files that it and another task both edit. The
// task whose lease has the files goes first, or else the task that started first.
func (t *Task) hasPriorityOn(other *Task, files []string) bool {
	if ours, theirs := slices.ContainsFunc(files, t.granted), slices.ContainsFunc(files, other.granted); ours != theirs {
		return ours
	}
	return other.Phase == Working && t.startedAt() < other.startedAt()
}

// dependencyClashes finds the symbols that the working task user relies on, and that the task provider is
// changing or has not landed yet.
func dependencyClashes(user, provider *Task) (clashes []Clash) {
	var theirs Work
	if work := provider.Unlanded(); work != nil {
		theirs = *work
	}
	if changed := intersection(user.Latest().LiveSnapshot.Uses, theirs.ChangedSymbols); len(changed) > 0 {
		clashes = append(clashes, Clash{
			Earlier: provider.ID, Later: user.ID, Remedy: RemedyMail, About: english.List(changed), Evidence: theirs.Exports.DescribeAll(changed),
			Text: fmt.Sprintf("%s changes or removes %s, which %s has begun to use", provider.ID, english.List(changed), user.ID),
		})
	}
	awaited := slices.DeleteFunc(slices.Clone(user.Latest().LiveSnapshot.Missing), func(symbol change.Symbol) bool {
		place, _ := symbol.Split()
		return !slices.ContainsFunc(keys(theirs.Exports), symbol.ProvidedBy) && (!provider.mayWrite(place) || user.mayWrite(place))
	})
	if len(awaited) > 0 {
		clashes = append(clashes, Clash{
			Earlier: provider.ID, Later: user.ID, Remedy: RemedyPause, About: "missing from " + string(provider.ID),
			Text: fmt.Sprintf("%s uses %s, which %s has yet to land", user.ID, english.List(awaited), provider.ID),
		})
	}
	return clashes
}

// mayWrite reports whether the task's lease covers a symbol's file, or the directory of its Go package.
func (t *Task) mayWrite(place string) bool { return t.covers(place) || t.covers(place+"/_.go") }

func (d *decider) arbitrate(c Clash) {
	earlier, later := d.byID[c.Earlier], d.byID[c.Later]
	if later.Phase != Working {
		return
	}
	switch c.Remedy = cmp.Or(d.Rules.OnClash, c.Remedy); {
	case c.Remedy != RemedyPause:
	case earlier.Question != nil: // No task is paused for a task that waits for a person.
		c.Remedy = RemedyMail
	case d.validateWait(later, earlier) != nil: // Each task would wait for the other.
		c.Remedy = RemedyAsk
	}
	d.emit(later.ID, c)
	switch {
	case c.Remedy == RemedyPause:
		d.sendBack(later, Setback{Cause: Parking, Summary: fmt.Sprintf("it waited for %s, since %s", earlier.ID, c.Text), Evidence: c.Evidence})
	case c.Remedy == RemedyAsk:
		d.askAndPark(later, Question{Kind: Clashing, Text: c.Text, Evidence: c.Evidence})
	case earlier.Phase == Working:
		for _, t := range []*Task{earlier, later} {
			d.emit(t.ID, MailSent{From: Symphony, Text: strings.TrimSpace(c.Text + ". Agree on it by mail now, before both go further.\n" + c.Evidence)})
		}
	default:
		d.warn(later, strings.TrimSpace(fmt.Sprintf("%s. %s is not working now, so adapt your work to its change yourself.\n%s", c.Text, earlier.ID, c.Evidence)))
	}
}

// giveWay makes a task wait for the other task of its clash, unless that would be a deadlock.
func (d *decider) giveWay(t *Task) {
	if c := t.clash; d.validateWait(t, d.byID[c.Earlier]) == nil {
		c.Remedy, c.Evidence = RemedyPause, ""
		d.emit(t.ID, c)
	}
}
