package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
)

// Lease is a task's right to write some paths: the Writes of its spec, and ExtraPaths.
type Lease struct {
	// HoldsLease is true while other tasks must keep away from those paths.
	HoldsLease bool
	// ExtraPaths were claimed by the agent, or were added because it changed them.
	ExtraPaths glob.Set
	Claims     []LeaseClaimed
}

// LeasePatterns returns the patterns that the task may write. The sets are separate, so that an exclusion in
// the plan cannot cancel a later claim.
func (t *Task) LeasePatterns() []glob.Set { return []glob.Set{t.Writes, t.ExtraPaths} }

func (t *Task) covers(path string) bool { return t.Writes.Match(path) || t.ExtraPaths.Match(path) }

// granted reports whether the plan or a claim put a path in the lease. It is false for a path that is in the
// lease only because the agent changed it.
func (t *Task) granted(path string) bool {
	return t.Writes.Match(path) || slices.ContainsFunc(t.Claims, func(c LeaseClaimed) bool { return c.Paths.Match(path) })
}

// leaseOverlaps reports whether t's lease and paths can match the same file.
// Shared and regenerated files do not count.
func (s *State) leaseOverlaps(t *Task, paths glob.Set) bool {
	if !t.Writes.Overlaps(paths) && !t.ExtraPaths.Overlaps(paths) {
		return false
	}
	return slices.ContainsFunc(t.LeasePatterns(), func(lease glob.Set) bool { return s.withoutExempt(lease).Overlaps(s.withoutExempt(paths)) })
}

// withoutExempt leaves out the patterns that name only shared or regenerated files.
func (s *State) withoutExempt(set glob.Set) glob.Set {
	exempt := slices.Concat(s.Rules.Shared, s.GateSet.regenerated())
	return slices.DeleteFunc(slices.Clone(set), func(pattern string) bool {
		return slices.Contains(exempt, pattern) || glob.Literal(pattern) == pattern && exempt.Match(pattern)
	})
}

// leaseBlockers returns the tasks that keep t from taking its lease. It stops at one whose agent has not finished,
// since t cannot work ahead of that one. The waiting tasks are ahead of t in the dispatch order.
func (s *State) leaseBlockers(t *Task, waiting []*Task) (blockers []*Task) {
	lists := [][]*Task{s.active, waiting, s.queued}
	if t.leaseWaitSince > 0 { // In a long line for one path, the first waiting task ends the search at once.
		lists = [][]*Task{waiting, s.active, s.queued}
	}
	for _, tasks := range lists {
		for _, other := range tasks {
			if other == t || !s.blocksStart(other, t, waiting) {
				continue
			}
			if blockers = append(blockers, other); !other.submitted() || !s.mayWorkAhead(t) {
				return blockers
			}
		}
	}
	return blockers
}

// LeaseHolders lists the tasks whose leases keep t from starting, or from entering the merge queue. If t only waits
// behind a task that is ahead of it in the line for a path, LeaseHolders returns that task.
func (s *State) LeaseHolders(t *Task) []plan.ID {
	if t.Phase == Ready {
		if first := s.mustQueueAfter(t); first != nil {
			return []plan.ID{first.ID}
		}
	}
	if t.Phase != Pending || t.leaseWaitSince == 0 && len(t.BlockedBy) == 0 {
		return nil
	}
	holders := slices.DeleteFunc(s.predecessors(t), func(p *Task) bool { return !slices.Contains(t.BlockedBy, p.ID) })
	if t.leaseWaitSince == 0 {
		return ids(holders)
	}
	for _, tasks := range [][]*Task{s.active, s.queued} {
		for _, other := range tasks {
			onlyWaits := other.leaseWaitSince > 0 && !other.HoldsLease // A long line for one path then compares no patterns.
			if !onlyWaits && other != t && !slices.Contains(holders, other) && s.blocksStart(other, t, nil) {
				holders = append(holders, other)
			}
		}
	}
	if len(holders) > 0 {
		return ids(holders)
	}
	for _, other := range s.active {
		if other.leaseWaitSince > 0 && other.leaseWaitSince < t.leaseWaitSince && s.blocksStart(other, t, []*Task{other}) {
			return []plan.ID{other.ID}
		}
	}
	return nil
}

func (s *State) blocksStart(other, t *Task, waiting []*Task) bool {
	if t.prioritySince > 0 && other.HoldsLease && (other.inQueue || other.outranks(t)) && t.invalidatedBy(other) {
		return true // The other task's landing would only send t back again.
	}
	if !s.leaseOverlaps(other, t.Writes) && !s.leaseOverlaps(other, t.ExtraPaths) {
		return false
	}
	switch {
	case s.attemptJob(other) != nil: // This includes an attempt that is being stopped.
		return true
	case t.HoldsLease: // Two leases can overlap after one was widened. The tasks then take turns to work.
		return false
	case other.submitted() && slices.Contains(s.landsAfter(other), t):
		return false
	}
	return other.HoldsLease || s.isNextInLine(other) || slices.Contains(waiting, other)
}

