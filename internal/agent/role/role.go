// Package role defines the roles that agents work in, such as developer or reviewer. A role has a prompt, a
// list of tools, the paths that it may change, and the agent that plays it. [New] merges the built-in roles
// with those in the settings. The built-in prompts are the files in prompts/.
package role

import (
	"slices"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Role is a built-in or user-defined role, with its defaults filled in.
type Role struct {
	Name string
	// GoodAt describes the role to the planner, which uses it to assign tasks.
	GoodAt string
	Prompt string
	// Agent is the name of an agent in the settings. LastAgent, if set, names the agent for a task's last
	// attempt.
	Agent, LastAgent string
	// Paths limits the files that the role changes or, for a reviewer, reviews. If it is empty, there is no
	// limit.
	Paths glob.Set
	// Tools lists the tools that the role may call, with the shorthand "team" expanded.
	Tools []string
	// toolsListed is true if the settings list the tools. A reviewer then gets no others.
	toolsListed bool
	ReadOnly    bool
	Subscribe   []string
}

// TakesTasks reports whether a task can have this role. The planner and the judge only answer questions.
func (r Role) TakesTasks() bool { return r.Name != run.PlannerRole && r.Name != run.JudgeRole }

// ToolsFor returns the tools that both the role and a task allow. If taskTools is nil, the task allows all
// tools.
func (r Role) ToolsFor(taskTools []string) []string {
	if taskTools == nil {
		return slices.Clone(r.Tools)
	}
	wanted := expandTeam(taskTools)
	return slices.DeleteFunc(expandTeam(slices.Concat(r.Tools, wanted)), func(tool string) bool {
		return !Grants(r.Tools, tool) || !Grants(wanted, tool)
	})
}

// Policy returns what an agent in this role may do with its own tools, on a task that allows taskTools.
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

// AnswerPolicy returns what an agent in this role may do with its own tools while it plans, judges or reviews.
// Unless the settings list its tools, a judge or reviewer may run commands and write scratch files, so that it
// can confirm what it suspects.
func (r Role) AnswerPolicy() agent.Policy {
	listed := r.Policy(nil)
	switch {
	case r.Name == run.PlannerRole || r.toolsListed && !listed.Shell:
		return agent.Policy{Read: listed.Read, Shell: listed.Shell, ReadOnly: true}
	case r.toolsListed:
		return agent.Policy{Read: listed.Read, Write: listed.Write, Shell: true, Throwaway: true}
	}
	return agent.Policy{Read: true, Write: true, Shell: true, Throwaway: true}
}

// Registry holds every role by name.
type Registry map[string]Role

// Rules converts the roles to the form that package run uses.
func (r Registry) Rules() map[string]run.Role {
	rules := make(map[string]run.Role, len(r))
	for name, role := range r {
		rules[name] = run.Role{
			// A task may list the shorthand "team" too. It then gets those team tools that its role has.
			Role:  plan.Role{Paths: role.Paths, ReadOnly: role.ReadOnly, Tools: append(slices.Clone(role.Tools), Team)},
			Agent: role.Agent, LastAgent: role.LastAgent, Subscribe: role.Subscribe,
			OutsideTools: slices.DeleteFunc(slices.Clone(role.Tools), IsBuiltInTool),
		}
	}
	return rules
}
