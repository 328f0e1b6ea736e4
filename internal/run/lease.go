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

// granted says that a path is in the lease by plan or claim, not by widening.
func (t *Task) granted(path string) bool {
	return t.Writes.Match(path) || slices.ContainsFunc(t.Claims, func(c Claimed) bool { return c.Paths.Match(path) })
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

// rival returns a task that keeps t from starting, or nil. Those that are
// waiting came before it in line.
func (s *State) rival(t *Task, waiting []*Task) *Task {
	for _, tasks := range [][]*Task{s.active, waiting, s.queued} {
		for _, other := range tasks {
			if other != t && s.obstructs(other, t, waiting) {
				return other
			}
		}
	}
	return nil
}

func (s *State) obstructs(other, t *Task, waiting []*Task) bool {
	if t.favouredAt > 0 && other.Holding && (other.Phase == Queued || other.outranks(t)) && t.fears(other) {
		return true // It would only lose again.
	}
	if !s.clashes(other, t.Writes) && !s.clashes(other, t.Extra) {
		return false
	}
	switch {
	case s.attemptOf(other) != nil: // even one that is being stopped
		return true
	case t.Holding: // Two holders can overlap, once one has widened. They take turns to work.
		return false
	}
	// Finished work that lets a holder go first is next in line for those paths.
	return other.Holding || other.Phase == Ready && straggler(s.members(other)) == nil || slices.Contains(waiting, other)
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

func literals(paths []string) (set glob.Set) {
	for _, path := range paths {
		set = append(set, glob.Literal(path))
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

// outranks says that t goes first because it keeps losing. Losers take turns.
func (t *Task) outranks(other *Task) bool {
	return t.favouredAt > 0 && (other.favouredAt == 0 || t.favouredAt < other.favouredAt)
}

// precedent returns a task that must finish before t's work may queue: one that
// holds a path which t changed, or that keeps losing and would lose to t again.
func (s *State) precedent(t *Task) *Task {
	leased := s.leasedFiles(t)
	for _, h := range s.active {
		if h == t || !h.Holding || h.Phase == Queued || sameGroup(t, h) {
			continue
		}
		holds := func(path string) bool { return h.covers(path) && (h.granted(path) || !t.granted(path)) }
		if slices.ContainsFunc(leased, holds) || h.outranks(t) && h.fears(t) {
			return h
		}
	}
	return nil
}

// fears says that the landing of another's work could send t back.
func (t *Task) fears(other *Task) bool {
	return other.Work != nil && (slices.ContainsFunc(other.Files(), t.minds) || len(common(other.Work.Moved, t.stamps())) > 0)
}

// minds says that a change to path could send the task back.
func (t *Task) minds(path string) bool {
	return t.Reads.Match(path) || slices.Contains(t.Files(), path)
}
