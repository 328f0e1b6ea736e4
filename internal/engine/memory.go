package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
)

// maxMemories limits the search results from memory that an agent is shown.
const maxMemories = 6

// recall returns what a brief says from memory about a goal.
func (e *Engine) recall(ctx context.Context, goal string) string {
	return e.searchMemory(ctx, e.Memory.Recall, goal)
}

// searchMemory describes what a search finds about a subject. It ignores errors, because agents can work without memory.
func (e *Engine) searchMemory(ctx context.Context, search func(context.Context, string, int) ([]memory.Entry, error), subject string) string {
	defer slow.Step(ctx, "searching the memory")()
	entries, _ := search(ctx, subject, maxMemories)
	// Reviewers' comments are often about how to work, so a search for the subject would not find them.
	reviews, _ := e.Memory.Latest(ctx, memory.Review, maxMemories/2)
	for _, review := range reviews {
		if !slices.ContainsFunc(entries, func(found memory.Entry) bool { return found.ID == review.ID }) {
			entries = append(entries, review)
		}
	}
	return memory.Describe(entries)
}

// indexDocs adds the repository's docs to memory. It runs while the first agents start.
func (env *runEnv) indexDocs(ctx context.Context) {
	defer close(env.docsIndexed)
	var head change.Commit
	var waived bool
	if env.log.View(ctx, func(s *run.State) { head, waived = s.Head, len(s.WaivedFindings) > 0 }) != nil {
		return
	}
	if waived { // The run's own agents must not recall a finding that was waived since the run last stopped.
		env.rememberRun(ctx)
	}
	if err := env.Memory.Index(ctx, head); ctx.Err() == nil {
		env.noticeOutcome(ctx, "index of the docs", err)
	}
}

// awaitDocsIndex waits for indexDocs, but only until limit has passed since the run environment was opened.
func (env *runEnv) awaitDocsIndex(limit time.Duration) {
	select {
	case <-env.docsIndexed:
	case <-time.After(time.Until(env.opened.Add(limit))):
	}
}

// rememberRun adds the run's decisions, reports and lessons to memory, for later runs.
func (env *runEnv) rememberRun(ctx context.Context) {
	defer slow.Step(ctx, "adding the run to the memory")()
	entries, err := memory.FromRun(env.log.Events(ctx, 0, false))
	var began time.Time
	if err == nil {
		err = env.log.View(ctx, func(s *run.State) { began = s.Began })
	}
	if err == nil {
		err = env.Memory.Relearn(ctx, env.log.ID, began, entries)
	}
	if err != nil {
		err = fmt.Errorf("remember this run: %w", err)
	}
	env.noticeOutcome(ctx, "memory of the run", err)
}
