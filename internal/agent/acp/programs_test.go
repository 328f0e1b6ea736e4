package acp_test

import (
	"testing"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/acp"
	"github.com/symphony/symphony/internal/agent/agenttest"
	"github.com/symphony/symphony/internal/config"
)

// These tests run the real programs against a scripted model.

func newAgent(t *testing.T, cfg config.Agent, environ []string) agent.Agent {
	t.Helper()
	a, err := acp.New(cfg, environ, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, use := range agenttest.Programs {
		t.Run(use, func(t *testing.T) {
			t.Parallel()
			if !agenttest.Isolated(t) {
				return
			}
			agenttest.Conformance(t, agenttest.Subject{
				New: func(t *testing.T, model *agenttest.Model) (agent.Agent, []string) {
					environ := agenttest.Environ(t, model, use)
					return newAgent(t, config.Agent{Use: use}, environ), environ
				},
			})
		})
	}
}
