package run

import (
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

// Three relations join tasks whose work has not landed. "Lands with" is symmetric: the tasks become one commit.
// "Builds on" has a direction: one task's workspace starts with the work of the other. A task that builds on work
// from outside its group "lands after" that work.

// landsWith reports whether two tasks are in one group, and so land in one commit.
func landsWith(a, b *Task) bool { return a.Group != "" && a.Group == b.Group }

// buildsOn reports whether the latest attempt at t started with the other task's unlanded work.
func (t *Task) buildsOn(other *Task) bool { return t.Latest().BuildsOn[other.ID] != nil }

// GroupOf returns t and the tasks that have yet to land with it, in the order in which their changes are applied.
func (s *State) GroupOf(t *Task) []*Task {
	if t.Group == "" {
		return []*Task{t}
	}
	return slices.DeleteFunc(slices.Clone(s.groups[t.Group]), func(m *Task) bool { return m != t && m.unblocksDependants() })
}

// earlierMembers returns the members of t's group whose changes are applied before t's.
func (s *State) earlierMembers(t *Task) []*Task {
	members := s.GroupOf(t)
	return slices.DeleteFunc(members[:slices.Index(members, t)], hasNoChange)
}

func hasNoChange(t *Task) bool { return len(t.Files()) == 0 && t.Merge == nil }

// predecessors returns the unfinished tasks that t comes after: its dependencies, and the holders of its paths.
func (s *State) predecessors(t *Task) (tasks []*Task) {
	for _, id := range t.Dependencies() {
		if dependency := s.byID[id]; !dependency.unblocksDependants() {
			tasks = append(tasks, dependency)
		}
	}
	for _, id := range t.BlockedBy {
		// A ready task does not block the repair task that it is waiting for.
		holder := s.byID[id]
		if !s.standsAside(holder) && (!t.repairsBranch() || holder.Phase != Ready) && !slices.Contains(tasks, holder) {
			tasks = append(tasks, holder)
		}
	}
	return tasks
}

// standsAside reports whether a task that held some paths no longer keeps others from them. That is so once it has
// ended or waits for a person, or is parked behind a task that does.
func (s *State) standsAside(holder *Task) bool {
	stopped := func(t *Task) bool { return t.Question != nil || t.Ended() && !t.unblocksDependants() }
	if holder.Ended() || stopped(holder) {
		return true
	}
	return !holder.HoldsLease &&
		slices.ContainsFunc(slices.Concat(s.tasks(holder.Latest().Ahead), s.tasks(holder.Dependencies()), s.GroupOf(holder)), stopped)
}

// landsAfter returns the predecessors outside t's group that had not landed when its latest attempt started.
func (s *State) landsAfter(t *Task) []*Task {
	ahead := t.Latest().Ahead
	if len(ahead) == 0 {
		return nil
	}
	return slices.DeleteFunc(s.predecessors(t), func(p *Task) bool { return landsWith(t, p) || !slices.Contains(ahead, p.ID) })
}

// startsAfter returns t's predecessors. It adds those of the earlier members of t's group, since t builds on those members.
func (s *State) startsAfter(t *Task) []*Task {
	tasks := s.predecessors(t)
	for _, m := range s.earlierMembers(t) {
		for _, p := range s.landsAfter(m) {
			if !slices.Contains(tasks, p) {
				tasks = append(tasks, p)
			}
		}
	}
	return tasks
}

// beneath returns the tasks outside t's group that must land before t, if t starts on the given tasks. These are those
// tasks, their groups, and whatever they land after in turn. The order is one in which their changes can be applied.
func (s *State) beneath(t *Task, predecessors []*Task) (tasks []*Task) {
	var visited []*Task
	var visit func(*Task)
	visit = func(p *Task) {
		if p == t || landsWith(t, p) || slices.Contains(visited, p) {
			return
		}
		members := s.GroupOf(p)
		visited = append(visited, members...)
		for _, m := range members {
			for _, earlier := range s.landsAfter(m) {
				visit(earlier)
			}
		}
		tasks = append(tasks, members...)
	}
	for _, p := range predecessors {
		visit(p)
	}
	return tasks
}

// tasksToBuildOn returns, in order, the tasks whose unlanded changes t's workspace starts with, given the tasks beneath it.
func (s *State) tasksToBuildOn(t *Task, beneath []*Task) []*Task {
	outside := slices.DeleteFunc(slices.Clone(beneath), func(p *Task) bool { return landsWith(t, p) || hasNoChange(p) })
	return append(outside, s.earlierMembers(t)...)
}

// currentAttempts returns the attempts that hold the tasks' current work.
func currentAttempts(tasks []*Task) map[plan.ID]*Attempt {
	attempts := map[plan.ID]*Attempt{}
	for _, t := range tasks {
		attempts[t.ID] = t.LastEnded()
	}
	return attempts
}
