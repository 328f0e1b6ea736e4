package run_test

import (
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// auditLanding is at the point of no return.
func (w *world) auditLanding(order run.LandStarted) {
	v, verified := w.verified[order.After]
	w.require(verified && order.Before == w.head && v.Onto == w.head, "green: %s was not verified on the branch", order.After)
	for _, gate := range w.gates {
		allowed := w.mayFail[gate] || v.Revert && (w.everMayFail[gate] || !w.tree(w.base).passes(gate))
		w.require(w.tree(order.After).passes(gate) || allowed && slices.Contains(v.Red, gate), "green: %s lands with %s red", order.After, gate)
	}
	w.auditCandidate(v)
}

func (w *world) auditCandidate(v verification) {
	if v.Revert {
		w.require(w.tree(v.Commit)[upstreamFile] == w.tree(v.Onto)[upstreamFile], "compensation: it reverts the commits of the base branch")
		w.reach("a revert keeps a merged base", w.commits[v.Onto].base != w.base)
		return
	}
	w.auditAmendments(v.Parts)
	w.auditAuthors(v)
	files := w.tree(w.head)
	for _, part := range v.Parts {
		t := w.task(part.Task)
		if t.merges == nil {
			w.require(part.Change == t.work.Change, "one owner: %s lands the work of a replaced attempt", t.ID)
		} else {
			untouched := t.attempts == 0 && part.Change == t.merges.Theirs
			w.require(v.Merges == t.merges.Theirs.After && (untouched || part.Change.After == t.work.After), "nothing lost: %s is not the merge that was ordered", t.ID)
			w.reach("a merge lands untouched", untouched)
			w.reach("a merge lands as an agent left it", !untouched)
		}
		w.require(!t.runsAcceptance() || w.tree(v.Commit).accepts(t.ID), "green: %s lands unaccepted", t.ID)
		w.auditFitness(t, files)
		files, _ = w.merge(files, part.Change)
	}
}

func (w *world) auditLanded(e run.Event, landed run.Landed) {
	v, before := w.verified[landed.Commit], w.head
	if landed.Job == 0 { // Nothing changed, so no ref moves.
		w.require(landed.Commit == w.head, "green: the head moves without a landing")
		if e.Task == "" {
			w.compensateAll()
			return
		}
		v = w.task(e.Task).lastVerified
		w.require(v.Setback == nil && v.Onto == w.head, "green: %s was not verified on the branch", e.Task)
		w.auditCandidate(v)
	} else {
		w.require(w.contains(w.branch, landed.Commit), "honest endings: %s is not on the branch", landed.Commit)
		w.head, w.narrow = landed.Commit, v.VerifyEnded.AffectedOnly
		w.noteGates(v.Found)
		maps.DeleteFunc(w.mayFail, func(gate string, _ bool) bool { return w.runGate(w.tree(w.head), gate) })
		w.allowFailures(v.Red)
		w.reach("a group lands", len(v.Parts) > 1 && !v.Revert)
		w.reach("a revert lands", v.Revert)
		w.reach("a speculative verdict lands", v.Onto != v.ordered)
		w.reach("an unverified commit lands", len(v.Red) > 0)
	}
	if v.Revert {
		w.compensateAll()
		return
	}
	for _, part := range v.Parts {
		t := w.task(part.Task)
		if t.merges != nil && t.merges.Base {
			w.auditMergeLanded(t, before)
		}
		t.ended, t.landedAt, t.taken, t.folder = run.Done, e.Seq, false, nil
		if landed.Job != 0 && (len(t.work.Files) > 0 || t.merges != nil) {
			t.landedIn = landed.Commit
		}
	}
}

func (w *world) auditUndo(t *taskRecord) {
	w.require(t.ended == run.Done && len(w.jobs) == 0, "compensation: %s is undone out of turn", t.ID)
	for _, later := range w.tasks {
		owed := later.ended == run.Done && later.Undo != "" && !later.undone
		w.require(!owed || later.landedAt <= t.landedAt, "compensation: %s is undone before %s", t.ID, later.ID)
	}
}

func (w *world) compensateAll() {
	for _, t := range w.tasks {
		if t.ended == run.Done && t.merges == nil {
			w.require(t.Undo == "" || t.undone, "compensation: the undo of %s has not run", t.ID)
			t.ended, t.work, t.landedIn, t.undone = run.Compensated, run.Work{}, "", false
			t.revisedByPlanner = false // A person's plan that came too late for it applies now.
		}
	}
}

func (w *world) auditCompensation() {
	w.compensateAll()
	left := w.tree(w.commits[w.head].base).changed(w.tree(w.head))
	w.require(w.personCommits || len(slices.DeleteFunc(left, merges)) == 0, "compensation: %v are not as on the base", left)
}

func (w *world) auditEnd(end run.Ended) {
	w.reach("ended "+string(end.Status), true)
	w.reach("ended with a stalled job", len(w.jobs) > 0)
	for _, j := range w.jobs {
		w.require(!j.enqueued || j.taken && w.unattended, "resume: the run ends while job %d runs", j.id)
	}
	status, open := report.StatusOf(w.state, w.now), len(w.state.Questions)
	for _, shown := range status.Tasks {
		t := w.task(shown.ID)
		w.require((shown.State == run.Done) == (t.ended == run.Done), "honest endings: %s is shown as %s", t.ID, shown.State)
		if t.ended == run.Done {
			w.require(shown.Commit == t.landedIn && (t.landedIn == "" || slices.Equal(shown.Unverified, w.verified[t.landedIn].Red)),
				"honest endings: the commit of %s is misreported", t.ID)
		}
		if shown.Question != nil {
			open++
		}
	}
	switch end.Status {
	case run.RunDone:
		w.auditDone()
	case run.RunEscalated:
		w.require(open > 0, "progress: the run is escalated, with no question")
	case run.RunCancelled:
		byPerson := slices.ContainsFunc(w.tasks, func(t *taskRecord) bool { return t.ended == run.Cancelled && !t.dropped })
		w.require(w.cancelled || byPerson || end == w.stoppedAs || end.Reason != "a task was cancelled", "progress: the run is stuck, and nobody cancelled it")
	case run.RunFailed:
		w.require(!w.state.Compensating, "compensation: the run fails before all is undone")
	default:
	}
}

func (w *world) auditDone() {
	w.require(len(w.tasks) > 0 && len(w.jobs) == 0, "honest endings: the run is done too soon")
	w.require(w.openAmendment() == nil, "amendment: the run is done, and an amendment is open")
	w.auditBaseAtEnd()
	w.require(!w.narrow, "green: the run is done, and the gates have not run in full")
	landings := map[string]int{}
	for at := w.head; at != w.base && !w.commits[at].revert; at = w.commits[at].parent {
		for _, id := range w.commits[at].tasks {
			landings[string(id)]++
		}
	}
	for _, t := range w.tasks {
		w.require(t.unblocksDependants(), "honest endings: the run is done, and %s is not", t.ID)
		w.require(w.personCommits || landings[string(t.ID)] <= 1 || len(t.work.Files) == 0, "resume: %s has landed twice", t.ID)
	}
	for _, gate := range w.gates {
		w.require(w.tree(w.head).passes(gate) || w.redEndAt == w.head, "green: the run ends with %s red", gate)
	}
	if slices.Contains(w.rules.FinalReviewers, "red-team") {
		w.require(w.sameFiles(w.finalVerdicts["red-team"], w.head), "verdicts: the run is done without its final review")
		w.reach("a final review holds for a rebuilt commit", w.finalVerdicts["red-team"] != w.head && len(w.tasks) > 1)
	}
}
