package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// External holds what has reached a run from its ticket, its pull request and other runs. Repeating an input
// that adds to it has no effect. Its lists only grow, so a copy stays valid while the state changes.
type External struct {
	Feedback []Feedback
	// Rounds counts the rounds of feedback since a person last told the run to continue.
	Rounds   int
	Relayed  []Relayed
	Overlaps []RunOverlap
}

// HasTaskFor reports whether a task was added for the feedback item with that key.
func (o External) HasTaskFor(key string) bool {
	return slices.ContainsFunc(o.Feedback, func(f Feedback) bool {
		return slices.ContainsFunc(f.Items, func(r FeedbackItem) bool { return r.Key == key })
	})
}

// WasRelayed reports whether the command with that key has been relayed.
func (o External) WasRelayed(key string) bool {
	return slices.ContainsFunc(o.Relayed, func(r Relayed) bool { return r.Key == key })
}

// Relayed is a person's command that was given elsewhere, such as in a comment on a ticket.
type Relayed struct {
	Key   string `json:"key"`
	From  string `json:"from"`
	Input Input  `json:"-"`
	// Refusal says why the rules refused the command. It is stored so that the person can be told later.
	Refusal string `json:"refusal,omitempty"`
}

func (b Relayed) decide(d *decider) error { //nolint:unparam // It is an Input.
	if d.External.WasRelayed(b.Key) {
		return nil
	}
	if err := b.Input.decide(d); err != nil {
		b.Refusal = err.Error()
	}
	b.Input = nil
	d.emit("", b)
	return nil
}

func (b Relayed) apply(s *State, _ Event) { s.External.Relayed = append(s.External.Relayed, b) }

// Continued is a person's command to go on with a run that has stopped, or to allow more rounds of feedback.
type Continued struct{}

func (b Continued) decide(d *decider) error {
	if d.Halt != nil {
		return refuse("run %s is still stopping: say it again in a moment", d.ID)
	}
	d.emit("", b)
	if !d.Live && d.End.Status != RunDone {
		d.emit("", Ended{Status: RunPending})
	}
	return nil
}

func (Continued) apply(s *State, _ Event) { s.External.Rounds = 0 }

// GoalEdited replaces the run's goal, for example because its ticket was edited. A planner that is working
// starts again. If the run has a plan, working agents are told, and a last task is added to adapt the work
// to the new goal.
type GoalEdited struct {
	Goal string `json:"goal"`
}

const editedGoal = "the edited goal"

func (b GoalEdited) decide(d *decider) error {
	switch {
	case b.Goal == d.Goal:
		return nil
	case d.Compensating:
		return refuse("run %s is undoing its finished tasks", d.ID)
	}
	before := d.Goal
	d.emit("", b)
	// The planner and the final reviewers were given the old goal.
	d.stopJobs(DiscardResult, func(j *Job) bool { return j.Task == "" && runsAgent(j) })
	var unsettled []plan.ID
	coming := false
	for _, t := range d.Tasks {
		if t.unblocksDependants() {
			continue
		}
		unsettled = append(unsettled, t.ID)
		coming = coming || t.AddedBy == editedGoal && t.AttemptCount() == 0
		if t.Phase == Working {
			d.emit(t.ID, MailSent{From: Symphony, Text: "The goal of the whole run was edited. Allow for whatever concerns your task. It now reads:\n" + b.Goal})
		}
	}
	if len(d.Tasks) > 0 && !coming {
		d.addTask("edit", editedGoal, plan.Task{
			Role: defaultRole, DependsOn: unsettled,
			Goal:       "Bring the work in line with the edited goal of the run",
			Background: "If the branch achieves the edited goal already, change nothing. The other tasks were planned for this earlier goal:\n" + before,
		})
	}
	return nil
}

func (b GoalEdited) apply(s *State, _ Event) {
	s.Goal = b.Goal
	s.reopenFinalReview()
}

// Footprint is what a run changes and relies on.
type Footprint struct {
	Files        []string
	Amends, Uses []change.Symbol
}

// Footprint covers the work that has landed, and the work that is under way.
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

// RunOverlap records that another run, which is not merged yet, works on the same files or contracts.
type RunOverlap struct {
	Run   ID       `json:"run"`
	Names []string `json:"names"`
}

// SharedWith returns the files and symbols that are known to overlap with another run.
func (o External) SharedWith(other ID) (names []string) {
	for _, known := range o.Overlaps {
		if known.Run == other {
			names = append(names, known.Names...)
		}
	}
	return names
}

func (b RunOverlap) decide(d *decider) error { //nolint:unparam // It is an Input.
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

func (b RunOverlap) apply(s *State, _ Event) { s.External.Overlaps = append(s.External.Overlaps, b) }
