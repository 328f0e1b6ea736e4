package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// Two tasks disagree about a library if each chose a different version without seeing the other's choice. A
// later task often removes or aligns one of the versions. So the rules wait until all work has landed, and
// then add one task for the disagreements that are left.

// libraryAuthor is the AddedBy of the task that settles disagreements about libraries.
const libraryAuthor = "the library check"

// reconcileLibraries adds a task for the dependency role if tasks disagree about libraries.
func (d *decider) reconcileLibraries() {
	if !d.allTasksFinished() {
		return
	}
	disputed := d.disputedVersions()
	if len(disputed) == 0 {
		return
	}
	var names, lines []string
	var authors []plan.ID
	for _, c := range disputed {
		names, authors = append(names, c.Name), append(authors, c.task.ID)
		lines = append(lines, fmt.Sprintf("Task %s chose %s %s, in %s.", c.task.ID, c.Name, c.Version, c.Manifest))
	}
	d.addTask(DependencyRole, libraryAuthor, plan.Task{
		Role: DependencyRole, Goal: "Settle on one version of " + english.List(union(names)), DependsOn: union(authors),
		Background: "Tasks chose different versions without seeing each other's work. If versions must differ, leave them, and say why.\n" +
			strings.Join(lines, "\n"),
	})
}

// disputedVersions returns the choices that are part of a disagreement, by library, as they will be once the
// queue has landed. It leaves out the disagreements that the dependency role has had, whatever came of them.
func (s *State) disputedVersions() (disputed []versionChoice) {
	if _, known := s.Rules.Roles[DependencyRole]; !known {
		return nil
	}
	var lastCall int64
	for _, t := range s.Tasks {
		if t.AddedBy == libraryAuthor {
			lastCall = max(lastCall, t.addedAt)
		}
	}
	standing := s.standingChoices()
	for _, library := range keys(standing) {
		for _, c := range standing[library] {
			isOpen := func(other versionChoice) bool {
				return c.disagreesWith(other) && max(c.landedAt, other.landedAt) > lastCall
			}
			if slices.ContainsFunc(standing[library], isOpen) {
				disputed = append(disputed, c)
			}
		}
	}
	return disputed
}

// standingChoices returns the versions that tasks chose, and that the branch has once the queue has landed.
func (s *State) standingChoices() versionChoices {
	standing := versionChoices{}
	for _, l := range s.Landings {
		standing.update(l.fromPerson, nil, l.seq)
		for _, id := range l.Tasks {
			if t := s.byID[id]; t.Commit == l.After && !t.undone {
				standing.land(t, l.seq)
			}
		}
	}
	for _, c := range s.Queue {
		for _, id := range c.Tasks {
			standing.land(s.byID[id], s.Seq+1)
		}
	}
	return standing
}

// A versionChoice is the version of a library that a task chose.
type versionChoice struct {
	change.Library
	task *Task
	// attempt is the first that had this version. A later attempt, such as one that mends a gate, is shown
	// newer work, but has no reason to choose again.
	attempt  *Attempt
	landedAt int64
}

func (c versionChoice) disagreesWith(other versionChoice) bool {
	return c.task != other.task && c.Version != other.Version && !c.saw(other) && !other.saw(c)
}

// saw reports whether the other choice was in the workspace in which this one was made.
func (c versionChoice) saw(other versionChoice) bool {
	return other.landedAt <= cmp.Or(c.attempt.filesFrom, int64(c.attempt.Job)) || chooses(c.attempt.BuildsOn[other.task.ID], other.Library)
}

// chooses reports whether an attempt, which may be nil, puts that version of a library in any manifest.
func chooses(a *Attempt, l change.Library) bool {
	return a != nil && a.Work != nil && slices.ContainsFunc(a.Work.Libraries, l.SameVersion)
}

// versionChoices holds choices by [change.Library.ID], in the order in which they landed.
type versionChoices map[string][]versionChoice

func (v versionChoices) land(t *Task, at int64) {
	if t.Merge != nil {
		v.update(t.Merge.Impact, nil, at)
	}
	v.update(t.Work().Impact, t, at)
}

// update adjusts the choices to a change that lands. If no task wrote the change, t is nil, and the change
// can only end choices or move them.
func (v versionChoices) update(impact change.Impact, t *Task, at int64) {
	var added []versionChoice
	for _, l := range impact.Libraries {
		switch {
		case slices.ContainsFunc(impact.RemovedLibraries, l.SameVersion):
			// The version moves, into a catalog or with its package. It is still the choice of whoever made it.
			for _, c := range v[l.ID()] {
				if c.Version == l.Version && slices.Contains(impact.RemovedLibraries, c.Library) {
					c.Library = l
					added = append(added, c)
				}
			}
		case t != nil:
			first := slices.IndexFunc(t.Attempts, func(a *Attempt) bool { return chooses(a, l) })
			added = append(added, versionChoice{Library: l, task: t, attempt: t.Attempts[first], landedAt: at})
		}
	}
	for _, l := range impact.RemovedLibraries {
		v[l.ID()] = slices.DeleteFunc(v[l.ID()], func(c versionChoice) bool { return c.Library == l })
	}
	for _, c := range added {
		// The version that c replaces is not listed as removed if the manifest had conflict markers before.
		replaced := func(old versionChoice) bool { return old.Manifest == c.Manifest && c.saw(old) }
		v[c.ID()] = append(slices.DeleteFunc(v[c.ID()], replaced), c)
	}
}
