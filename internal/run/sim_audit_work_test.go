package run_test

import (
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// leased lists the files that some of the sets match, and that leases apply to.
func leased(sets ...glob.Set) (files []string) {
	for _, set := range sets {
		files = append(files, set.Select(everyFile)...)
	}
	return slices.DeleteFunc(files, merges)
}

func meet(a, b []string) bool {
	return slices.ContainsFunc(a, func(file string) bool { return slices.Contains(b, file) })
}

func (w *world) auditAttempt(e run.Event, order run.AttemptStarted) {
	t := w.task(e.Task)
	w.require(t.ended == "", "one owner: %s starts although it is %s", t.ID, t.ended)
	w.require(!t.taken, "takeover: an agent starts on %s, which a person has taken", t.ID)
	w.personCommits = w.personCommits || t.merges != nil
	w.require(!t.finished, "paid once: %s works again, for no reason given", t.ID)
	w.require(t.failures <= t.Retries, "retries: %s works again after %d failures", t.ID, t.failures)
	w.require(order.Onto == w.head, "order: %s does not start on the branch", t.ID)
	w.require(len(t.work.Files) == 0 || order.Carry != nil && order.Carry.Change == t.work.Change, "nothing lost: %s starts without its files", t.ID)
	w.require(order.Reserved.Tokens >= w.highestAttemptCost || order.Agent == "script", "budget: %d is reserved, but an attempt has cost %d", order.Reserved.Tokens, w.highestAttemptCost)

	for _, id := range slices.Concat(t.DependsOn, t.needs) {
		dep := w.task(id)
		snapshot := (dep.Group != "" && dep.Group == t.Group || slices.Contains(order.Ahead, id)) && dep.finished && (len(dep.work.Files) == 0 ||
			slices.ContainsFunc(order.BuildsOn, func(c change.Change) bool { return c.After == dep.work.After }))
		w.require(dep.unblocksDependants() || snapshot, "order: %s starts before %s", t.ID, id)
		w.reach("a task starts on its group's snapshot", !dep.unblocksDependants() && len(order.Ahead) == 0)
	}
	w.auditEarlyStart(t, order)
	own := leased(t.Writes, t.claims)
	for _, j := range w.jobs {
		if _, attempts := j.order.(run.AttemptStarted); attempts {
			w.require(j.task != t.ID, "one owner: %s has two attempts", t.ID)
			w.require(!meet(own, leased(w.task(j.task).Writes)), "leases: %s and %s work together", t.ID, j.task)
		}
	}
	for _, other := range w.tasks {
		ahead := other.awaitsLease > 0 && (t.awaitsLease == 0 || other.awaitsLease < t.awaitsLease)
		if t.attempts == 0 && ahead && w.fresh(other) {
			w.require(!meet(own, leased(other.Writes)), "starvation: %s overtakes %s, which waits for its lease", t.ID, other.ID)
		}
	}
	w.reach("a task starts after waiting for its lease", t.awaitsLease > 0)
	t.attempts, t.awaitsLease = t.attempts+1, 0
}

// fresh says that a task has never started, and lacks at most a slot or a lease.
func (w *world) fresh(t *taskRecord) bool {
	ample := w.rules.Budget.Tokens == ampleTokens && w.rules.Budget.USD == 0 && w.state.Spend().Tokens < ampleTokens/10
	return t.attempts == 0 && t.merges == nil && !t.taken && t.ended == "" && len(t.WaitFor) == 0 && ample && !w.troubled[w.rules.Roles[t.Role].Agent] &&
		!slices.ContainsFunc(t.DependsOn, func(id plan.ID) bool { return !w.task(id).unblocksDependants() })
}

// auditIdleness holds that a free slot is never left while a task could use it.
// So a task starts in the very decision that lands its last dependency.
func (w *world) auditIdleness(events []run.Event) {
	s := w.state
	if s.Halt != nil || s.Compensating || s.PlanOnly || s.AwaitsBase() || len(s.Questions) > 0 || w.openAmendment() != nil {
		return
	}
	for _, e := range events {
		if _, starts := e.Body.(run.AttemptStarted); starts && events[0].Type() == "land.ended" {
			w.reach("a task starts as its dependency lands", slices.Contains(w.task(e.Task).DependsOn, events[0].Task))
		}
	}
	if usage := s.SharedUsage(w.now); w.agentsAtWork() >= w.rules.Parallel || w.rules.Hosted && (usage.Request != nil || !usage.Eligible) {
		return
	}
	for _, t := range w.tasks {
		if !w.fresh(t) {
			continue
		}
		inTheWay := func(other *taskRecord) bool {
			working := slices.ContainsFunc(w.jobs, func(j *job) bool { return j.task == other.ID })
			begun := other.ended == "" && (other.attempts > 0 || other.awaitsLease > 0)
			return other != t && (working || begun) && slices.ContainsFunc(w.state.Task(other.ID).LeasePatterns(), t.Writes.Overlaps)
		}
		w.require(slices.ContainsFunc(w.tasks, inTheWay), "promptness: %s could start, and a slot is free", t.ID)
	}
}

func (w *world) auditSetback(t *taskRecord, setback run.SentBack) {
	w.reach("sent back: "+string(setback.Cause), true)
	w.require(t.ended == "", "honest endings: %s is sent back although it is %s", t.ID, t.ended)
	w.reachAhead("sent back: "+string(setback.Cause), t)
	w.reach("an attempt is wasted: "+string(setback.Cause), setback.Wasted)
	w.require(!setback.Wasted || len(t.aheadOf) > 0 && setback.Failure == "", "ahead: the wasted attempt at %s was not early, or uses a retry", t.ID)
	for id, digest := range t.aheadOf {
		w.require(setback.Cause != run.RedGate || w.task(id).work.Digest == digest, "retries: %s pays for the rework of %s", t.ID, id)
	}
	if t.taken {
		w.noteReturn(t, setback)
	}
	switch setback.Cause {
	case run.StaleRead:
		w.reach("a moved symbol sends a task back", len(setback.Symbols) > 0)
		w.reach("a stale agent is paused", w.rules.PauseStale && !t.finished)
		w.require(len(t.Reads) > 0 || len(setback.Paths) == 0, "read set: %s names no file, and goes back for %v", t.ID, setback.Paths)
	case run.Crash, run.Interrupted:
		w.require(!t.finished || w.state.Compensating || w.state.End.Status == run.RunFailed, "paid once: the finished work of %s is thrown away", t.ID)
	case run.RedGate, run.Unaccepted, run.FailedCheck, run.OutOfBounds, run.NoChange, run.AgentError, run.Timeout:
		if !t.taken {
			t.failures++
		}
	case run.Infeasible:
		t.failures = t.Retries + 1
	default:
	}
	if setback.Cause == run.Conflict || setback.Cause == run.RedGate || setback.Summary == acceptanceFailed {
		w.auditBlame(t, setback.Setback)
	}
	t.finished = false
}

// auditBlame builds the candidate anew on the branch itself, where it must fail too.
func (w *world) auditBlame(t *taskRecord, setback run.Setback) {
	files, conflicting := w.build(w.head, t.lastVerified.Parts)
	switch setback.Cause {
	case run.Conflict:
		w.require(conflicting == t.ID, "blame: %s does not conflict with the branch", t.ID)
	case run.RedGate:
		gate := setback.Summary
		w.require(conflicting == "" && !files.passes(gate), "blame: %s passes %s on the branch", t.ID, gate)
		mergesFirst := t.merges != nil && w.gatesChanged && w.commits[w.head].tasks != nil // New gates may need the files of the base.
		w.require(mergesFirst || w.tree(w.head).passes(gate) || !slices.Contains(w.gates, gate), "blame: %s is blamed for %s, which is red without it", t.ID, gate)
		w.reach("a clean merge breaks the build", w.tree(t.work.After).passes(gate) && t.Group == "")
	default:
		w.require(conflicting == "" && !files.accepts(t.ID), "blame: the acceptance of %s passes on the branch", t.ID)
	}
}

func (w *world) auditTaskEnd(e run.Event, end run.TaskEnded) {
	t := w.task(e.Task)
	w.reach("task "+string(end.Phase), true)
	w.reachAhead(string(end.Phase), t)
	switch end.Phase {
	case run.Done:
		w.require(len(t.work.Files) == 0 && !t.runsAcceptance(), "honest endings: %s is done without landing", t.ID)
		w.auditFitness(t, w.tree(w.head))
		t.landedAt, t.taken, t.folder = e.Seq, false, nil
	case run.Degraded:
		w.require(end.Reason != "" && (t.skipped || t.OnFailure == plan.Degrade), "honest endings: %s is degraded without permission", t.ID)
	default:
	}
	t.ended, t.submission = end.Phase, nil
}

// auditFitness holds that a task may land on the given files.
func (w *world) auditFitness(t *taskRecord, onto tree) {
	w.require(t.ended == "" && !t.skipped, "cancel: %s lands although it is %s", t.ID, t.ended)
	waived := t.work.Waivable && t.checkWaived
	w.reach("a waived check lands", waived)
	w.require(t.finished && (len(t.work.CheckFailures) == 0 || waived), "honest endings: %s lands unfinished", t.ID)
	w.require(t.taken == (w.state.Task(t.ID).LastEnded().Author.Person == holder), "takeover: the wrong author is credited with %s", t.ID)
	w.reach("a person's work lands", t.taken)
	w.reach("a person's work lands in a group", t.taken && t.Group != "")
	w.require(t.taken || t.mailRead == t.mail, "mail: %s lands with unread mail", t.ID)
	stale := t.Reads.Select(w.tree(t.work.Before).changed(onto))
	w.require(len(stale) == 0, "stale read: %s lands although %v changed under it", t.ID, stale)
	w.auditReadSet(t, onto)
	w.auditOrder(t)

	var verdicts []run.VerdictKey
	for _, a := range t.Acceptance {
		if a.Judge != "" {
			verdicts = append(verdicts, run.VerdictKey{Kind: run.FromJudge, About: a.Judge})
		}
	}
	if len(t.work.ApprovalReasons) > 0 || slices.ContainsFunc(t.Acceptance, func(a plan.Acceptance) bool { return a.Manual != "" }) {
		verdicts = append(verdicts, run.VerdictKey{Kind: run.FromPerson})
	}
	if len(t.work.Files) > 0 && w.alwaysReviewed {
		verdicts = append(verdicts, run.VerdictKey{Kind: run.FromReviewer, About: "reviewer"})
	}
	for _, verdict := range verdicts {
		approved, reviewed := t.approved[t.verdict(verdict)]
		w.require(approved || reviewed && w.findingsWaived, "verdicts: %s lands without %v", t.ID, verdict)
	}
	if t.approved[t.verdict(run.VerdictKey{Kind: run.FromPerson, About: "paths"})] {
		return
	}
	role := w.rules.Roles[t.Role]
	for _, file := range t.work.Files {
		if t.merges != nil && w.everChanged(file) {
			continue
		}
		w.require(!role.ReadOnly && (len(role.Paths) == 0 || role.Paths.Match(file) || file == lockFile), "leases: %s lands %s, outside its role", t.ID, file)
		w.require(file != guardedFile || slices.Contains(leased(t.Writes, t.claims, t.approvedPaths), file), "leases: %s lands a guarded file unclaimed", t.ID)
	}
}
