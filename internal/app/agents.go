package app

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc/pinned"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/run/fleet"
)

// verifyAgents makes sure that each agent which the run needs on this machine can start, before anything is
// spent. If an agent's adapter is missing, it calls install, which may be nil.
func (l *launch) verifyAgents(ctx context.Context, install func(*pinned.Missing) error) error {
	var roles []string
	var resumed bool
	if err := l.log.View(ctx, func(s *run.State) { roles, resumed = append(rolesNeeded(s, l.opened), l.roles...), s.Seq > 0 }); err != nil {
		return err
	}
	var workers []fleet.Worker
	if l.engine.Exchange != nil {
		var err error
		if workers, err = l.Store.Workers(ctx); err != nil {
			return err
		}
	}
	var names []string
	for _, name := range roles {
		if l.engine.Placement().RoleIsRemote(name, workers) {
			continue
		}
		rules := l.opened.Rules
		names = slices.Concat(names, rules.WithFallbacks(rules.Roles[name].Agent), rules.WithFallbacks(rules.Roles[name].LastAgent))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name == "" {
			continue
		}
		_, err := l.engine.Agents.Get(ctx, name)
		if missing, ok := errors.AsType[*pinned.Missing](err); ok && install != nil {
			if err = install(missing); err == nil {
				_, err = l.engine.Agents.Get(ctx, name)
			}
		}
		// A run waits for a provider that is away. But if a person has just started a new run, and nothing could
		// take the agent's place, the likely cause is a wrong address.
		mayWait := resumed || l.opened.Rules.Hosted || l.opened.Rules.Fallbacks[name] != "" || l.isFallback(name)
		if err != nil && (!mayWait || !errors.Is(err, agent.ErrAway)) {
			return err
		}
	}
	return nil
}

func (l *launch) isFallback(agent string) bool {
	return slices.Contains(slices.Collect(maps.Values(l.opened.Rules.Fallbacks)), agent)
}

// rolesNeeded returns the roles whose agents the run may start once it is opened.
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
	if len(tasks) == 0 || s.OpenAmendment() != nil {
		roles = append(roles, run.PlannerRole, plan.DefaultRole)
	}
	// The planner, an agent or a finding may add a task for any role, so roles with their own agent count too.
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
