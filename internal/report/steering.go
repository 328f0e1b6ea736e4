package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Amendment is a person's change to the goal, and what became of it.
type Amendment struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
	// ReplacesGoal is true if Text is a whole new goal, as after the edit of a ticket.
	ReplacesGoal bool   `json:"replacesGoal,omitempty"`
	From         string `json:"from,omitempty"`
	// About quotes the line of a change that Text comments on. An agent may have written it.
	About string `json:"about,omitempty"`
	// Outcome is empty while the amendment is open. Reason says why it was not applied, or why it changed no task.
	Outcome run.AmendmentOutcome `json:"outcome,omitempty"`
	Reason  string               `json:"reason,omitempty"`
	// These list the tasks that an applied amendment added, changed and dropped.
	Added   []plan.ID `json:"added,omitempty"`
	Changed []plan.ID `json:"changed,omitempty"`
	Dropped []plan.ID `json:"dropped,omitempty"`
}

func amendmentsOf(s *run.State) (all []Amendment) {
	for _, a := range s.Amendments {
		all = append(all, Amendment{
			Number: a.Number, Text: cmp.Or(a.Goal, a.Text), ReplacesGoal: a.Goal != "", From: a.From, About: a.About, Outcome: a.Outcome, Reason: a.Reason,
			Added: a.Revision.Added, Changed: changedTasks(a.Revision), Dropped: a.Revision.Dropped,
		})
	}
	return all
}

// OnlyTakenTasksWait reports whether the run has stopped only because people still work on tasks that they took.
// Its state is then escalated, but nothing has gone wrong.
func (s Status) OnlyTakenTasksWait() bool {
	taken := func(t TaskStatus) bool { return t.Question != nil && t.Question.Kind == run.Taken }
	troubled := func(t TaskStatus) bool { return t.State == run.Failed || t.Question != nil && !taken(t) }
	return s.State == run.RunEscalated && len(s.Questions) == 0 && slices.ContainsFunc(s.Tasks, taken) && !slices.ContainsFunc(s.Tasks, troubled)
}

// OnlyTakenTasksWait is as [Status.OnlyTakenTasksWait].
func (s Summary) OnlyTakenTasksWait() bool {
	other := func(n Need) bool { return n.Kind != run.Taken }
	return s.State == run.RunEscalated && len(s.Needs) > 0 && !slices.ContainsFunc(s.Needs, other) && s.PlannedTasks[run.Failed] == 0
}

// PersonName returns the name in "Name <email>", or the address if there is no name.
func PersonName(person string) string {
	name, address, _ := strings.Cut(person, "<")
	return cmp.Or(strings.TrimSpace(name), strings.TrimSuffix(address, ">"), "a person")
}

// DescribeDirection says in a few words how a person gave a direction, and then quotes them. It quotes
// nothing but the person's own words.
func DescribeDirection(d run.Direction) string {
	var text string
	switch d.Kind {
	case run.ByAmendment:
		text = "amended the goal"
	case run.ByGoalEdit:
		text = "edited the goal"
	case run.ByMessage:
		text = "told " + string(cmp.Or(d.Task, "the run"))
	case run.ByAnswer:
		if text = "replied"; d.Verb != "" {
			text = "answered " + string(d.Verb)
		}
	case run.ByWaiver:
		text = "waived " + english.Count(strings.Count(d.About, "\n")+1, "finding")
	}
	if d.Task != "" && d.Kind != run.ByMessage {
		text += " on " + string(d.Task)
	}
	if d.From != "" {
		text += " (" + d.From + ")"
	}
	return withDetail(text, d.Text)
}

func withDetail(text, detail string) string {
	if strings.TrimSpace(detail) == "" {
		return text
	}
	return text + ": " + detail
}

// describeSteering describes the events of amending a run, taking over a task and merging the base branch.
func describeSteering(e run.Event) (tone Tone, text, evidence string) {
	switch b := e.Body.(type) {
	case run.Direction: // Another event has quoted the person.
		return Faint, fmt.Sprintf("every later prompt has this %s, and it outranks the goal", b.Kind), ""
	case run.Amend:
		if b.Goal != "" {
			return Plain, cmp.Or(b.From, "a person") + " amends the run with an edited goal", ""
		}
		return Plain, cmp.Or(b.From, "a person") + " amends the run: " + b.Text, ""
	case run.AmendmentProposed: // A question follows, which shows the change.
		return Faint, "the planner proposes an amended plan", ""
	case run.AmendmentEnded:
		if b.Outcome == run.AmendmentApplied {
			return Good, fmt.Sprintf("amendment %d is applied", b.Number), b.Reason
		}
		return Attention, withDetail(fmt.Sprintf("amendment %d is %s, and changes nothing", b.Number, b.Outcome), b.Reason), ""
	case run.TaskStuck:
		return Attention, "stuck, so the planner may reshape it: " + b.Text, ""
	case run.Take:
		return Plain, "taken by " + PersonName(b.By), ""
	case run.FolderOpened:
		return Plain, "its folder is ready: " + b.Path, ""
	case run.Submission:
		if b.ToAgent {
			return Plain, withDetail("submitted, for its agent to go on from", b.Note), ""
		}
		return Plain, withDetail("submitted", b.Note), ""
	case run.Sync:
		return Plain, "a person asks to merge the base branch", ""
	case run.BaseChecked:
		if b.Problem == "" && b.Theirs.After != "" { // A notice tells of a problem.
			return Plain, fmt.Sprintf("the base branch %s has moved, to %s", b.Name, b.Theirs.After.Short()), ""
		}
	}
	return Plain, "", ""
}

// changedTasks returns the tasks that a revised plan describes anew.
func changedTasks(b run.PlanAccepted) (changed []plan.ID) {
	for _, t := range b.Tasks {
		if !slices.Contains(b.Added, t.ID) {
			changed = append(changed, t.ID)
		}
	}
	return changed
}

// describeRevision says which tasks a revised plan adds, changes and drops.
func describeRevision(b run.PlanAccepted) string {
	var parts []string
	list := func(verb string, tasks []plan.ID) {
		if len(tasks) > 0 {
			parts = append(parts, verb+" "+english.List(tasks))
		}
	}
	list("added", b.Added)
	list("changed", changedTasks(b))
	list("dropped", b.Dropped)
	return withDetail("plan revised", strings.Join(parts, "; "))
}

// revisedGoals has a line for each task that a revised plan adds or changes.
func revisedGoals(b run.PlanAccepted) string {
	var lines []string
	for _, t := range b.Tasks {
		lines = append(lines, fmt.Sprintf("%s: %s", t.ID, OneLine(t.Goal, 200)))
	}
	return strings.Join(lines, "\n")
}

// describePurpose returns the words that follow a role's name: a judge's criterion, or why the planner revises the plan.
func describePurpose(p run.RoleAsked) string {
	switch {
	case p.Verdict.Kind == run.FromJudge:
		return ": " + english.Shorten(p.Verdict.About, 60)
	case p.Amendment > 0:
		return fmt.Sprintf(" about amendment %d", p.Amendment)
	case p.Reshape != "":
		return fmt.Sprintf(" about the stuck task %s", p.Reshape)
	case len(p.Ahead) > 0:
		return ", ahead of the landing of " + english.List(p.Ahead)
	case len(p.Covers) > 0:
		return ", also for the " + english.List(p.Covers)
	}
	return ""
}
