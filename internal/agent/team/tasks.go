package team

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// answerFromState answers a call that only reads the run's state.
func (c *session) answerFromState(ctx context.Context, answer func(*run.State) (string, error)) (text string, err error) {
	viewErr := c.view(ctx, func(s *run.State) { text, err = answer(s) })
	return text, cmp.Or(viewErr, err)
}

type taskLine struct {
	ID    plan.ID   `json:"id"`
	You   bool      `json:"you,omitempty"`
	Role  string    `json:"role"`
	State run.Phase `json:"state"`
	Goal  string    `json:"goal"`
	Holds string    `json:"holds,omitempty"`
}

func (c *session) listTasks(ctx context.Context, _ struct{}) (string, error) {
	return c.answerFromState(ctx, func(s *run.State) (string, error) {
		// Tasks that hold a lease come first, in case the list is cut.
		var holding, others []*run.Task
		for _, t := range s.Tasks {
			if t.HoldsLease {
				holding = append(holding, t)
			} else {
				others = append(others, t)
			}
		}
		var text strings.Builder
		for i, t := range append(holding, others...) {
			if text.Len() > maxResult {
				fmt.Fprintf(&text, "[… %d more cut …]\n", len(s.Tasks)-i)
				break
			}
			goal, _, _ := strings.Cut(strings.TrimSpace(t.Goal), "\n")
			line := taskLine{ID: t.ID, You: t.ID == c.Task, Role: t.Role, Goal: fmt.Sprintf("%.160s", goal)}
			line.State, _ = report.TaskState(s, t)
			if t.HoldsLease {
				line.Holds = english.List(slices.Concat(t.LeasePatterns()...))
			}
			text.WriteString(compactJSON(line) + "\n")
		}
		return cmp.Or(strings.TrimSuffix(text.String(), "\n"), "The run has no tasks yet."), nil
	})
}

type readTaskArgs struct {
	ID plan.ID `json:"id" required:"true"`
}

func (c *session) readTask(ctx context.Context, a readTaskArgs) (string, error) {
	return c.answerFromState(ctx, func(s *run.State) (string, error) {
		t, err := s.Lookup(a.ID)
		if err != nil {
			return "", err
		}
		return brief.Task(s, t), nil
	})
}

// addTaskArgs only provides the schema of add_task, with the keys that agents need. The rules parse the
// arguments themselves, as they parse a task in a plan.
type addTaskArgs struct {
	ID          plan.ID   `json:"id" jsonschema:"A short name that no task has."`
	Goal        string    `json:"goal" jsonschema:"What it must achieve, for an agent that knows nothing of your task."`
	Role        string    `json:"role,omitempty" jsonschema:"The default is developer."`
	Writes      glob.Set  `json:"writes,omitempty" jsonschema:"Patterns of the paths that it changes."`
	Reads       glob.Set  `json:"reads,omitempty" jsonschema:"Patterns of the files that it builds on."`
	Background  string    `json:"background,omitempty"`
	Constraints []string  `json:"constraints,omitempty"`
	DependsOn   []plan.ID `json:"dependsOn,omitempty" jsonschema:"Tasks that must land before it. Not your own."`
}

func addTask(ctx context.Context, c *session, spec []byte) (string, error) {
	if _, err := c.post(ctx, run.AddTask{Job: c.Job, Spec: spec}); err != nil {
		return "", err
	}
	// The caller was not parked, so an earlier attempt has already added this task and waited for it.
	var added readTaskArgs
	if err := json.Unmarshal(spec, &added); err != nil {
		return "", err
	}
	text, err := c.readTask(ctx, added)
	return "You have added this task before, and need not wait again.\n\n" + text, err
}
