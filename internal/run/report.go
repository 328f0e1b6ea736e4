package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
)

// Approach is an agent's statement of what it means to do, before it does it.
type Approach struct {
	Job   JobID    `json:"job"`
	Text  string   `json:"text"`
	Paths glob.Set `json:"paths,omitempty"`
	// Clashes is filled in by the rules.
	Clashes []string `json:"clashes,omitempty"`
}

func (b Approach) decide(d *decider) error {
	t, err := d.caller(b.Job)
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
			b.Clashes = append(b.Clashes, fmt.Sprintf("%s is held by %s: leave it alone, send mail, or claim it and wait", pattern, List(ids(holders))))
		} else if d.Rules.Guarded.Overlaps(one) && !d.clashes(t, one) {
			b.Clashes = append(b.Clashes, pattern+" is guarded: claim it with a reason before you change it")
		}
	}
	d.emit(t.ID, b)
	return nil
}

func (b Approach) apply(s *State, e Event) { s.byID[e.Task].Approach = b.Text }

// Reported is an agent's account of its work, given through the team's tools.
type Reported struct {
	Job    JobID  `json:"job"`
	Report Report `json:"report"`
}

func (b Reported) decide(d *decider) error {
	t, err := d.caller(b.Job)
	if err == nil {
		err = checkText(b.Report.Summary)
	}
	if err == nil {
		d.emit(t.ID, b)
	}
	return err
}

func (b Reported) apply(s *State, e Event) { s.byID[e.Task].Report = b.Report }

// Note is a decision that an agent wants the whole team to keep to.
type Note struct {
	Task plan.ID
	Text string
}

// Noted records a decision.
type Noted struct {
	Job  JobID  `json:"job"`
	Text string `json:"text"`
}

func (b Noted) decide(d *decider) error {
	t, err := d.caller(b.Job)
	if err == nil {
		err = checkText(b.Text)
	}
	if err == nil && !slices.Contains(d.Decisions, Note{Task: t.ID, Text: b.Text}) {
		d.emit(t.ID, b)
	}
	return err
}

func (b Noted) apply(s *State, e Event) {
	s.Decisions = append(s.Decisions, Note{Task: e.Task, Text: b.Text})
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
