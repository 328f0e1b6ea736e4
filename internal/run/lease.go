package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
)

// Lease returns the patterns that the task may write. Each set stands alone, so
// that an exclusion in its plan cannot cancel a later claim.
func (t *Task) Lease() []glob.Set { return []glob.Set{t.Writes, t.Extra} }

func (t *Task) covers(path string) bool { return t.Writes.Match(path) || t.Extra.Match(path) }

func (s *State) holders() []*Task {
	var holders []*Task
	for _, t := range s.open {
		if t.Holding {
			holders = append(holders, t)
		}
	}
	return holders
}

// clashes says that t's lease and paths can match one file that leases apply to.
func (s *State) clashes(t *Task, paths glob.Set) bool {
	if !t.Writes.Overlaps(paths) && !t.Extra.Overlaps(paths) {
		return false
	}
	return slices.ContainsFunc(t.Lease(), func(lease glob.Set) bool { return s.leased(lease).Overlaps(s.leased(paths)) })
}

// leased leaves out the patterns that name only shared or regenerated files.
func (s *State) leased(set glob.Set) glob.Set {
	exempt := slices.Concat(s.Rules.Shared, s.Bar.regenerated())
	return slices.DeleteFunc(slices.Clone(set), func(pattern string) bool {
		return slices.Contains(exempt, pattern) || glob.Literal(pattern) == pattern && exempt.Match(pattern)
	})
}

// rival returns a claimant whose lease keeps t from starting, or nil.
func (s *State) rival(t *Task, claimants []*Task) *Task {
	for _, other := range claimants {
		// Two holders can overlap, once one has widened. They take turns to work.
		if other == t || t.Holding && other.Phase != Working {
			continue
		}
		if s.clashes(other, t.Writes) || s.clashes(other, t.Extra) {
			return other
		}
	}
	return nil
}

// leasedFiles returns the files of t's work that leases apply to.
func (s *State) leasedFiles(t *Task) []string {
	return slices.DeleteFunc(s.ownFiles(t), s.Rules.Shared.Match)
}

// ownFiles returns the files of t's work that no command regenerates.
func (s *State) ownFiles(t *Task) []string {
	return slices.DeleteFunc(slices.Clone(t.Files()), s.Bar.regenerated().Match)
}

// trespass returns the setback for work that changes what it may not.
func (s *State) trespass(t *Task) *Setback {
	role := s.Rules.Roles[t.Role]
	if role.ReadOnly && len(t.Files()) > 0 {
		return &Setback{Cause: OutOfBounds, Paths: t.Files(), Summary: fmt.Sprintf(
			"the %s role changes no files, but these changed: %s. Put them back, and answer in text", t.Role, List(t.Files()))}
	}
	if outside := slices.DeleteFunc(s.ownFiles(t), role.Paths.Match); len(role.Paths) > 0 && len(outside) > 0 {
		return &Setback{Cause: OutOfBounds, Paths: outside, Summary: fmt.Sprintf(
			"the %s role may change only %s, but these changed: %s. Put them back; use add_task if another role must change them",
			t.Role, List(role.Paths), List(outside))}
	}
	if guarded := slices.DeleteFunc(s.Rules.Guarded.Select(s.leasedFiles(t)), t.covers); len(guarded) > 0 {
		return &Setback{Cause: OutOfBounds, Paths: guarded, Summary: fmt.Sprintf(
			"these files are guarded, and outside the task's writes: %s. Put them back, or claim them with a reason", List(guarded))}
	}
	return nil
}

// widen extends a lease to what the task really changed. A task without writes holds nothing.
func (d *decider) widen(t *Task) {
	if beyond := slices.DeleteFunc(d.leasedFiles(t), t.covers); len(t.Writes) > 0 && len(beyond) > 0 {
		d.emit(t.ID, LeaseWidened{Paths: beyond})
	}
}

// LeaseWidened records files that a task changed beyond its writes.
type LeaseWidened struct {
	Paths []string `json:"paths"`
}

func (b LeaseWidened) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.Extra = append(t.Extra, literals(b.Paths)...)
}

func literals(paths []string) glob.Set {
	set := make(glob.Set, len(paths))
	for i, path := range paths {
		set[i] = glob.Literal(path)
	}
	return set
}

// LeaseAwaited records that only another's lease keeps a task from starting.
type LeaseAwaited struct {
	Holder plan.ID `json:"holder"`
}

func (LeaseAwaited) apply(s *State, e Event) { s.byID[e.Task].leaseWaits = e.Seq }

// favouredAfter is how often a task may lose to others' landings before it goes first.
const favouredAfter = 2

// precedent returns a task that must finish before t's work may queue: one that
// holds a path which t changed, or that keeps losing and would lose to t again.
func (s *State) precedent(t *Task, holders []*Task) *Task {
	leased := s.leasedFiles(t)
	for _, h := range holders {
		if h == t || h.Phase == Queued || sameGroup(t, h) {
			continue
		}
		favoured := h.losses() >= favouredAfter && h.losses() > t.losses()
		if slices.ContainsFunc(leased, h.covers) || favoured && slices.ContainsFunc(t.Files(), h.minds) {
			return h
		}
	}
	return nil
}

func (t *Task) losses() int { return t.tally[Conflict] + t.tally[StaleRead] }

// minds says that a change to path could send the task back.
func (t *Task) minds(path string) bool {
	return t.Reads.Match(path) || slices.Contains(t.Files(), path)
}
