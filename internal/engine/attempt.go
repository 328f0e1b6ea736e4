package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// start is what an agent was given to work on.
type start struct {
	// Tree.Before is what the task builds on. Tree.After adds its earlier work.
	Tree      change.Change
	Conflicts []git.Conflict
	// Muddled are the files in which the others of its group conflict, in Tree.Before.
	Muddled []string
	// Marked are the files that have conflict markers in Tree.Before.
	Marked []string
	// Stranded is what earlier attempts changed inside submodules.
	Stranded []string
	// Leftovers is the work that earlier attempts left outside their change.
	Leftovers []change.Leftover
	// Withheld describes the secrets that were taken out of the last attempt's work.
	Withheld []string
}

// loose returns what is loose for as long as the agent does nothing about it.
func (s start) loose() run.Leftovers {
	loose := run.Leftovers{SubmoduleChanges: s.Stranded, SideWork: s.Leftovers, RemovedSecrets: s.Withheld}
	for _, c := range s.Conflicts {
		if !c.Marked {
			loose.UnresolvedConflicts = append(loose.UnresolvedConflicts, run.UnresolvedConflict{Path: c.Path, Message: c.Message})
		}
	}
	return loose
}

// attempt has an agent work on a task, and saves whatever it wrote.
func (j *job) attempt(ctx context.Context, order run.AttemptStarted) (run.Input, error) {
	ref := runref.Work(j.log.ID, j.Task, order.Attempt)
	if j.hired {
		return j.collectAttempt(ctx, ref)
	}
	s, err := j.startOf(ctx, order)
	if err != nil {
		return nil, err
	}
	c, err := j.checkOut(ctx, s.Tree)
	if err != nil {
		return nil, err
	}
	c.loose = s.loose()
	defer c.Release()
	if c.unprepared != nil && s.Tree.After == order.Onto {
		return nil, setupFault(c.unprepared)
	}
	a, err := j.assign(ctx, order, s, c)
	if err == nil {
		err = j.begin(ctx, s)
	}
	if err == nil {
		var writes []string
		j.view(ctx, func(state *run.State) { writes = state.Task(j.Task).Writes })
		err = c.Track(ref, s.Tree.Before, writes...)
	}
	if err != nil {
		return nil, err
	}
	stopObserving := j.observe(ctx, c)
	turn, err := j.takeTurn(ctx, c, a)
	stopObserving()
	if err != nil {
		return nil, err
	}
	after, err := c.Save(ctx)
	if err != nil {
		return nil, err
	}
	return j.attemptEnded(ctx, s, turn, saved{ref, after, c.SubmoduleChanges(), c.Place(j.env)})
}

// startOf brings a task's earlier work up to date.
func (j *job) startOf(ctx context.Context, order run.AttemptStarted) (start, error) {
	if order.Merge != nil {
		return j.startOfMerge(ctx, order)
	}
	before := order.Onto
	var muddled []string
	for _, edit := range order.BuildsOn {
		// Conflicts among the others of its group are theirs to settle.
		merged, err := j.merge(ctx, before, edit)
		if err != nil {
			return start{}, err
		}
		paths, _ := describeConflicts(merged.Conflicts)
		before, muddled = merged.Commit, append(muddled, paths...)
	}
	if order.Carry == nil {
		return start{Tree: at(before), Muddled: muddled}, nil
	}
	merged, err := j.merge(ctx, before, order.Carry.Change)
	s := start{Tree: change.Change{Before: before, After: merged.Commit}, Conflicts: merged.Conflicts, Muddled: muddled, Stranded: order.Carry.SubmoduleChanges, Leftovers: order.Carry.SideWork}
	s.Withheld = order.Carry.RemovedSecrets
	for _, old := range order.Carry.UnresolvedConflicts {
		if !slices.ContainsFunc(s.Conflicts, func(c git.Conflict) bool { return c.Path == old.Path }) {
			s.Conflicts = append(s.Conflicts, git.Conflict{Path: old.Path, Message: old.Message})
		}
	}
	j.view(ctx, func(state *run.State) { // A person who has seen that it cannot land has said what to do instead.
		if slices.ContainsFunc(state.Task(j.Task).Setbacks, func(b run.Setback) bool { return b.Cause == run.Rejected }) {
			s.Stranded = nil
		}
	})
	return s, err
}

