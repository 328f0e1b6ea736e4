package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

// What stands for a task's id, in SYMPHONY_TASK and `symphony logs`, when an
// agent works for the run as a whole.
const (
	PlannerTask = "plan"
	FinalTask   = "final"
)

// maxReviewed bounds the diff in a reviewer's prompt. It can read the rest in its workspace.
const maxReviewed = 160 << 10

// consult asks a planner, judge or reviewer. Its workspace is not saved.
func (j *job) consult(ctx context.Context, order run.RoleAsked) (run.Input, error) {
	if j.hired {
		return run.RoleAnswered{Job: j.ID, Turn: j.masked(j.Agents.Recover(order.Agent, j.journal))}, nil
	}
	c, err := j.checkOut(ctx, order.Change)
	if err != nil {
		return nil, err
	}
	defer c.Release()

	role := j.Roles[order.Role]
	role.ReadOnly = true
	a := assignment{task: cmp.Or(string(j.Task), FinalTask), number: order.Round, policy: role.Policy(nil), caller: team.Caller{Tools: role.ToolsFor(nil)}}
	a.policy.Write = false
	facts := brief.RoleRequest{Context: j.context(c.Dir), Asked: order, Roles: j.Roles}
	var hubs []string
	if order.Verdict.Kind == run.FromPlanner {
		a.task = PlannerTask
		defer j.warm(ctx, order.Change.After)()
		hubs, err = j.surveyFor(ctx, &facts)
	} else {
		err = j.changeFor(ctx, &facts)
	}
	if err != nil {
		return nil, err
	}
	j.view(ctx, func(s *run.State) { a.brief = brief.ForRoleRequest(s, s.Task(j.Task), facts) })
	if err := j.begin(ctx, start{Tree: order.Change}); err != nil {
		return nil, err
	}
	turn, err := j.takeTurn(ctx, c, a)
	return run.RoleAnswered{Job: j.ID, Turn: j.masked(turn), Hubs: hubs}, err
}

// surveyFor gathers what the planner is shown, and returns the hub files among it.
func (j *job) surveyFor(ctx context.Context, facts *brief.RoleRequest) (hubs []string, err error) {
	commit := facts.Asked.Change.After
	if facts.Files, err = j.Repo.Files(ctx, commit); err != nil {
		return nil, err
	}
	var goal string
	j.view(ctx, func(s *run.State) { goal, facts.Workflows = s.Goal, s.Rules.Workflows })
	code, err := j.Code.Overview(ctx, commit, goal)
	facts.Packages, facts.Interfaces, facts.CommonCode = code.Packages, code.Interfaces, code.Common
	for _, hub := range code.Hubs {
		hubs, facts.CommonCode = append(hubs, hub.File), facts.CommonCode+fmt.Sprintf("%s: a hub, which %d files use\n", hub.File, hub.Users)
	}
	j.awaitIndex(5 * time.Second)
	facts.Memories = j.recall(ctx, goal)
	return hubs, err
}

// changeFor gathers what a judge or reviewer is shown.
func (j *job) changeFor(ctx context.Context, facts *brief.RoleRequest) (err error) {
	edit, earlier := facts.Asked.Change, facts.Asked.Since
	if _, err := j.learnSecrets(ctx, edit); err != nil {
		return err
	}
	if facts.Patch, err = j.Repo.Patch(ctx, edit, nil, maxReviewed); err != nil || earlier.After == "" {
		return err
	}
	// The earlier work is laid on today's base, so that others' landings do not show as news.
	then, err := j.Repo.Apply(ctx, edit.Before, earlier)
	if err != nil || len(then.Conflicts) > 0 {
		return nil //nolint:nilerr // The whole patch serves too.
	}
	facts.PatchSinceReview, err = j.Repo.Patch(ctx, change.Change{Before: then.Commit, After: edit.After}, nil, maxReviewed)
	facts.Unchanged = facts.PatchSinceReview == "" && facts.Asked.Verdict.Kind == run.FromReviewer
	return err
}
