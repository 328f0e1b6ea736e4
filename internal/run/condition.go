package run

import (
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// skipUnmetConditions skips a task that could start, if its condition does not hold.
func (d *decider) skipUnmetConditions() {
	for _, t := range d.conditional {
		if len(d.WaitsFor(t)) > 0 {
			continue
		}
		if holds, reason := d.evaluate(*t.When); holds == t.When.Not {
			d.emit(t.ID, TaskEnded{Phase: Skipped, Reason: reason})
			return
		}
	}
}

// evaluate reports whether a condition holds, and why. It ignores the condition's Not field.
func (s *State) evaluate(c plan.Condition) (holds bool, reason string) {
	if c.Topic != "" {
		if _, published := s.Topics[c.Topic]; published {
			return true, c.Topic + " was published"
		}
		return false, c.Topic + " was not published"
	}
	t := s.byID[c.Task]
	phase := t.Phase
	if phase == Ready { // The task only waits for its group, which includes the task with the condition.
		phase = Done
	}
	switch {
	case c.Is != "" && c.Is != string(phase):
		return false, fmt.Sprintf("%s is %s", t.ID, phase)
	case c.Says == "":
		return true, fmt.Sprintf("%s is %s", t.ID, phase)
	case strings.Contains(t.Output(), c.Says):
		return true, fmt.Sprintf("%s said %q", t.ID, c.Says)
	}
	return false, fmt.Sprintf("%s did not say %q", t.ID, c.Says)
}