// collectAttempt finds what became of an attempt that began before a crash.
func (j *job) collectAttempt(ctx context.Context, ref string) (run.Input, error) {
	s, err := j.beginning()
	if err == nil {
		err = j.Pool.Salvage(ctx, ref)
	}
	if err != nil {
		return nil, err
	}
	refs, err := j.Repo.Refs(ctx, ref)
	if err != nil {
		return nil, err
	}
	after := cmp.Or(refs[runref.Unredacted(ref)], refs[ref])
	turn := j.Agents.Recover(j.Reservation.Agent, j.journal)
	if after == "" { // The agent never started, or someone has removed its workspace.
		after, turn.Ending = s.Tree.After, run.Crashed
	} else if turn.Patch != "" && j.mayWrite(ctx) {
		if after, err = j.Repo.ApplyPatch(ctx, s.Tree.After, turn.Patch); err != nil { // A further attempt finds out why.
			after, turn.Ending = s.Tree.After, run.Crashed
		}
		if err := j.Repo.SetRef(ctx, ref, after); err != nil {
			return nil, err
		}
	}
	stranded, err := j.Pool.SubmoduleChanges(ctx, ref)
	if err != nil {
		return nil, err
	}
	return j.attemptEnded(ctx, s, turn, saved{ref, after, stranded, proc.Place{Env: j.env}})
}

func (j *job) mayWrite(ctx context.Context) (may bool) {
	j.view(ctx, func(s *run.State) {
		t := s.Task(j.Task)
		may = j.Roles[t.Role].Policy(t.Tools).Write
	})
	return may
}

// saved is where an attempt's files are.
type saved struct {
	ref    string
	commit change.Commit
	// stranded are the submodules that it changed.
	stranded []string
	place    proc.Place
}

func (j *job) attemptEnded(ctx context.Context, s start, turn run.Turn, files saved) (run.Input, error) {
	after, unsettled, err := j.settle(ctx, s, files.commit)
	var withheld []string
	if err == nil {
		after, withheld, err = j.withhold(ctx, files.ref, change.Change{Before: s.Tree.Before, After: after})
	}
	if err == nil && after != files.commit {
		err = j.Repo.SetRef(ctx, files.ref, after)
	}
	if err != nil {
		return nil, err
	}
	work, diff, err := j.Describe(ctx, change.Change{Before: s.Tree.Before, After: after})
	if err == nil {
		err = j.scrub()
	}
	if err == nil {
		work.CheckFailures, err = markersLeft(ctx, j.Repo, after, s.Marked)
	}
	if err == nil && turn.Ending == run.Finished {
		err = j.inspect(ctx, &work, diff, files.place)
	}
	work.BaseConflicts, work.Leftovers = s.Muddled, run.Leftovers{UnresolvedConflicts: unsettled, SubmoduleChanges: s.Stranded, RemovedSecrets: withheld}
	if turn.Ending != run.Finished { // The agent may not have got as far as dealing with them.
		work.SideWork, work.RemovedSecrets = s.Leftovers, slices.Concat(s.Withheld, withheld)
	} else if len(withheld) > 0 {
		work.CheckFailures, work.Waivable = slices.Concat(withheld, work.CheckFailures), false
	}
	if err == nil {
		err = j.noteLooseEnds(ctx, &work, files)
	}
	return run.AttemptEnded{Job: j.ID, Turn: j.masked(turn), Work: work}, err
}

// noteLooseEnds adds what this attempt has left loose, and tells people of it.
func (j *job) noteLooseEnds(ctx context.Context, work *run.Work, files saved) error {
	if len(files.stranded) > 0 {
		work.SubmoduleChanges = append(slices.Clone(work.SubmoduleChanges), fmt.Sprintf("it changed the submodules %s, which cannot land with it; those files are kept at %s",
			english.List(files.stranded), workspace.SubmodulesRef(files.ref)))
	}
	for _, c := range work.UnresolvedConflicts {
		work.ApprovalReasons = append(work.ApprovalReasons, fmt.Sprintf("it did not touch %s, which was in conflict (%s)", c.Path, c.Message))
	}
	work.ApprovalReasons = append(work.ApprovalReasons, work.SubmoduleChanges...)
	leftovers, stash, err := j.Pool.Leftovers(ctx, files.ref, work.Change, j.Settings.Copy)
	if err == nil {
		stash, err = j.Exchange.KeepSecretsLocal(ctx, j.log.Log, leftovers, stash)
	}
	work.SideWork, work.Stash = slices.Concat(work.SideWork, leftovers), stash
	for _, l := range leftovers {
		j.notice(ctx, fmt.Sprintf("the agent of %s left work in %s", j.Task, l))
	}
	return err
}
