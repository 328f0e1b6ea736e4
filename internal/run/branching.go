package run

import (
	"cmp"
	"fmt"
	"slices"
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
// first task which has not ended, and has not handed over to the rest of its group.
func (s *State) step() string {
	for _, t := range s.Tasks {
		if t.Ended() || t.Stage == "" {
			continue
		}
		if t.Phase == Ready || t.Phase == Queued {
			members := s.members(t)
			at := slices.IndexFunc(members, func(m *Task) bool { return m.Phase != t.Phase })
			if at < 0 {
				at = len(members) - 1
			}
			return cmp.Or(members[at].Stage, t.Stage)
		}
		return t.Stage
	}
	return ""
}
