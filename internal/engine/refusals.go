package engine

import (
	"context"
	"fmt"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/run"
)

// Refusals returns a reporter that passes on to found what the sandbox refuses.
func (e *Engine) Refusals(found func(run.SandboxRefusal)) refusal.Reporter {
	return refusal.Reporter{Environ: e.Environ, Checkout: e.Repo.Root, Mask: e.Checker.Mask, Found: found}
}

// recordRefusals returns a reporter that writes to the run's log.
func (j *job) recordRefusals(ctx context.Context) refusal.Reporter {
	return j.Refusals(func(r run.SandboxRefusal) {
		var keeps bool
		r.Task = j.Task
		j.view(ctx, func(s *run.State) { keeps = s.WouldRecord(r) })
		if keeps {
			j.post(ctx, run.SandboxRefused{Job: j.ID, SandboxRefusal: r})
		}
	})
}

// sandboxKey changes when the settings of the sandbox do. It is empty for the default ones.
func (e *Engine) sandboxKey() string {
	text := fmt.Sprintf("%+v", e.Settings.Sandbox)
	if text == fmt.Sprintf("%+v", config.Sandbox{}) {
		return ""
	}
	return digest(text)[:16]
}
