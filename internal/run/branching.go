package run

import (
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// skipUnwanted ends a task whose condition does not hold, once it could start.
func (d *decider) skipUnwanted() {
	for _, t := range d.conditional {
		if len(d.WaitsFor(t)) > 0 {
			continue
		}
		if holds, words := d.weigh(*t.When); holds == t.When.Not {
			d.emit(t.ID, TaskEnded{Phase: Skipped, Reason: words})
			return
		}
	}
}

// weigh says whether a condition holds, leaving its Not aside, and why.
func (s *State) weigh(c plan.Condition) (holds bool, words string) {
	if c.Topic != "" {
		if _, published := s.Topics[c.Topic]; published {
			return true, c.Topic + " was published"
		}
		return false, c.Topic + " was not published"
	}
	t := s.byID[c.Task]
	phase := t.Phase
	if phase == Ready { // It waits for its group, of which the asker is one.
		phase = Done
	}
	switch {
	case c.Is != "" && c.Is != string(phase):
		return false, fmt.Sprintf("%s is %s", t.ID, phase)
	case c.Says == "":
		return true, fmt.Sprintf("%s is %s", t.ID, phase)
	case strings.Contains(t.Output, c.Says):
		return true, fmt.Sprintf("%s said %q", t.ID, c.Says)
	}
	return false, fmt.Sprintf("%s did not say %q", t.ID, c.Says)
}

// step returns the stage of the workflow that the run has come to: that of its
// first task which has not ended.
func (s *State) step() string {
	for _, t := range s.Tasks {
		if !t.Ended() && t.Stage != "" {
			return t.Stage
		}
	}
	return ""
}
