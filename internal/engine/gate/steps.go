package gate

import (
	"github.com/symphony/symphony/internal/config/gatespec"
)

// Narrowing returns a gate's command for the affected packages only. It returns the gate's own command if
// the gate cannot be narrowed, and "" if none of the gate's packages is affected.
type Narrowing func(gatespec.Gate) string

// Steps returns the gate runs that a commit needs in order to land.
func Steps(gates []gatespec.Gate, narrow Narrowing, affectedOnly bool) []Step {
	if affectedOnly {
		return AffectedOnly(gates, narrow)
	}
	return inFull(gates, narrow)
}

// inFull returns the steps that run every gate in full. For quick feedback, consecutive
// gates that can be narrowed all run for the affected packages before any of them runs in full.
func inFull(gates []gatespec.Gate, narrow Narrowing) (steps []Step) {
	var waiting []Step
	for _, g := range gates {
		if g.Narrow.Run == "" { // Later gates may need what this gate builds.
			steps, waiting = append(append(steps, waiting...), Step{Gate: g}), nil
			continue
		}
		waiting = append(waiting, Step{Gate: g})
		if command := narrow(g); command != "" && command != g.Run {
			g.Run = command
			steps = append(steps, Step{Gate: g, Early: true})
		}
	}
	return append(steps, waiting...)
}

// AffectedOnly returns the steps that run the gates for the affected packages alone.
func AffectedOnly(gates []gatespec.Gate, narrow Narrowing) (steps []Step) {
	for _, g := range gates {
		if g.Run = narrow(g); g.Run != "" {
			steps = append(steps, Step{Gate: g})
		}
	}
	return steps
}
