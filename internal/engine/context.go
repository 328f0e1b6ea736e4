package engine

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

const maxMemories = 6

// context returns what any agent that works in dir is told of the repository.
func (e *Engine) context(dir string) brief.Context {
	return brief.Context{MaxTokens: e.Settings.BriefTokens, Guide: guide(dir), Rules: e.Checker.DescribeRules(), Confined: e.Sandbox != nil}
}

// guide returns the repository's own instructions for agents.
func guide(dir string) brief.Guide {
	root, err := os.OpenRoot(dir) // A link may lead to the other name, but not out.
	if err != nil {
		return brief.Guide{}
	}
	defer root.Close()
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		if text, err := root.ReadFile(name); err == nil {
			return brief.Guide{Name: name, Text: string(text)}
		}
	}
	return brief.Guide{}
}

// recall does without memory if it fails: agents can work without it.
func (e *Engine) recall(ctx context.Context, subject string) string {
	entries, _ := e.Memory.Search(ctx, subject, maxMemories)
	// What reviewers want is often about how to work, and shares no word with a goal.
	reviews, _ := e.Memory.Latest(ctx, memory.Review, maxMemories/2)
	for _, lesson := range reviews {
		if !slices.ContainsFunc(entries, func(found memory.Entry) bool { return found.ID == lesson.ID }) {
			entries = append(entries, lesson)
		}
	}
	return memory.Describe(entries)
}

// focus returns what a task is about.
func focus(s *run.State, t *run.Task) codeview.Focus {
	f := codeview.Focus{Goal: t.Goal, Paths: t.Writes, Reads: t.Reads}
	if len(f.Paths) == 0 {
		f.Paths = s.Rules.Roles[t.Role].Paths
	}
	for _, id := range t.Dependencies() {
		f.DependencyFiles = append(f.DependencyFiles, s.Task(id).Files()...)
	}
	return f
}

// surroundings returns what a task is told of the code at a commit.
func (e *Engine) surroundings(ctx context.Context, role string, f codeview.Focus, dir string, commit change.Commit, mapped bool) (brief.Attempt, error) {
	facts := brief.Attempt{Context: e.context(dir), Role: e.Roles[role]}
	facts.Memories = e.recall(ctx, f.Goal)
	if !mapped {
		facts.Notes = []string{"The code map is still being read, so no packages or interfaces are listed here. Ask query_context for them."}
		return facts, nil
	}
	code, err := e.Code.ForTask(ctx, commit, f)
	facts.Packages, facts.Interfaces, facts.Fixtures = code.Packages, code.Interfaces, code.Fixtures
	return facts, err
}

// TaskBrief returns what a task's agent was last told or, if it has not started,
// what it would be told now.
func (e *Engine) TaskBrief(ctx context.Context, log *store.Log, id plan.ID) (string, error) {
	var jobs []run.JobID
	for event, err := range log.Events(ctx, 0, false) {
		if err != nil {
			return "", err
		}
		if _, attempt := event.Body.(run.AttemptStarted); attempt && event.Task == id {
			jobs = append(jobs, run.JobID(event.Seq))
		}
	}
	for _, job := range slices.Backward(jobs) {
		if text, err := log.ReadFile(ctx, log.Files().Prompt(job)); err == nil {
			return string(text), nil
		}
	}

	var role string
	var about codeview.Focus
	var head change.Commit
	var unknown error
	err := log.View(ctx, func(s *run.State) {
		var t *run.Task
		if t, unknown = s.Lookup(id); unknown == nil {
			role, about, head = t.Role, focus(s, t), s.Head
		}
	})
	if err = errors.Join(err, unknown); err != nil {
		return "", err
	}
	if err := e.Exchange.Fetch(ctx, log.ID, head); err != nil {
		return "", err
	}
	facts, err := e.surroundings(ctx, role, about, e.Repo.Root, head, true)
	if err != nil {
		return "", err
	}
	var b brief.Brief
	err = log.View(ctx, func(s *run.State) { b = brief.ForAttempt(s, s.Task(id), facts) })
	return e.Checker.Mask(b.Instructions + "\n" + b.Prompt), err
}

// query answers query_context, from the code that the agent was given and from memory.
func (j *job) query(ctx context.Context, commit change.Commit, text string) (string, []change.Symbol, error) {
	code, symbols, err := j.Code.Query(ctx, commit, text)
	if memories := j.recall(ctx, text); memories != "" {
		code += "\nFrom earlier runs and the docs:\n" + memories
	}
	return j.Checker.Mask(strings.TrimSpace(code)), symbols, err
}

// index reads the docs into memory, beside the first agents.
func (s *site) index(ctx context.Context) {
	defer close(s.indexed)
	var head change.Commit
	if s.log.View(ctx, func(state *run.State) { head = state.Head }) != nil {
		return
	}
	if err := s.Memory.Index(ctx, head); err != nil && ctx.Err() == nil {
		_, _ = s.log.Post(ctx, run.Notice{Text: err.Error()}) // Only a run that has gone wrong refuses it.
	}
}

// awaitIndex waits for the docs, but only for so long after the run was opened.
func (s *site) awaitIndex(patience time.Duration) {
	select {
	case <-s.indexed:
	case <-time.After(time.Until(s.opened.Add(patience))):
	}
}

// remember keeps what a run has decided, reported and learned.
func (s *site) remember(ctx context.Context) {
	entries, err := memory.FromRun(s.log.Events(ctx, 0, false))
	if err == nil {
		err = s.Memory.Learn(ctx, entries)
	}
	if err != nil {
		_, _ = s.log.Post(ctx, run.Notice{Text: "remember this run: " + err.Error()})
	}
}
