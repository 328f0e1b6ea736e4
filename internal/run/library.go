package run

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// reconcileLibraries adds a task for the dependency role if t and another task
// want different versions of one library.
func (d *decider) reconcileLibraries(t *Task) {
	if _, known := d.Rules.Roles[DependencyRole]; !known || t.Role == DependencyRole {
		return
	}
	for _, ours := range t.Work().Libraries {
		spec := plan.Task{Role: DependencyRole, Goal: "Settle on one version of " + ours.Name, DependsOn: []plan.ID{t.ID}}
		for _, r := range d.versionRequests(ours.Name, t) {
			upgrade := r.Manifest == ours.Manifest && r.by.Phase == Done && r.by.endedAt < t.startedAt()
			if r.Version != ours.Version && !upgrade {
				spec.DependsOn = append(spec.DependsOn, r.by.ID)
				spec.Background += r.String()
			}
		}
		alreadyAdded := false
		for _, other := range d.open {
			if other.Goal == spec.Goal { // These tasks run in turn, so the later one may have nothing to do.
				alreadyAdded, spec.DependsOn = alreadyAdded || slices.Contains(other.DependsOn, t.ID), append(spec.DependsOn, other.ID)
			}
		}
		if spec.Background != "" && !alreadyAdded {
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

func (r versionRequest) String() string {
	return fmt.Sprintf("Task %s wants %s in %s.\n", r.by.ID, r.Version, r.Manifest)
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
				all = slices.DeleteFunc(all, func(r versionRequest) bool { return r.Manifest == l.Manifest && r.by.Phase == Done && t.Phase == Done })
				all = append(all, versionRequest{l, t})
			}
		}
	}
	return all
}
