package builtin

import "github.com/symphony/symphony/internal/agent"

// WithMaxSteps returns the agent with another limit on steps.
func WithMaxSteps(a agent.Agent, steps int) agent.Agent {
	b := a.(builtin)
	b.maxSteps = steps
	return b
}
