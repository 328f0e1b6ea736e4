package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/agent/acp"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// checkAgents shakes hands with each agent that the run will need, before
// anything is spent, and says who pays.
func (l *launch) checkAgents(ctx context.Context) error {
	l.engine.Agents.Checked = func(name, about string) { l.screen.Field("agent", name+": "+about) }
	var roles []string
	if err := l.log.View(ctx, func(s *run.State) { roles = rolesNeeded(s, l.opened) }); err != nil {
		return err
	}
	var names []string
	for _, name := range roles {
		names = append(names, l.opened.Rules.Roles[name].Agent, l.opened.Rules.Roles[name].LastAgent)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name == "" {
			continue
		}
		_, err := l.engine.Agents.Get(ctx, name)
		var missing *acp.MissingAdapter
		if errors.As(err, &missing) && l.agree(fmt.Sprintf("Symphony drives that agent through the npm package %s@%s. Install it?", missing.Package, missing.Version)) {
			if err = acp.Install(ctx, missing, l.environ, l.err); err == nil {
				_, err = l.engine.Agents.Get(ctx, name)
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
	case s.End.Stage == run.RunDone && opened.Plan == nil:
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
