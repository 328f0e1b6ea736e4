package run_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// failsToStartAhead ends the job of an attempt that works ahead, if the work beneath it is of no use.
func (w *world) failsToStartAhead(j *job) bool {
	order, _ := j.order.(run.AttemptStarted)
	if len(order.Ahead) == 0 || len(w.fill(order).baseConflicts) == 0 && !w.risk("setup fails", 0.05) {
		return false
	}
	j.finish(run.EarlyStartFailed{Job: j.id, Reason: "it is of no use"})
	return true
}

// auditEarlyStart holds that only what can be thrown away works ahead, and only on work that waits for no person.
func (w *world) auditEarlyStart(t *taskRecord, order run.AttemptStarted) {
	t.aheadOf = map[plan.ID]string{}
	if len(order.Ahead) == 0 {
		return
	}
	w.require(w.rules.Speculate, "ahead: %s starts early, although that is turned off", t.ID)
	w.require(len(t.Writes) > 0 && t.When == nil && t.Undo == "" && len(w.rules.Roles[t.Role].OutsideTools) == 0, "ahead: %s cannot be undone, and starts early", t.ID)
	for _, id := range order.Ahead {
		p := w.task(id)
		t.aheadOf[id] = p.work.Digest
		w.require(p.finished && p.ended == "", "ahead: %s starts on %s, which has not finished", t.ID, id)
		w.require(len(p.work.Files) == 0 || slices.Contains(order.BuildsOn, p.work.Change), "ahead: %s starts without the work of %s", t.ID, id)
		w.require(!p.needsPerson(), "ahead: %s starts on %s, which needs a person", t.ID, id)
		w.reach("a task works ahead of another group", p.Group != "" && p.Group != t.Group)
		w.reach("a task works ahead within its group", p.Group != "" && p.Group == t.Group)
	}
	w.reach("a task works ahead of several", len(order.Ahead) > 1)
	w.reach("a task works ahead of a lease holder", len(order.Holders) > 0)
}

func (t *taskRecord) needsPerson() bool {
	manual := slices.ContainsFunc(t.Acceptance, func(a plan.Acceptance) bool { return a.Manual != "" })
	return (manual || len(t.work.ApprovalReasons) > 0) && !t.approved[t.verdict(run.VerdictKey{Kind: run.FromPerson})]
}

// reachAhead notes that something has happened to a task on whose unlanded work another task has started.
func (w *world) reachAhead(what string, t *taskRecord) {
	w.reach("work beneath a task is "+what, slices.ContainsFunc(w.tasks, func(other *taskRecord) bool {
		_, built := other.aheadOf[t.ID]
		return built && other.ended == ""
	}))
}

func (w *world) worksAhead() bool {
	return slices.ContainsFunc(w.jobs, func(j *job) bool {
		order, _ := j.order.(run.AttemptStarted)
		return len(order.Ahead) > 0
	})
}

// auditOrder holds that a task lands after the dependencies that it was ahead of, and never in place of one.
func (w *world) auditOrder(t *taskRecord) {
	for id, digest := range t.aheadOf {
		p := w.task(id)
		if slices.Contains(t.DependsOn, id) || slices.Contains(t.needs, id) {
			inGroup := p.Group != "" && p.Group == t.Group && p.ended == ""
			w.require(p.ended == run.Done || inGroup || digest == "" && p.unblocksDependants(), "order: %s lands on %s, which is %q", t.ID, id, p.ended)
		} else {
			w.reach("a task lands without the lease holder that it built on", p.ended != run.Done)
		}
		w.reach("a task lands on reworked work, and was not sent back", p.ended == run.Done && p.work.Digest != digest)
	}
}

var authorMark = regexp.MustCompile(`([\w-]+)\.\d+`)

// auditAuthors holds that a landing brings nothing to the branch that another task wrote.
func (w *world) auditAuthors(v verification) {
	before, after := w.tree(v.Onto), w.tree(v.Commit)
	for _, file := range before.changed(after) {
		for _, mark := range authorMark.FindAllStringSubmatch(after[file], -1) {
			own := slices.ContainsFunc(v.Parts, func(p run.Part) bool { return string(p.Task) == mark[1] })
			w.require(own || v.Merges != "" || strings.Contains(before[file], mark[0]), "refused work: %s lands in %s through another task", mark[0], file)
		}
	}
}

// auditGatesBesideReview holds that gates never run on work that a person has yet to approve.
func (w *world) auditGatesBesideReview(order run.VerifyStarted) {
	for _, part := range order.Parts {
		w.require(order.Revert || !w.task(part.Task).needsPerson(), "approval: the gates run on %s before a person has seen it", part.Task)
		w.reach("gates run beside a review", slices.ContainsFunc(w.jobs, func(j *job) bool { return j.task == part.Task && is[run.RoleAsked](j.order) }))
	}
}

// sameFiles reports whether two commits differ at most in the order in which lines were added to shared files.
func (w *world) sameFiles(a, b change.Commit) bool {
	lines := func(content string) []string { return slices.Sorted(slices.Values(strings.Fields(content))) }
	nonEmpty := func(c change.Commit) tree {
		files := maps.Clone(w.tree(c))
		maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
		return files
	}
	return a != "" && maps.EqualFunc(nonEmpty(a), nonEmpty(b), func(x, y string) bool { return slices.Equal(lines(x), lines(y)) })
}