// isNextInLine reports whether t's group has finished, and at most waits for a task that holds one of its paths.
func (s *State) isNextInLine(t *Task) bool {
	return t.Phase == Ready && firstNotReady(s.GroupOf(t)) == nil && !s.landsAfterUnqueued(s.GroupOf(t))
}

// leasedFiles returns the files of t's work that leases apply to.
func (s *State) leasedFiles(t *Task) []string {
	return slices.DeleteFunc(s.ownFiles(t), s.Rules.Shared.Match)
}

// ownFiles returns the files of t's work that no command regenerates.
func (s *State) ownFiles(t *Task) []string {
	return slices.DeleteFunc(slices.Clone(t.Files()), s.GateSet.regenerated().Match)
}

// forbiddenChanges returns a setback if t's work changes files that it may not change, or else nil.
func (s *State) forbiddenChanges(t *Task) *Setback {
	role := s.Rules.Roles[t.Role]
	if role.ReadOnly && len(t.Files()) > 0 {
		return &Setback{Cause: OutOfBounds, Paths: t.Files(), Summary: fmt.Sprintf(
			"the %s role changes no files, but these changed: %s. Put them back, and answer in text", t.Role, english.List(t.Files()))}
	}
	// The conflicts of a merge are in files that the branch has changed, whoever was allowed to change them.
	mayConflict := func(file string) bool {
		return t.Merge != nil && slices.ContainsFunc(s.Landings, func(l Landing) bool { return slices.Contains(l.Files, file) })
	}
	if outside := slices.DeleteFunc(slices.DeleteFunc(s.ownFiles(t), mayConflict), role.Paths.Match); len(role.Paths) > 0 && len(outside) > 0 {
		return &Setback{Cause: OutOfBounds, Paths: outside, Summary: fmt.Sprintf(
			"the %s role may change only %s, but these changed: %s. Put them back; add a task if another role must change them",
			t.Role, english.List(role.Paths), english.List(outside))}
	}
	if guarded := slices.DeleteFunc(s.Rules.Guarded.Select(slices.DeleteFunc(s.leasedFiles(t), mayConflict)), t.covers); len(guarded) > 0 {
		return &Setback{Cause: OutOfBounds, Paths: guarded, Summary: fmt.Sprintf(
			"these files are guarded, and outside the task's writes: %s. Put them back, or claim them with a reason", english.List(guarded))}
	}
	return nil
}

// widen adds the files that a task really changed to its lease. A task that declares no writes has no lease to widen.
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
	t.ExtraPaths = append(t.ExtraPaths, literals(b.Paths)...)
}

func literals(paths []string) (set glob.Set) {
	for _, path := range paths {
		set = append(set, glob.Literal(path))
	}
	return set
}

// LeaseAwaited records that only another task's lease keeps a task from starting.
type LeaseAwaited struct {
	Holder plan.ID `json:"holder"`
}

func (LeaseAwaited) apply(s *State, e Event) { s.byID[e.Task].leaseWaitSince = e.Seq }

// priorityAfter is how often other tasks' landings may send a task back before that task gets priority.
const priorityAfter = 2

// outranks reports whether t has priority over another task. If both have priority, the task that got it first wins.
func (t *Task) outranks(other *Task) bool {
	return t.prioritySince > 0 && (other.prioritySince == 0 || t.prioritySince < other.prioritySince)
}

// mustQueueAfter returns a task that must enter the queue before t may, or nil.
func (s *State) mustQueueAfter(t *Task) *Task {
	leased := s.leasedFiles(t)
	for _, h := range s.active {
		if !h.inQueue && h.goesBefore(t, leased) {
			return h
		}
	}
	return nil
}

// goesBefore reports whether t should land before another task, which has changed the leased files. That is so if
// t holds one of those files, or has priority and would be sent back if the other task landed.
func (t *Task) goesBefore(other *Task, leased []string) bool {
	if t == other || !t.HoldsLease || landsWith(t, other) || t.buildsOn(other) {
		return false
	}
	holds := func(path string) bool { return t.covers(path) && (t.granted(path) || !other.granted(path)) }
	return slices.ContainsFunc(leased, holds) || t.outranks(other) && t.invalidatedBy(other)
}

// invalidatedBy reports whether the landing of another task's work could send t back.
func (t *Task) invalidatedBy(other *Task) bool {
	return other.Work() != nil && (slices.ContainsFunc(other.Files(), t.dependsOnPath) || len(intersection(other.Work().ChangedSymbols, t.readSet())) > 0)
}

// dependsOnPath reports whether a change to path could send the task back.
func (t *Task) dependsOnPath(path string) bool {
	return t.Reads.Match(path) || slices.Contains(t.Files(), path)
}
