package run

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// openFindings splits the must-fix findings on t into those for its own agent, and those in files that its
// role may not change. A task that was not in the plan keeps all its findings. Otherwise two roles could
// pass findings back and forth forever.
func (s *State) openFindings(t *Task, roles ...string) (own, others []Finding) {
	paths := s.Rules.Roles[t.Role].Paths
	for _, role := range roles {
		for _, f := range t.Latest().Reviews[role].Open {
			if t.AddedBy == "" && len(paths) > 0 && f.File != "" && !paths.Match(f.File) && !slices.Contains(t.Files(), f.File) {
				others = append(others, f)
			} else {
				own = append(own, f)
			}
		}
	}
	return DistinctFindings(own), DistinctFindings(others)
}

// passOnFindings adds tasks for the findings that belong to other roles. It runs after the landing, so that
// no role fixes work that never lands.
func (d *decider) passOnFindings(l Landing) {
	for _, id := range l.Tasks {
		if _, others := d.openFindings(d.byID[id], d.reviewersOf(d.byID[id])...); !d.Compensating {
			d.addFixTasks(others, reviewOf+string(id))
		}
	}
}

// These name the review that added a fix task.
const (
	finalReview = "the final review"
	reviewOf    = "the review of "
)

func (t *Task) fixesFindings() bool {
	return t.AddedBy == finalReview || strings.HasPrefix(t.AddedBy, reviewOf)
}

// fixesReviewOf returns the task whose review added t. It is empty if the final review added t.
func (t *Task) fixesReviewOf() plan.ID {
	if id, found := strings.CutPrefix(t.AddedBy, reviewOf); found {
		return plan.ID(id)
	}
	return ""
}

// addFixTasks turns a review's findings into tasks, one for each role that owns some of their files.
func (d *decider) addFixTasks(findings []Finding, review string) {
	var constraints []string
	if len(d.WaivedFindings) > 0 {
		constraints = []string{keepWaived}
	}
	byOwner := map[string][]Finding{}
	for _, f := range findings {
		owner := d.owner(f.File)
		byOwner[owner] = append(byOwner[owner], f)
	}
	for _, role := range slices.Sorted(maps.Keys(byOwner)) {
		var files []string
		for _, f := range byOwner[role] {
			if filepath.IsLocal(f.File) && !slices.Contains(files, f.File) {
				files = append(files, f.File)
			}
		}
		d.addTask("fix", review, plan.Task{
			Role:        role,
			Goal:        "Fix the findings of " + review,
			Background:  listFindings(byOwner[role]),
			Constraints: constraints,
			Writes:      literals(files),
		}, byOwner[role]...)
	}
}

// owner returns the role that should fix a file: a role whose paths include the file, or else the role that
// changed it last. If the paths of several roles include it, the role that changed it last is preferred.
func (s *State) owner(file string) string {
	var last *Task
	for _, t := range s.Tasks {
		_, known := s.Rules.Roles[t.Role]
		// The role of a task does not own the files that a person changed beyond that role's paths.
		if known && t.Phase == Done && !t.Waived(pathsWaived) && slices.Contains(t.Files(), file) && (last == nil || t.endedAt > last.endedAt) {
			last = t
		}
	}
	var author, holder string
	if last != nil {
		author = last.Role
	}
	for _, name := range slices.Sorted(maps.Keys(s.Rules.Roles)) {
		role := s.Rules.Roles[name]
		// A reviewer's paths say what it reviews, not what it owns.
		reviews := slices.Contains(s.Rules.TaskReviewers, name) || slices.Contains(s.Rules.FinalReviewers, name)
		if !role.ReadOnly && role.Paths.Match(file) && (name == author || holder == "" && !reviews) {
			holder = name
		}
	}
	return cmp.Or(holder, author, defaultRole)
}
