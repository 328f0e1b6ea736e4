package app

import (
	"context"
	"errors"
	"slices"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc/pinned"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/run/fleet"
)

// CheckAgents proves that the sandbox works, and shakes hands with each agent that the run
// will need, before anything is spent. If install is set, it may supply a missing adapter.
func (l *Launch) CheckAgents(ctx context.Context, install func(*pinned.Missing) error) error {
	if _, err := l.Engine.Confinement(); err != nil {
		return err
	}
	var roles []string
	if err := l.Log.View(ctx, func(s *run.State) { roles = rolesNeeded(s, l.Opened) }); err != nil {
		return err
	}
	var workers []fleet.Worker
	if l.Engine.Exchange != nil {
		var err error
		if workers, err = l.store.Workers(ctx); err != nil {
			return err
		}
	}
	var names []string
	for _, name := range roles {
		if l.Engine.Placement().RoleIsRemote(name, workers) {
			continue
		}
		names = append(names, l.Opened.Rules.Roles[name].Agent, l.Opened.Rules.Roles[name].LastAgent)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name == "" {
			continue
		}
		_, err := l.Engine.Agents.Get(ctx, name)
		if missing, ok := errors.AsType[*pinned.Missing](err); ok && install != nil {
			if err = install(missing); err == nil {
				_, err = l.Engine.Agents.Get(ctx, name)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func rolesNeeded(s *run.State, opened run.Opened) []string {
	rules := opened.Rules
	tasks := s.Plan().Tasks
	if opened.Plan != nil {
		tasks = opened.Plan.Tasks
	}
	switch {
	case opened.PlanOnly:
		return []string{run.PlannerRole}
	case s.End.Status == run.RunDone && opened.Plan == nil:
		return nil
	}
	roles := slices.Concat(rules.TaskReviewers, rules.FinalReviewers)
	if len(tasks) == 0 {
		roles = append(roles, run.PlannerRole, plan.DefaultRole)
	}
	// The planner, an agent or a finding may bring in any role.
	for name, role := range rules.Roles {
		if role.Agent != config.DefaultAgent && name != run.PlannerRole || role.LastAgent != "" {
			roles = append(roles, name)
		}
	}
	for _, t := range tasks {
		roles = append(roles, t.Role)
		if slices.ContainsFunc(t.Acceptance, func(a plan.Acceptance) bool { return a.Judge != "" }) {
			roles = append(roles, run.JudgeRole)
		}
	}
	return roles
}
