package run_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

// baseRecord is what the audit knows of the base branch.
type baseRecord struct {
	// lookedAt is the run's head at the last look, and seenTip is the tip that the look found.
	lookedAt, seenTip change.Commit
	// syncAskedAt is the Seq of a person's request that no look has followed.
	syncAskedAt int64
}

// moveBase adds a commit to the base branch. It merges cleanly, or it may conflict with the run or break it.
func (w *world) moveBase() {
	files, content := maps.Clone(w.tree(w.baseTip)), fmt.Sprint("upstream.", len(w.commits))
	files[upstreamFile] = content
	if w.risk("the base edits source files", 0.4) {
		file := pick(w, sourceFiles)
		files[file], w.personCommits = content+pick(w, []string{"", ",renames", ",calls"})+w.code(files[file]), true
	}
	w.baseTip = w.commitToBase(files, w.baseTip)
}

// unmerged returns what the base branch has and a commit lacks. It is zero if there is nothing.
func (w *world) unmerged(head change.Commit) (change.Change, change.Impact) {
	merged := w.commits[head].base
	if merged == w.baseTip {
		return change.Change{}, change.Impact{}
	}
	return change.Change{Before: merged, After: w.baseTip}, impact(w.tree(merged), w.tree(w.baseTip))
}

func (w *world) checkBase(j *job, order run.BaseCheckStarted) {
	if w.risk("a busy base", 0.35) {
		w.moveBase()
	}
	outcome := run.BaseChecked{Job: j.id, Name: "main"}
	if order.Ref == "" || w.risk("the base is rewritten", 0.03) {
		outcome.Problem = "main cannot be merged"
	} else {
		outcome.Theirs, outcome.Impact = w.unmerged(order.Head)
	}
	j.finish(outcome)
}

// repairMerge rewrites the files of a merged tree that conflict, or that fail a gate.
func repairMerge(files tree, content string) {
	red := !files.passes("build") || !files.passes("test")
	for file, text := range files {
		if strings.Contains(text, "<<<") || red && (strings.Contains(text, "calls") || strings.Contains(text, "bug")) {
			files[file] = content
		}
	}
}

// everChanged reports whether a commit of the branch has changed a file.
func (w *world) everChanged(file string) bool {
	for at := w.head; at != ""; at = w.commits[at].parent {
		if w.tree(at)[file] != w.tree(w.base)[file] {
			return true
		}
	}
	return false
}

func (w *world) noteBaseChecked(order run.BaseCheckStarted, outcome run.BaseChecked) {
	w.lookedAt, w.seenTip = order.Head, outcome.Theirs.After
	if w.syncAskedAt < int64(outcome.Job) {
		w.syncAskedAt = 0
	}
	w.reach("the base is merged on request while tasks are left", !order.AtEnd && w.seenTip != "")
}

// auditMergeLanded follows a merge of the base. The final review holds if nobody had to work on the merge.
func (w *world) auditMergeLanded(t *taskRecord, before change.Commit) {
	w.require(w.contains(t.merges.Theirs.After, w.commits[before].base), "base: %s merges an older commit than the branch has", t.ID)
	w.reach("a person merges the base", t.taken)
	if t.attempts > 0 {
		return
	}
	for role, head := range w.finalVerdicts {
		if w.sameFiles(head, before) {
			w.finalVerdicts[role] = w.head
		}
	}
	if w.redEndAt == before {
		w.redEndAt = w.head
	}
}

// auditBaseAtEnd holds that a run which is done has the base that it saw last, or says why not.
func (w *world) auditBaseAtEnd() {
	w.require(w.syncAskedAt == 0, "base: the run is done, and a request to sync is dropped")
	if w.rules.BaseRef == "" || w.head == w.base {
		return
	}
	w.require(w.lookedAt == w.head, "base: the run is done, and has not looked at its base at %s", w.head)
	w.require(w.state.Base == w.commits[w.head].base, "base: the run's change starts at %s, not at what it has merged", w.state.Base)
	skipped := slices.ContainsFunc(w.tasks, func(t *taskRecord) bool {
		return t.merges != nil && t.merges.Theirs.After == w.seenTip && (t.ended == run.Degraded || t.dropped)
	})
	told := slices.ContainsFunc(w.state.Notices, func(text string) bool { return strings.Contains(text, "keeps moving") })
	w.reach("the base keeps moving", told)
	w.require(w.seenTip == "" || skipped || told, "base: the run is done without %s, and does not say so", w.seenTip)
}
