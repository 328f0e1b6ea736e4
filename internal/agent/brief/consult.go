package brief

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// RoleRequest is what the brief of a planner, judge or reviewer needs beyond the
// state of its run.
type RoleRequest struct {
	Context
	Asked run.RoleAsked
	Roles role.Registry
	// Files is every path in the repository, for the planner.
	Files []string
	// CommonCode describes the packages and files that most others use, for the planner.
	CommonCode string
	Workflows  map[string]plan.Workflow
	// Patch is the change under review.
	Patch string
	// PatchSinceReview is what has changed since this reviewer last looked. If it is set, it
	// is shown in place of Patch.
	PatchSinceReview string
	// Unchanged says that nothing has, so neither is shown.
	Unchanged bool
}

// ForRoleRequest returns the brief of an agent that answers with data. The task is
// nil for the planner and the final review. There is no FollowUp, since each
// consultation is a new conversation.
//
// The form of the answer is given here and not by the role, so it holds for a
// prompt that the user wrote. It comes last, in a shape that does not parse: an
// agent that only repeats its prompt has approved nothing.
func ForRoleRequest(s *run.State, t *run.Task, c RoleRequest) Brief {
	facts := consultFacts{RoleRequest: c, Role: c.Roles[c.Asked.Role], Run: s, Task: t}
	instructions := []string{"role", "consulting", "sandbox", "quoting", "rules", "guide"}
	var prompt []string
	switch {
	case c.Asked.Verdict.Kind == run.FromPlanner:
		instructions = slices.Insert(instructions, 1, "plan-format")
		prompt = []string{"plan", "layout", "map", "memories", "plan-gates", "plan-bounds", "roles", "workflows", "repair", "plan-answer"}
	case c.Asked.Verdict.Kind == run.FromJudge:
		prompt = []string{"judge", "change", "repair", "verdict"}
	case t != nil:
		prompt = []string{"review", "run", "decisions", "change", "open", "repair", "findings"}
	default:
		prompt = []string{"final", "outcomes", "decisions", "change", "open", "repair", "findings"}
	}
	return compose(facts, c.MaxTokens, instructions, prompt, nil)
}

// consultFacts is what the templates of a consultation see.
type consultFacts struct {
	RoleRequest
	Role role.Role
	Run  *run.State
	Task *run.Task
}

func (f consultFacts) Layout() string { return layout(f.Files) }

func (f consultFacts) Gates() []quotation { return gates(f.Run) }

func (f consultFacts) Decisions() []quotation { return decisions(f.Run) }

func (f consultFacts) Spec() []quotation { return spec(f.Task) }

// Registry describes the roles that can take tasks.
func (f consultFacts) Registry() string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(f.Roles)) {
		r := f.Roles[name]
		if !r.TakesTasks() {
			continue
		}
		entry := name + ": " + r.GoodAt
		if r.ReadOnly {
			entry += " (read-only)"
		}
		own := slices.DeleteFunc(slices.Clone(r.Tools), role.IsBuiltInTool)
		for _, detail := range []struct {
			label string
			names []string
		}{{"paths", r.Paths}, {"further tools", own}, {"starts a task by itself on the topics", r.Subscribe}} {
			if len(detail.names) > 0 {
				entry += "\n  " + detail.label + ": " + strings.Join(detail.names, ", ")
			}
		}
		all = append(all, entry)
	}
	return strings.Join(all, "\n")
}

// Procedures describes each workflow by its steps.
func (f consultFacts) Procedures() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f.Workflows)) {
		fmt.Fprintf(&text, "%s: %s\n", name, f.Workflows[name].Description)
		for _, step := range f.Workflows[name].Steps {
			fmt.Fprintf(&text, "  %s (%s", step.ID, step.Role)
			if len(step.DependsOn) > 0 {
				fmt.Fprintf(&text, ", after %s", english.List(step.DependsOn))
			}
			fmt.Fprintf(&text, "): %s\n", step.Goal)
		}
	}
	return text.String()
}

// Outcomes says how each task ended. Gaps come first, so that no bound hides one.
func (f consultFacts) Outcomes() []quotation {
	var gaps, done []quotation
	for _, t := range f.Run.Tasks {
		asked := quotation{fmt.Sprintf("Task %s (%s) is %s. Its goal was", t.ID, t.Role, t.Phase), t.Goal}
		if t.Phase == run.Done {
			done = append(done, asked, quotation{"Its final answer", t.Output()}, quotation{"The risks that it reported", bullets(t.Report().Risks)})
		} else if !t.Dropped {
			gaps = append(gaps, asked, quotation{"The reason", t.Reason})
		}
	}
	return append(gaps, done...)
}

// Open lists the reviewer's must-fix findings of its last round.
func (f consultFacts) Open() string {
	reviews := f.Run.FinalReview.Reviews
	if f.Task != nil {
		reviews = f.Task.Latest().Reviews
	}
	var open []string
	for _, finding := range reviews[f.Role.Name].Open {
		open = append(open, finding.String())
	}
	return bullets(open)
}

// Repair is nil unless an earlier answer could not be used. A crash is no answer.
func (f consultFacts) Repair() *run.UnusableAnswers {
	subject := run.Subject{Verdict: f.Asked.Verdict}
	if f.Task != nil {
		subject.Task = f.Task.ID
	}
	if repair := f.Run.Unusable[subject]; repair.Tries > 0 || repair.Answer != "" {
		return &repair
	}
	return nil
}
