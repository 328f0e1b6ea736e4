// Package role holds the team's specialists: what each is good at, what it is
// told, and what it may do. The built-in prompts are the files in prompts/.
package role

import (
	"slices"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Role is a built-in role or one of the user's, with its defaults filled in.
type Role struct {
	Name string
	// GoodAt is what the planner assigns tasks by.
	GoodAt string
	Prompt string
	// Agent names an agent of the settings. LastAgent, if set, takes a task's
	// last attempt.
	Agent, LastAgent string
	// Paths bounds what the role changes or, for a reviewer, looks at. Empty
	// means anywhere.
	Paths glob.Set
	// Tools has the shorthand for the team's tools written out.
	Tools     []string
	ReadOnly  bool
	Subscribe []string
}

// TakesTasks is false for the roles that are only ever consulted.
func (r Role) TakesTasks() bool { return r.Name != run.PlannerRole && r.Name != run.JudgeRole }

// ToolsFor returns the tools that both the role and a task allow. A task whose
// list is nil allows all.
func (r Role) ToolsFor(taskTools []string) []string {
	if taskTools == nil {
		return slices.Clone(r.Tools)
	}
	wanted := expand(taskTools)
	return slices.DeleteFunc(expand(slices.Concat(r.Tools, wanted)), func(tool string) bool {
		return !Grants(r.Tools, tool) || !Grants(wanted, tool)
	})
}

// Policy returns what an agent may do with its own tools on a task.
func (r Role) Policy(taskTools []string) agent.Policy {
	tools := r.ToolsFor(taskTools)
	return agent.Policy{
		Read:     slices.Contains(tools, Read),
		Write:    slices.Contains(tools, Write) && !r.ReadOnly,
		Shell:    slices.Contains(tools, Shell),
		ReadOnly: r.ReadOnly,
		Paths:    r.Paths,
	}
}

// Registry holds every role by name.
type Registry map[string]Role

// Rules returns what a run's rules need to know of the roles.
func (r Registry) Rules() map[string]run.Role {
	rules := make(map[string]run.Role, len(r))
	for name, role := range r {
		rules[name] = run.Role{
			// A task may use the shorthand too: it narrows to what its role has.
			Role:  plan.Role{Paths: role.Paths, ReadOnly: role.ReadOnly, Tools: append(slices.Clone(role.Tools), Team)},
			Agent: role.Agent, LastAgent: role.LastAgent, Subscribe: role.Subscribe,
		}
	}
	return rules
}
