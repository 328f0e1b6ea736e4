package engine

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/run"
)

const (
	// maxPatch limits one diff in an attempt's brief, in bytes.
	maxPatch = 48 << 10
	// maxStaleFiles is how many files may change in a task's base before its agent gets a new
	// conversation. With that many changes, what the old conversation remembers misleads more than it helps.
	maxStaleFiles = 30
	// maxUnrelatedFiles limits the files in the diff of a task's base that the task does not depend on.
	maxUnrelatedFiles = 300
)

// turnSpec gathers what the attempt's agent is told, and what it is allowed to do.
func (a *attempt) turnSpec(ctx context.Context) (turnSpec, error) {
	tree := a.start.Tree
	hasSecrets, err := a.learnSecrets(ctx, tree)
	if err != nil {
		return turnSpec{}, err
	}
	var task *run.Task
	var focus codeview.Focus
	a.view(func(s *run.State) { task, focus = s.Task(a.Task).Copy(), focusOf(s, s.Task(a.Task)) })
	a.awaitDocsIndex(100 * time.Millisecond)
	useMap := a.shouldAwaitCodeMap(ctx, task.Task, tree.Before)
	facts, err := a.taskFacts(ctx, a.log.Files(), task.Role, a.order.Agent, focus, a.checkout.Dir, tree.After, useMap)
	if err != nil {
		return turnSpec{}, err
	}
	facts.Mark = markOf(taskKey{a.log.ID, a.Task})
	_, facts.Conflicts = describeConflicts(a.start.Conflicts)
	facts.Notes = append(facts.Notes, a.notes(ctx)...)

	previous := task.LastEnded()
	var changedInBase []string
	if previous.Seen != "" && previous.Seen != tree.Before {
		if changedInBase, facts.BaseDiff, err = a.diffOfBase(ctx, change.Change{Before: previous.Seen, After: tree.Before}, task.NeedsFile); err != nil {
			return turnSpec{}, err
		}
	}
	if a.order.Carry != nil {
		if facts.EarlierDiff, err = a.Repo.Patch(ctx, tree, nil, maxPatch); err != nil {
			return turnSpec{}, err
		}
	}

	spec := turnSpec{
		task: string(a.Task), number: a.order.Attempt, policy: facts.Role.Policy(task.Tools),
		conversationDir: a.log.Files().Memory(a.Task),
		isRelevant: func(path string) bool {
			return task.Writes.Match(path) || task.Reads.Match(path) || slices.Contains(task.Files(), path)
		},
		caller: a.caller(facts.Role.ToolsFor(task.Tools)),
	}
	spec.caller.Mark, spec.caller.Inbox = facts.Mark, facts.Inbox(task)
	// Continuing a conversation in which the agent wrote a secret would send the secret to the model again.
	wroteSecret := hasSecrets || len(a.start.RemovedSecrets) > 0
	if previous.Conversation.Agent == a.order.Agent && len(changedInBase) < maxStaleFiles && !wroteSecret {
		spec.session = previous.Conversation.Session
	}
	if a.order.Merge != nil && spec.session == "" {
		merged, err := a.mergedDiff(ctx)
		if err != nil {
			return turnSpec{}, err
		}
		facts.BaseDiff = merged + facts.BaseDiff
	}
	a.view(func(s *run.State) {
		t := s.Task(a.Task)
		replanned := slices.ContainsFunc(t.Setbacks, func(b run.Setback) bool { return b.Cause == run.Replanned })
		spec.brief, spec.directions = brief.ForAttempt(s, t, facts), len(s.Directions)
		spec.hasNews = len(changedInBase) > 0 || len(t.Unread()) > 0 || replanned || len(s.Directions) > previous.Directions
	})
	return spec, nil
}

// markKey never leaves this process.
var markKey = rand.Text()

// markOf returns a task's [brief.Attempt.Mark]. One task's mark tells nothing about another's.
func markOf(task taskKey) string {
	return fmt.Sprintf("%.5x", sha256.Sum256(fmt.Appendln(nil, markKey, task.run, task.task)))
}

// notes returns what the agent should know about the state of its workspace.
func (a *attempt) notes(ctx context.Context) (notes []string) {
	if conflicts := a.start.BaseConflicts; len(conflicts) > 0 {
		notes = append(notes, "Other tasks of your group have conflicts, which are theirs to resolve, in: "+english.List(conflicts))
	}
	if a.order.Carry != nil {
		notes = append(notes, a.sideWorkNotes(ctx, a.order.Carry.Leftovers)...)
	}
	if removed := a.start.RemovedSecrets; len(removed) > 0 {
		notes = append(notes, "Your last attempt wrote secrets, and Symphony has taken them out. In a text file, `[secret]` now stands in the place of each. "+
			"Any other file that held one is as it was before your task. Finish those files without the secrets:\n"+strings.Join(removed, "\n"))
	}
	if err := a.checkout.SetupError; err != nil {
		notes = append(notes, "The workspace is not prepared: "+err.Error())
	}
	return notes
}

// sideWorkNotes tells the agent how to bring in the work that it left outside its change.
func (a *attempt) sideWorkNotes(ctx context.Context, leftovers run.Leftovers) (notes []string) {
	if len(leftovers.SideWork) == 0 && leftovers.Stash != "" { // An older release recorded only the stash.
		return []string{fmt.Sprintf("Your last attempt ended with changes in the stash. If you still want them, run `git stash apply %s`.", leftovers.Stash)}
	}
	for _, l := range leftovers.SideWork {
		note := fmt.Sprintf("You left work in %s (%s). Only the files in your workspace land, and of ignored files only those added with `git add -f`. ", l.What, english.List(l.Files))
		if local, err := a.Repo.Ref(ctx, l.Ref); local == "" && l.Commit == "" && err == nil {
			notes = append(notes, note+"That work stays on another machine, because it may hold secrets. If it belongs to the task, write it again.")
		} else {
			notes = append(notes, note+fmt.Sprintf("If that work belongs to the task, bring it in with `%s`. If it does not, finish without it.", l.Restore))
		}
	}
	return notes
}

// diffOfBase returns the files that changed in a task's base, and their diff. The files that the
// task depends on come first in the diff, in case it is truncated.
func (a *attempt) diffOfBase(ctx context.Context, edit change.Change, needs func(file string) bool) (files []string, patch string, err error) {
	if files, err = a.Repo.Changed(ctx, edit); err != nil {
		return nil, "", err
	}
	var needed, unrelated []string
	regenerated := a.regeneratedPatterns()
	for _, file := range files {
		if needs(file) {
			needed = append(needed, file)
		} else if !regenerated.Match(file) && len(unrelated) < maxUnrelatedFiles {
			unrelated = append(unrelated, file)
		}
	}
	for _, paths := range [][]string{needed, unrelated} {
		if len(paths) > 0 && len(patch) < maxPatch {
			part, err := a.Repo.Patch(ctx, edit, paths, maxPatch-len(patch))
			if err != nil {
				return nil, "", err
			}
			patch += part
		}
	}
	return files, patch, nil
}
