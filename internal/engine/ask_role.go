package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/noise"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// These stand for a task's id, in SYMPHONY_TASK and `symphony logs`, when an agent works for the run as a whole.
const (
	PlannerTask = "plan"
	FinalTask   = "final"
)

// maxReviewPatch limits the diff in a reviewer's brief, in bytes. The reviewer can read the rest in its workspace.
const maxReviewPatch = 160 << 10

// askRole gets the answer of a planner, judge or reviewer. Its workspace is never saved.
func (j *job) askRole(ctx context.Context, order run.RoleAsked) (run.Input, error) {
	if j.agentStarted {
		return run.RoleAnswered{Job: j.ID, Turn: j.maskTurn(j.Agents.Recover(order.Agent, j.journal))}, nil
	}
	role := j.Roles[order.Role]
	spec := turnSpec{
		task: cmp.Or(string(j.Task), FinalTask), number: order.Round, conversationDir: string(j.journal),
		policy: role.AnswerPolicy(), caller: team.Caller{Tools: role.ToolsFor(nil)},
	}
	purpose := workspace.ForAgents
	if spec.policy.Throwaway {
		purpose = workspace.ForReviewers
	}
	c, err := j.checkOut(purpose, order.Change)
	if err != nil {
		return nil, err
	}
	defer c.Release()

	facts := brief.RoleRequest{Context: j.repoContext(j.log.Files(), order.Agent, c.Dir), Asked: order, Roles: j.Roles}
	var hubs []string
	switch {
	case order.Verdict.Kind != run.FromPlanner:
		err = j.addPatches(ctx, &facts)
	case order.Purpose != run.Purpose{}:
		spec.task, err = PlannerTask, j.addRevisionFacts(ctx, &facts)
	default:
		spec.task = PlannerTask
		stopWarming := j.warmWorkspaces(order.Change.After)
		defer stopWarming()
		hubs, err = j.addFirstPlanFacts(ctx, &facts)
	}
	if err != nil {
		return nil, err
	}
	j.view(func(s *run.State) {
		spec.brief, spec.directions = brief.ForRoleRequest(s, s.Task(j.Task), facts), len(s.Directions)
	})
	if err := j.recordStart(ctx, startingPoint{Tree: order.Change}); err != nil {
		return nil, err
	}
	turn, err := j.takeTurn(ctx, c, spec)
	return run.RoleAnswered{Job: j.ID, Turn: j.maskTurn(turn), Hubs: hubs}, err
}

// addFirstPlanFacts adds what the planner is told for a run's first plan. It returns the hubs, as addOverview does.
func (j *job) addFirstPlanFacts(ctx context.Context, facts *brief.RoleRequest) (hubs []string, err error) {
	var goal string
	j.view(func(s *run.State) { goal, facts.Workflows = s.Goal, s.Rules.Workflows })
	hubs, err = j.addOverview(ctx, facts, goal)
	end := slow.Step(ctx, "indexing the docs")
	j.awaitDocsIndex(5 * time.Second)
	end()
	facts.Memories = j.recall(ctx, goal)
	return hubs, err
}

// addRevisionFacts adds what the planner is told when it revises a plan. The code and the memories are chosen
// for the amendment or the stuck task, and not for the whole goal.
func (j *job) addRevisionFacts(ctx context.Context, facts *brief.RoleRequest) (err error) {
	var subject string
	var stuckWork change.Change
	j.view(func(s *run.State) {
		if number := facts.Asked.Amendment; number > 0 {
			amendment := s.Amendments[number-1]
			subject = strings.TrimSpace(amendment.Direction(s.Goal).Text + "\n" + amendment.About)
		} else if t := s.Task(facts.Asked.Reshape); len(t.Files()) > 0 {
			subject, stuckWork = t.Goal, t.Work().Change
		} else {
			subject = t.Goal
		}
	})
	if stuckWork.After != "" {
		if _, err := j.learnSecrets(ctx, stuckWork); err != nil {
			return err
		}
		if facts.Patch, err = j.Repo.Patch(ctx, stuckWork, nil, maxPatch); err != nil {
			return err
		}
	}
	_, err = j.addOverview(ctx, facts, subject)
	facts.Memories = j.recall(ctx, subject)
	return err
}

// addOverview adds what the planner is told about the repository, with the code that fits a subject. It returns
// the hubs, which are the files that many other files use.
func (j *job) addOverview(ctx context.Context, facts *brief.RoleRequest, subject string) (hubs []string, err error) {
	commit := facts.Asked.Change.After
	if facts.Files, err = j.Repo.Files(ctx, commit); err != nil {
		return nil, err
	}
	facts.Files = slices.DeleteFunc(facts.Files, noise.IsCredential)
	code, err := j.Code.Overview(ctx, commit, subject)
	facts.Packages, facts.Interfaces, facts.CommonCode = code.Packages, code.Interfaces, code.Common
	for _, hub := range code.Hubs {
		hubs = append(hubs, hub.File)
		facts.CommonCode += fmt.Sprintf("%s: a hub, which %d files use\n", hub.File, hub.Users)
	}
	return hubs, err
}

// addPatches adds the change that a judge or reviewer is asked about. If the role has seen an earlier
// version of the change, it also adds what is new since then.
func (j *job) addPatches(ctx context.Context, facts *brief.RoleRequest) (err error) {
	edit, reviewed := facts.Asked.Change, facts.Asked.Since
	if _, err := j.learnSecrets(ctx, edit); err != nil {
		return err
	}
	if facts.Patch, err = j.Repo.Patch(ctx, edit, nil, maxReviewPatch); err != nil || reviewed.After == "" {
		return err
	}
	// The earlier version is applied to the current base, so that what other tasks landed does not look new.
	rebased, err := j.apply(ctx, edit.Before, reviewed)
	if err != nil || len(rebased.Conflicts) > 0 {
		return nil //nolint:nilerr // The whole patch is enough.
	}
	facts.PatchSinceReview, err = j.Repo.Patch(ctx, change.Change{Before: rebased.Commit, After: edit.After}, nil, maxReviewPatch)
	facts.Unchanged = facts.PatchSinceReview == "" && facts.Asked.Verdict.Kind == run.FromReviewer
	return err
}
