package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Team is what sets one benchmark's settings apart from another's.
type Team struct {
	// Agent and Gate are shell commands. Without a Gate there is none.
	Agent, Gate string
	// Zero leaves either at Symphony's default.
	Agents, ParallelGates int
	// Reviewed turns the default reviews on, and Agent must then answer them.
	Reviewed bool
	// NoSpeculation turns working ahead off.
	NoSpeculation bool
	// Waived names the built-in checks that are made, but send no work back.
	Waived []string
}

// settings leaves nothing to be found from the repository.
func (t Team) settings() map[string]any {
	s := map[string]any{
		"agents": map[string]any{"default": map[string]string{"command": t.Agent}},
		"env":    []string{"LAB"}, "sandbox": map[string]string{"write": "$LAB"},
		"gates": []string{}, "setup": []string{}, "regenerate": struct{}{},
	}
	if t.Gate != "" {
		s["gates"] = []string{t.Gate}
	}
	if !t.Reviewed {
		s["review"] = false
	}
	if t.NoSpeculation {
		s["speculate"] = false
	}
	var waivers []map[string]string
	for _, check := range t.Waived {
		waivers = append(waivers, map[string]string{"check": check, "reason": "a script cannot fix it"})
	}
	if waivers != nil {
		s["checks"] = map[string]any{"waive": waivers}
	}
	if t.Agents > 0 {
		s["parallel"] = t.Agents
	}
	if t.ParallelGates > 0 {
		s["parallelGates"] = t.ParallelGates
	}
	return s
}

// Prepare writes the plan and the settings that [Lab.Run] uses.
func (l *Lab) Prepare(tasks []plan.Task, team Team) error {
	return errors.Join(l.WriteJSON("plan.json", plan.Plan{Goal: "Benchmark", Tasks: tasks}), l.WriteJSON("settings.json", team.settings()))
}

// WriteJSON is [Lab.Write] for a value.
func (l *Lab) WriteJSON(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return l.Write(name, string(data))
}

// Symphony prepares a command of the binary.
func (l *Lab) Symphony(ctx context.Context, args ...string) *exec.Cmd {
	return l.Command(ctx, l.symphony, args...)
}

// Run prepares the command that starts or resumes a run.
func (l *Lab) Run(ctx context.Context, id run.ID, flags ...string) *exec.Cmd {
	return l.Symphony(ctx, append([]string{"run", "--id", string(id), "--plan", l.Path("plan.json"), "--config", l.Path("settings.json")}, flags...)...)
}

// Events returns a run's log.
func (l *Lab) Events(ctx context.Context, id run.ID) (events []run.Event, err error) {
	out, err := Output(l.Symphony(ctx, "events", string(id), "--json"))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(out) {
		var e run.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			return nil, fmt.Errorf("read the events of %q: %w", id, err)
		}
		events = append(events, e)
	}
	return events, nil
}
