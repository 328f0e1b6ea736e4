package run

import (
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

// Two relations join tasks whose work has not landed. "Lands with" is symmetric: the tasks become one
// commit. "Builds on" has a direction: one task's workspace starts with the work of the other.

// landsWith reports whether two tasks are in one group, and so land in one commit.
func landsWith(a, b *Task) bool { return a.Group != "" && a.Group == b.Group }

// GroupOf returns t and the tasks that have yet to land with it, in the order in which their changes are applied.
func (s *State) GroupOf(t *Task) []*Task {
	if t.Group == "" {
		return []*Task{t}
	}
	return slices.DeleteFunc(slices.Clone(s.groups[t.Group]), func(m *Task) bool { return m != t && m.unblocksDependants() })
}

// mayBuildOn reports whether t may start on the work of another task before that work has landed. This
// is allowed only within a group, where neither task can land without the other.
func mayBuildOn(t, other *Task) bool { return landsWith(t, other) }

// tasksToBuildOn returns, in order, the tasks whose unlanded changes t's workspace starts with.
func (s *State) tasksToBuildOn(t *Task) []*Task {
	members := s.GroupOf(t)
	return slices.DeleteFunc(members[:slices.Index(members, t)], func(m *Task) bool { return len(m.Files()) == 0 && m.Merge == nil })
}

// attemptsToBuildOn returns the attempts that an attempt at t would build on if it started now.
func (s *State) attemptsToBuildOn(t *Task) map[plan.ID]*Attempt {
	attempts := map[plan.ID]*Attempt{}
	for _, other := range s.tasksToBuildOn(t) {
		attempts[other.ID] = other.LastEnded()
	}
	return attempts
}
