package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
)

// ApproachStated is an agent's statement of what it means to do, before it does it.
type ApproachStated struct {
	Job   JobID    `json:"job"`
	Text  string   `json:"text"`
	Paths glob.Set `json:"paths,omitempty"`
	// Clashes is filled in by the rules.
	Clashes []string `json:"clashes,omitempty"`
}

func (b ApproachStated) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err == nil {
		err = checkText(b.Text)
	}
	if err != nil {
		return err
	}
	for _, pattern := range b.Paths {
		one := glob.Set{pattern}
		if err := d.checkPatterns(t, one); err != nil {
			b.Clashes = append(b.Clashes, err.Error())
		} else if holders := d.holdersOf(one, t); len(holders) > 0 {
			b.Clashes = append(b.Clashes, fmt.Sprintf("%s is held by %s: leave it alone, send mail, or claim it and wait", pattern, english.List(ids(holders))))
		} else if d.Rules.Guarded.Overlaps(one) && !d.leaseOverlaps(t, one) {
			b.Clashes = append(b.Clashes, pattern+" is guarded: claim it with a reason before you change it")
		}
	}
	d.emit(t.ID, b)
	return nil
}

func (b ApproachStated) apply(s *State, e Event) { s.byID[e.Task].Latest().Approach = b.Text }

// ReportGiven is an agent's account of its work, given through the team's tools.
type ReportGiven struct {
	Job    JobID  `json:"job"`
	Report Report `json:"report"`
}

func (b ReportGiven) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err == nil {
		err = checkText(b.Report.Summary)
	}
	if err == nil {
		d.emit(t.ID, b)
	}
	return err
}

func (b ReportGiven) apply(s *State, e Event) { s.byID[e.Task].Latest().Report = b.Report }

// TeamDecision is a decision that an agent wants the whole team to keep to.
type TeamDecision struct {
	Task plan.ID
	Text string
}

// DecisionRecorded records a decision.
type DecisionRecorded struct {
	Job  JobID  `json:"job"`
	Text string `json:"text"`
}

func (b DecisionRecorded) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err == nil {
		err = checkText(b.Text)
	}
	if err == nil && !slices.Contains(d.Decisions, TeamDecision{Task: t.ID, Text: b.Text}) {
		d.emit(t.ID, b)
	}
	return err
}

func (b DecisionRecorded) apply(s *State, e Event) {
	s.Decisions = append(s.Decisions, TeamDecision{Task: e.Task, Text: b.Text})
}

// ToolCalled records a call of a team tool, whatever came of it.
type ToolCalled struct {
	Job       JobID  `json:"job"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments,omitempty"`
	Result    string `json:"result,omitempty"`
	Refused   bool   `json:"refused,omitempty"`
	// Task is the caller's, since a call that parks it can outlive its job.
	Task plan.ID `json:"-"`
}

func (b ToolCalled) decide(d *decider) error {
	task := b.Task
	b.Task = ""
	d.emit(task, b)
	return nil
}

func (ToolCalled) apply(*State, Event) {}
