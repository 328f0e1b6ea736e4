package run_test

import (
	"fmt"
	"maps"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

var obstacles = []run.QuestionKind{run.FeedbackLimit, run.DeliveryFailed, run.AfterMergeFailed, run.CannotResume}

// hearFromOutside is what a ticket, a server or another run may say at any moment.
func (w *world) hearFromOutside() {
	key := fmt.Sprint("comment ", len(w.log))
	w.postTwice(pick(w, []run.Input{
		run.Amend{Goal: "goal\n" + w.word()},
		run.Relayed{Key: key, From: "ada", Input: run.Amend{Text: w.word()}},
		run.OverlapsRun{Run: "other", Names: some(w, 0.3, sourceFiles...)},
		run.Relayed{Key: key, From: "ada", Input: run.Continued{}},
		run.Relayed{Key: key, From: "ada", Input: run.Answer{Verb: run.Retry, Note: w.note()}},
		run.SetNotices{About: "a server", Texts: some(w, 0.5, "it is down")},
		run.SetNotices{About: "a server"},
		run.RaiseObstacle{Question: run.Question{Kind: pick(w, obstacles), Text: "it is stuck"}},
		run.QuestionWithdrawn{Kind: pick(w, obstacles)},
	}))
}

// followPullRequest is what may come of a run that is done.
func (w *world) followPullRequest() {
	if w.chance(0.5) {
		w.postTwice(run.Feedback{Head: w.head, Items: []run.FeedbackItem{
			{Key: fmt.Sprint("comment ", len(w.log)), From: "ada", File: pick(w, sourceFiles)},
			{Key: fmt.Sprint("check ", w.head), CICheck: "ci"},
		}})
		return
	}
	if w.chance(0.5) {
		if w.moveBase(); w.rules.BaseRef != "" {
			_, _ = w.post(run.Sync{}) // The rules may refuse it.
		}
		return
	}
	files := maps.Clone(w.tree(w.base))
	files[pick(w, sourceFiles)] = fmt.Sprint("theirs.", len(w.commits))
	w.personCommits = true
	w.postTwice(run.MergeOrdered{Head: w.head, Theirs: change.Change{Before: w.base, After: w.commit(commit{tree: files, parent: w.base})}, Name: "origin/topic"})
}

// postTwice stands for a look that is killed before it has recorded its step.
func (w *world) postTwice(in run.Input) {
	if _, err := w.post(in); err == nil {
		again, _ := w.post(in)
		w.require(len(again.Events) == 0, "resume: a repeated %T has an effect", in)
	}
}
