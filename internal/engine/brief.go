package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// focusOf returns the goal and the paths that choose which code a task's brief shows.
func focusOf(s *run.State, t *run.Task) codeview.Focus {
	f := codeview.Focus{Goal: t.Goal, Paths: t.Writes, Reads: t.Reads}
	if len(f.Paths) == 0 {
		f.Paths = s.Rules.Roles[t.Role].Paths
	}
	for _, id := range t.Dependencies() {
		f.DependencyFiles = append(f.DependencyFiles, s.Task(id).Files()...)
	}
	return f
}

// taskFacts returns what a task's agent is told about a commit, which is checked out in dir.
// Without useMap, it leaves out what comes from the code map.
func (e *Engine) taskFacts(ctx context.Context, files store.Files, role, agent string, focus codeview.Focus, dir string, commit change.Commit, useMap bool) (brief.Attempt, error) {
	facts := brief.Attempt{Context: e.repoContext(files, agent, dir), Role: e.Roles[role], MapPending: !useMap}
	if !useMap {
		facts.Memories = e.recall(ctx, focus.Goal)
		return facts, nil
	}
	found, err := e.Retrieve(ctx, commit, focus)
	facts.Packages, facts.Interfaces, facts.Fixtures, facts.Memories = found.Packages, found.Interfaces, found.Fixtures, found.Memories
	return facts, err
}

// Retrieved is the part of a task's brief that is found by searching the code and the memory.
type Retrieved struct {
	codeview.TaskContext
	Memories string
}

// Retrieve searches a commit's code and the memory for what a task needs.
func (e *Engine) Retrieve(ctx context.Context, commit change.Commit, focus codeview.Focus) (Retrieved, error) {
	code, err := e.Code.ForTask(ctx, commit, focus)
	return Retrieved{code, e.recall(ctx, focus.Goal)}, err
}

// queryContext answers the tool query_context, from the code of a commit and from memory.
func (e *Engine) queryContext(ctx context.Context, commit change.Commit, text string) (string, []change.Symbol, error) {
	answer, symbols, err := e.Code.Query(ctx, commit, text)
	if memories := e.searchMemory(ctx, e.Memory.Search, text); memories != "" {
		answer += "\nFrom earlier runs and the docs:\n" + memories
	}
	return e.Checker.Mask(strings.TrimSpace(answer)), symbols, err
}

// TaskBrief returns the brief that a task's agent was last given. If no agent has started, it
// returns the brief that one would be given now.
func (e *Engine) TaskBrief(ctx context.Context, log *store.Log, id plan.ID) (string, error) {
	var jobs []run.JobID
	for event, err := range log.Events(ctx, 0, false) {
		if err != nil {
			return "", err
		}
		if _, isAttempt := event.Body.(run.AttemptStarted); isAttempt && event.Task == id {
			jobs = append(jobs, run.JobID(event.Seq))
		}
	}
	for _, job := range slices.Backward(jobs) {
		if text, err := log.ReadFile(ctx, log.Files().Prompt(job)); err == nil {
			return string(text), nil
		}
	}
	return e.previewBrief(ctx, log, id)
}

// previewBrief returns the brief for a first attempt that starts from the run's head.
func (e *Engine) previewBrief(ctx context.Context, log *store.Log, id plan.ID) (string, error) {
	var role string
	var focus codeview.Focus
	var head change.Commit
	var lookupErr error
	err := log.View(ctx, func(s *run.State) {
		var t *run.Task
		if t, lookupErr = s.Lookup(id); lookupErr == nil {
			role, focus, head = t.Role, focusOf(s, t), s.Head
		}
	})
	if err = errors.Join(err, lookupErr); err != nil {
		return "", err
	}
	if err := e.Exchange.Fetch(ctx, log.ID, head); err != nil {
		return "", err
	}
	facts, err := e.taskFacts(ctx, log.Files(), role, e.Roles[role].Agent, focus, e.Repo.Root, head, true)
	if err != nil {
		return "", err
	}
	var b brief.Brief
	err = log.View(ctx, func(s *run.State) { b = brief.ForAttempt(s, s.Task(id), facts) })
	return e.Checker.Mask(b.Instructions + "\n" + b.Prompt), err
}
