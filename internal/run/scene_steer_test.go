package run_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// steer plays a person who amends a run, takes a task over or syncs, and the look at the base branch.
func (s *scene) steer(verb, rest string) bool {
	name, text, _ := strings.Cut(rest, " ")
	task := plan.ID(name)
	switch verb {
	case "amend":
		text, confirm := strings.CutPrefix(rest, "--confirm ")
		s.post(run.Amend{Text: text, Confirm: confirm})
	case "revise": // to the written plan
		s.post(run.RevisePlan{Plan: *s.writtenPlan()})
	case "see": // a task's question, or the run's question of a kind
		for _, need := range report.Needs(s.State) {
			if need.Task == task || string(need.Kind) == name {
				s.seen = run.QuestionID(need.ID)
			}
		}
	case "as-seen": // then a verb and a note, which answer the question that was seen last
		s.post(run.Answer{Verb: run.Verb(name), Question: s.seen, Note: text})
	case "as-written": // then how long ago, a verb and a task
		ago, err := time.ParseDuration(name)
		s.check(err)
		verb, about, _ := strings.Cut(text, " ")
		s.post(run.Answer{Verb: run.Verb(verb), Task: plan.ID(about), Written: s.now.Add(-ago)})
	case "edit-plan", "edit-and-approve": // the plan that was seen, to the written plan with this goal
		p := s.writtenPlan()
		if p.Goal = rest; verb == "edit-plan" {
			s.post(run.EditPlan{Plan: *p, Question: s.seen})
		} else {
			s.post(run.Answer{Verb: run.Approve, Question: s.seen, Plan: p})
		}
		s.told = append(s.told, fmt.Sprintf("the goal is %q, and the ticket's is %q", s.Goal, s.RequestedGoal()))
	case "take":
		s.post(run.Take{Task: task, By: "Ada"})
	case "folder": // is filled, or brought up to date
		s.post(run.FolderOpened{Task: task, Path: "/folder", Onto: s.Head, BuildsOn: s.StartOf(s.Task(task)).BuildsOn, Tree: change.Change{Before: s.Head, After: s.Head}})
	case "submit": // then --to-agent, or a note. The command finish ends the job that checks the files.
		submission := run.Submission{Task: task, ToAgent: text == "--to-agent", Note: strings.TrimPrefix(text, "--to-agent")}
		if taken := s.Task(task).Takeover; taken != nil && taken.Folder != nil {
			submission.Change = taken.Folder.Tree
		}
		s.post(submission)
	case "sync":
		s.post(run.Sync{})
	case "base-is": // merged, or at a commit
		outcome := run.BaseChecked{Job: find[run.BaseCheckStarted](s, "").ID, Name: "main"}
		if rest != "merged" {
			outcome.Theirs = change.Change{Before: s.Base, After: change.Commit(rest)}
		}
		s.post(outcome)
	case "directions":
		for _, d := range s.Directions {
			s.told = append(s.told, fmt.Sprintf("%s%s: %q", d.Kind, when(d.Task != "", " to "+string(d.Task)), d.Text))
		}
	case "evidence": // of a task's question, or of the run's first
		q := s.Questions
		if t := s.Task(task); t != nil {
			q = []run.Question{*t.Question}
		}
		s.told = append(s.told, strings.Split(q[0].Evidence, "\n")...)
	case "goal-of":
		s.told = append(s.told, s.Task(task).Goal, s.Task(task).Background)
	case "inbox-of":
		for _, b := range s.Task(task).Setbacks {
			s.told = append(s.told, "setback: "+b.Summary)
		}
		for _, m := range s.Task(task).Unread() {
			s.told = append(s.told, "mail: "+m.Text)
		}
	default:
		return false
	}
	return true
}
