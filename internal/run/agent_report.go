package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
)

// ApproachStated records what an agent plans to do, before it starts.
type ApproachStated struct {
	Job   JobID    `json:"job"`
	Text  string   `json:"text"`
	Paths glob.Set `json:"paths,omitempty"`
	// Clashes lists the planned paths that the agent may not change now. The rules fill it in.
	Clashes []string `json:"clashes,omitempty"`
}

func (b ApproachStated) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err == nil {
		err = validateText(b.Text)
	}
	if err != nil {
		return err
	}
	for _, pattern := range b.Paths {
		one := glob.Set{pattern}
		if err := d.validatePatterns(t, one); err != nil {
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

// ReportGiven records an agent's own description of its work.
type ReportGiven struct {
	Job    JobID  `json:"job"`
	Report Report `json:"report"`
}

func (b ReportGiven) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err == nil {
		err = validateText(b.Report.Summary)
	}
	if err == nil {
		d.emit(t.ID, b)
	}
	return err
}

func (b ReportGiven) apply(s *State, e Event) { s.byID[e.Task].Latest().Report = b.Report }

// TeamDecision is a decision of one agent that all other agents should follow.
type TeamDecision struct {
	Task plan.ID
	Text string
}

// DecisionRecorded records a [TeamDecision].
type DecisionRecorded struct {
	Job  JobID  `json:"job"`
	Text string `json:"text"`
}

func (b DecisionRecorded) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err == nil {
		err = validateText(b.Text)
	}
	if err == nil && !slices.Contains(d.Decisions, TeamDecision{Task: t.ID, Text: b.Text}) {
		d.emit(t.ID, b)
	}
	return err
}

func (b DecisionRecorded) apply(s *State, e Event) {
	s.Decisions = append(s.Decisions, TeamDecision{Task: e.Task, Text: b.Text})
}

// ToolCalled records a call of a team tool, whether or not it succeeded.
type ToolCalled struct {
	Job       JobID  `json:"job"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments,omitempty"`
	Result    string `json:"result,omitempty"`
	Refused   bool   `json:"refused,omitempty"`
	// Task is the calling task. It cannot be looked up from Job, because a call that parks the task may
	// outlive that job.
	Task plan.ID `json:"-"`
}

func (b ToolCalled) decide(d *decider) error {
	task := b.Task
	b.Task = ""
	d.emit(task, b)
	return nil
}

func (ToolCalled) apply(*State, Event) {}
