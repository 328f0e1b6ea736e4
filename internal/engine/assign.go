package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/run"
)

const (
	// maxPatch bounds one diff in a prompt, in bytes.
	maxPatch = 48 << 10
	// After this many files have changed beneath a conversation, what it
	// remembers misleads more than it helps.
	largeChange = 30
)

// assign gathers what an attempt's agent is told and allowed.
func (j *job) assign(ctx context.Context, order run.AttemptStarted, s start, c *checkout) (assignment, error) {
	leaked, err := j.learnSecrets(ctx, s.Tree)
	if err != nil {
		return assignment{}, err
	}
	var task *run.Task
	var about codeview.Focus
	j.view(ctx, func(state *run.State) { task, about = state.Task(j.Task).Copy(), focus(state, state.Task(j.Task)) })
	j.awaitIndex(100 * time.Millisecond)
	facts, err := j.surroundings(ctx, task.Role, about, c.Dir, s.Tree.After, j.awaitsMap(ctx, task.Task, s.Tree.Before))
	if err != nil {
		return assignment{}, err
	}
	role := facts.Role
	_, facts.Conflicts = describeConflicts(s.Conflicts)
	if len(s.Muddled) > 0 {
		facts.Notes = append(facts.Notes, "Other tasks of your group have conflicts, which are theirs to resolve, in: "+english.List(s.Muddled))
	}
	if order.Carry != nil {
		facts.Notes = append(facts.Notes, j.leftoverNotes(ctx, order.Carry.Leftovers)...)
	}
	if len(s.Withheld) > 0 {
		facts.Notes, leaked = append(facts.Notes, withheldNote(s.Withheld)), true
	}
	if c.unprepared != nil {
		facts.Notes = append(facts.Notes, "The workspace is not prepared: "+c.unprepared.Error())
	}
	a := assignment{task: string(j.Task), number: order.Attempt, policy: role.Policy(task.Tools)}
	a.concerns = func(path string) bool {
		return task.Writes.Match(path) || task.Reads.Match(path) || slices.Contains(task.Files(), path)
	}
	a.caller = team.Caller{
		Tools:      role.ToolsFor(task.Tools),
		RunGates:   func(ctx context.Context) (string, bool, error) { return j.tryGates(ctx, c) },
		Checkpoint: func(ctx context.Context) (run.Input, error) { return j.checkpoint(ctx, c) },
		BeforeCall: func(ctx context.Context, arguments string) { j.learnBeforeCall(ctx, c, arguments) },
	}

	previous := task.LastEnded()
	var beneath []string
	if previous.Seen != "" && previous.Seen != s.Tree.Before {
		if beneath, facts.BaseDiff, err = j.underneath(ctx, task, s.Tree.Before); err != nil {
			return a, err
		}
	}
	// To go on with a conversation that wrote a secret would send it again.
	if previous.Conversation.Agent == order.Agent && len(beneath) < largeChange && !leaked {
		a.session = previous.Conversation.Session
	}
	if order.Carry != nil {
		if facts.EarlierDiff, err = j.Repo.Patch(ctx, s.Tree, nil, maxPatch); err != nil {
			return a, err
		}
	}
	j.view(ctx, func(state *run.State) { a.brief = brief.ForAttempt(state, state.Task(j.Task), facts) })
	return a, nil
}

// leftoverNotes tells an agent how to bring in the work that it left outside its change.
func (j *job) leftoverNotes(ctx context.Context, loose run.Leftovers) (notes []string) {
	if len(loose.SideWork) == 0 && loose.Stash != "" { // An older release recorded only this.
		return []string{fmt.Sprintf("Your last attempt ended with changes in the stash. If you still want them, run `git stash apply %s`.", loose.Stash)}
	}
	for _, l := range loose.SideWork {
		note := fmt.Sprintf("You left work in %s (%s). Only the files in your workspace land, and of ignored files only those added with `git add -f`. ", l.What, english.List(l.Files))
		if kept, err := j.Repo.Ref(ctx, l.Ref); kept == "" && l.Commit == "" && err == nil {
			notes = append(notes, note+"That work stays on another machine, because it may hold secrets. If it belongs to the task, write it again.")
		} else {
			notes = append(notes, note+fmt.Sprintf("If that work belongs to the task, bring it in with `%s`. If it does not, finish without it.", l.Restore))
		}
	}
	return notes
}

// underneath returns what has changed beneath a task since its agent last
// looked. The files that concern it come first, in case the diff is cut.
func (j *job) underneath(ctx context.Context, t *run.Task, before change.Commit) (files []string, patch string, err error) {
	edit := change.Change{Before: t.LastEnded().Seen, After: before}
	if files, err = j.Repo.Changed(ctx, edit); err != nil {
		return nil, "", err
	}
	var near, far []string
	regenerated := j.regenerated()
	for _, file := range files {
		if t.NeedsFile(file) {
			near = append(near, file)
		} else if !regenerated.Match(file) && len(far) < 10*largeChange {
			far = append(far, file)
		}
	}
	for _, paths := range [][]string{near, far} {
		if len(paths) > 0 && len(patch) < maxPatch {
			part, err := j.Repo.Patch(ctx, edit, paths, maxPatch-len(patch))
			if err != nil {
				return nil, "", err
			}
			patch += part
		}
	}
	return files, patch, nil
}

// tryGates runs the gates for an agent, in its own workspace. It proves nothing
// to anyone else.
func (j *job) tryGates(ctx context.Context, c *checkout) (report string, passed bool, err error) {
	if len(j.bar.Gates) == 0 {
		return "This repository has no gates.", true, nil
	}
	work, err := j.snapshot(ctx, c)
	if err != nil {
		return "", false, err
	}
	scope, err := j.Code.Scope(ctx, work.After, work.Files)
	if err != nil {
		return "", false, err
	}
	transcript, err := j.openTranscript()
	if err != nil {
		return "", false, err
	}
	defer transcript.Close()
	runner := j.runner(c, c.tree.Before, scope)
	runner.Place, runner.Log = runner.Place.Concurrent(), transcript
	for _, g := range gate.Steps(j.bar.Gates, scope.Command, j.Settings.LandOn == config.LandOnAffected) {
		result, err := runner.Exec(ctx, g.Gate)
		if err != nil || result.Failure != "" {
			return fmt.Sprintf("%s%s failed: %s\n%s", report, g.Name, result.Failure, j.Checker.Mask(result.Output)), false, err
		}
		if !g.Early {
			report += g.Name + " passed\n"
		}
	}
	return report, true, nil
}
