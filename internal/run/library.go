package run

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// reconcileLibraries adds a task for the dependency role if t and another task want different versions of
// one library.
func (d *decider) reconcileLibraries(t *Task) {
	if _, known := d.Rules.Roles[DependencyRole]; !known || t.Role == DependencyRole {
		return
	}
	for _, ours := range t.Work().Libraries {
		spec := plan.Task{Role: DependencyRole, Goal: "Settle on one version of " + ours.Name, DependsOn: []plan.ID{t.ID}}
		for _, w := range d.versionRequests(ours.Name, t) {
			upgrade := w.Manifest == ours.Manifest && w.by.Phase == Done && w.by.endedAt < t.startedAt()
			if w.Version != ours.Version && !upgrade {
				spec.DependsOn = append(spec.DependsOn, w.by.ID)
				spec.Background += w.String()
			}
		}
		called := false
		for _, other := range d.open {
			if other.Goal == spec.Goal { // Such tasks run one after another, so the later one may find nothing left to do.
				called, spec.DependsOn = called || slices.Contains(other.DependsOn, t.ID), append(spec.DependsOn, other.ID)
			}
		}
		if spec.Background != "" && !called {
			spec.Background, spec.DependsOn = spec.Background+versionRequest{ours, t}.String(), union(spec.DependsOn)
			d.addTask(DependencyRole, string(t.ID), spec)
		}
	}
}

// A versionRequest is the version of a library that one task wants.
type versionRequest struct {
	change.Library
	by *Task
}

func (w versionRequest) String() string {
	return fmt.Sprintf("Task %s wants %s in %s.\n", w.by.ID, w.Version, w.Manifest)
}

// versionRequests returns the versions of a library that other tasks want. It leaves out versions that a
// later landing has replaced.
func (s *State) versionRequests(name string, except *Task) (all []versionRequest) {
	tasks := slices.Clone(s.Tasks)
	slices.SortStableFunc(tasks, func(a, b *Task) int { return cmp.Compare(a.endedAt, b.endedAt) })
	for _, t := range tasks {
		if t == except || t.Phase != Done && !t.submitted() {
			continue
		}
		for _, l := range t.Work().Libraries {
			if l.Name == name {
				all = slices.DeleteFunc(all, func(w versionRequest) bool { return w.Manifest == l.Manifest && w.by.Phase == Done && t.Phase == Done })
				all = append(all, versionRequest{l, t})
			}
		}
	}
	return all
}
