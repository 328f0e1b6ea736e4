package engine

import (
	"cmp"
	"context"

	"github.com/symphony/symphony/internal/brief"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/team"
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
func (j *job) consult(ctx context.Context, order run.ConsultStarted) (run.Input, error) {
	if j.hired {
		return run.ConsultEnded{Job: j.ID, Turn: j.Agents.Recover(order.Agent, j.journal)}, nil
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
	facts := brief.Consult{Order: order, Roles: j.Roles, Context: brief.Context{Guide: guide(c), Limit: j.Settings.BriefTokens}}
	if order.Check.Kind == run.Planning {
		a.task = PlannerTask
		facts.Files, err = j.Repo.Files(ctx, order.Change.After)
	} else {
		facts.Patch, err = j.Repo.Patch(ctx, order.Change, nil, maxReviewed)
	}
	if err != nil {
		return nil, err
	}
	j.view(ctx, func(s *run.State) { a.brief = brief.ForConsult(s, s.Task(j.Task), facts) })
	if err := j.begin(start{Tree: order.Change}); err != nil {
		return nil, err
	}
	turn, err := j.takeTurn(ctx, c, a)
	return run.ConsultEnded{Job: j.ID, Turn: turn}, err
}
