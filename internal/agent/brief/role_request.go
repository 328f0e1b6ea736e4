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

// RoleRequest holds the inputs to the brief of a planner, judge or reviewer that are not in the run's state.
type RoleRequest struct {
	Context
	Asked run.RoleAsked
	Roles role.Registry
	// Files is every path in the repository except credentials, for the planner.
	Files []string
	// CommonCode describes the packages and files that most others use, for the planner.
	CommonCode string
	Workflows  map[string]plan.Workflow
	// Patch is the change under review or, for the planner, the work so far of the task to reshape.
	Patch string
	// PatchSinceReview is what has changed since this reviewer's last review. If it is set, it is shown in
	// place of Patch.
	PatchSinceReview string
	// Unchanged is set if no file has changed since that review. Neither patch is shown then.
	Unchanged bool
}

// ForRoleRequest returns the brief of a planner, judge or reviewer, which answers with JSON. The task is nil
// for the planner and the final review. The brief has no FollowUp, because each request starts a new
// conversation.
//
// The brief gives the format of the answer, so the format also applies to a role whose prompt the user
// wrote. The format comes last, and is not valid JSON on purpose: an agent that only repeats its prompt then
// approves nothing.
func ForRoleRequest(s *run.State, t *run.Task, c RoleRequest) Brief {
	facts := requestFacts{RoleRequest: c, Role: c.Roles[c.Asked.Role], Run: s, Task: t}
	instructions := []string{"role", "covered-roles", "answering", "sandbox", "quoting", "rules", "guide"}
	if c.Asked.Verdict.Kind == run.FromPlanner {
		instructions = slices.Insert(instructions, 1, "plan-format")
	}
	directions, texts := s.Directions, goals(s, t)
	repository := []string{"layout", "map", "memories", "plan-gates", "plan-files", "roles"}
	var prompt []string
	switch {
	case c.Asked.Amendment > 0:
		facts.Amendment = s.Amendments[c.Asked.Amendment-1]
		directions, texts = s.DirectionsWithOpen(), append(texts, LongText{About: "The goal after the edit", Text: facts.Amendment.Goal})
		prompt = slices.Concat([]string{"amend", "long-texts", "progress", "decisions"}, repository, []string{"unusable-answer", "amend-answer"})
	case c.Asked.Reshape != "":
		facts.Stuck = s.Task(c.Asked.Reshape)
		texts = append(texts, LongText{About: "The task as planned", Text: planJSON(facts.Stuck)})
		prompt = slices.Concat([]string{"reshape", "long-texts", "progress", "decisions"}, repository, []string{"reshape-answer"})
	case c.Asked.Verdict.Kind == run.FromPlanner:
		prompt = slices.Concat([]string{"plan", "long-texts"}, repository, []string{"workflows", "unusable-answer", "plan-answer"})
	case c.Asked.Verdict.Kind == run.FromJudge:
		prompt = []string{"judge", "run", "long-texts", "change", "unusable-answer", "verdict"}
	case t != nil:
		prompt = []string{"review", "run", "long-texts", "decisions", "change", "open-findings", "waived-findings", "unusable-answer", "findings"}
	default:
		prompt = []string{"final-review", "long-texts", "outcomes", "decisions", "change", "open-findings", "waived-findings", "unusable-answer", "findings"}
	}
	var reader plan.ID
	if t != nil {
		reader = t.ID
	}
	facts.Record, prompt = newRecord(directions, reader, c.LongTextDir), slices.Insert(prompt, 0, "directions")
	return facts.Record.attachTo(withLongTexts(c.LongTextDir, texts, func(named []LongText) Brief {
		facts.LongTexts = named
		return compose(facts, facts.Record.widen(c.MaxTokens), instructions, prompt, nil)
	}))
}

// requestFacts is the data for the templates of a [RoleRequest].
type requestFacts struct {
	RoleRequest
	Role      role.Role
	Run       *run.State
	Task      *run.Task
	Record    record
	LongTexts []LongText
	// Amendment or Stuck is set if the planner is asked to revise the plan.
	Amendment *run.Amendment
	Stuck     *run.Task
}

// Has reports whether the role has a tool.
func (f requestFacts) Has(tool string) bool { return slices.Contains(f.callable(f.Role.Tools), tool) }

// CoveredRoles returns the further roles for which a review stands.
func (f requestFacts) CoveredRoles() (roles []role.Role) {
	for _, name := range f.Asked.Covers {
		roles = append(roles, f.Roles[name])
	}
	return roles
}

func (f requestFacts) Layout() string { return layout(f.Files) }

func (f requestFacts) Gates() []quotation { return gates(f.Run) }

func (f requestFacts) Decisions() []quotation { return decisions(f.Run) }

func (f requestFacts) Spec() []quotation { return spec(f.Task) }

// ByPerson reports whether a person wrote the work under review.
func (f requestFacts) ByPerson() bool { return f.Task.Latest().Author.Person != "" }

func (f requestFacts) Risks() string { return bullets(f.Task.Report().Risks) }

// RoleList describes the roles that can take tasks.
func (f requestFacts) RoleList() string {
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

// WorkflowList describes each workflow and its steps.
func (f requestFacts) WorkflowList() string {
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

// Outcomes says how each task ended. Tasks that are not done come first, so that a size limit never cuts
// them.
func (f requestFacts) Outcomes() []quotation {
	var gaps, done []quotation
	for _, t := range f.Run.Tasks {
		switch {
		case t.Phase == run.Done:
			done = append(done, delivered(t, "done")...)
		case slices.Contains(f.Asked.Ahead, t.ID):
			done = append(done, delivered(t, "about to land")...)
		case !t.Dropped:
			gaps = append(gaps, goalOf(t, string(t.Phase)), quotation{"The reason", t.Reason})
		}
	}
	return append(gaps, done...)
}

func goalOf(t *run.Task, state string) quotation {
	return quotation{fmt.Sprintf("Task %s (%s) is %s. Its goal was", t.ID, t.Role, state), t.Goal}
}

// delivered describes a task whose work is part of the run's change.
func delivered(t *run.Task, state string) []quotation {
	if t.LastEnded().Author.Person != "" {
		state += ", by a person"
	}
	return []quotation{goalOf(t, state), {"Its final answer", t.Output()}, {"The risks that it reported", bullets(t.Report().Risks)}}
}

// OpenFindings lists the must-fix findings of the reviewer's last round.
func (f requestFacts) OpenFindings() string {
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

// WaivedFindings lists the findings that a person has waived, with the numbers by which a reviewer names them.
func (f requestFacts) WaivedFindings() string {
	var all []string
	for i, w := range f.Run.WaivedFindings {
		all = append(all, fmt.Sprintf("%d. %s", i+1, strings.Join(strings.Fields(w.String()), " ")))
	}
	return strings.Join(all, "\n")
}

// UnusableAnswer returns the role's earlier answer that could not be used, or nil if there is none. A crash
// does not count as an answer.
func (f requestFacts) UnusableAnswer() *run.UnusableAnswers {
	subject := run.Subject{Verdict: f.Asked.Verdict}
	if f.Task != nil {
		subject.Task = f.Task.ID
	}
	if unusable := f.Run.Unusable[subject]; unusable.Tries > 0 || unusable.Answer != "" {
		return &unusable
	}
	return nil
}
