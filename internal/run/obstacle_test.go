package run_test

import (
	"fmt"
	"testing"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func TestObstacles(t *testing.T) {
	raise := func(kind run.QuestionKind) run.Input { return run.RaiseObstacle{Question: run.Question{Kind: kind}} }
	delivery, feedback, resume := raise(run.DeliveryFailed), raise(run.FeedbackLimit), raise(run.CannotResume)
	retry, skip, gone := run.Answer{Verb: run.Retry}, run.Answer{Verb: run.Skip}, run.QuestionWithdrawn{Kind: run.DeliveryFailed}
	ended := func(status run.Status) run.Body { return run.Ended{Status: status} }
	cancelled, escalated, pending, paused := ended(run.RunCancelled), ended(run.RunEscalated), ended(run.RunPending), ended(run.RunPaused)
	refused := run.SlotsRefused{Reason: "spent"}
	because := func(evidence string) run.Input {
		return run.RaiseObstacle{Question: run.Question{Kind: run.DeliveryFailed, Evidence: evidence}}
	}
	type history = []any
	for _, c := range []struct {
		name string
		// given holds inputs, and events that no input causes directly.
		given history
		// want lists the run's needs, how often a person was asked, and whether the run needs resuming.
		want string
	}{
		{"a run that is over has the question, once", history{cancelled, delivery, delivery}, "[delivery] 1 false"},
		{"the question outlasts the end of the run", history{escalated, delivery, ended(run.RunDone)}, "[delivery] 1 false"},
		{"it is asked again after retry", history{cancelled, delivery, retry, delivery}, "[delivery] 2 false"},
		{"it is not asked again after skip", history{cancelled, delivery, skip, delivery}, "[] 1 false"},
		{"skip lasts until the cause is gone", history{cancelled, delivery, skip, gone, delivery}, "[delivery] 2 false"},
		{"a new cause replaces the question", history{cancelled, because("timed out"), because("protected")}, "[delivery] 2 false"},
		{"another commit or time is no new cause", history{cancelled, because("1f0e refused at 9:00"), because("ab7c refused at 9:05")}, "[delivery] 1 false"},
		{"skip covers a new cause", history{cancelled, because("timed out"), skip, because("protected")}, "[] 1 false"},
		{"it can be withdrawn", history{cancelled, delivery, feedback, gone}, "[feedback] 2 false"},
		{"an answer that fits two is refused", history{cancelled, delivery, feedback, skip}, "[delivery feedback] 2 false"},
		{"an answer does not resume an escalated run", history{escalated, delivery, retry}, "[stopped] 1 false"},

		{"a run with work and no process says so", history{pending}, "[stopped] 0 true"},
		{"unless a server will resume it", history{run.Opened{Rules: run.Rules{Hosted: true}}, pending}, "[] 0 true"},
		{"or it only plans", history{run.Opened{PlanOnly: true}, pending}, "[] 0 false"},
		{"a run with work may be unable to resume", history{pending, resume}, "[resume] 1 true"},
		{"a run without work is not asked that", history{cancelled, resume}, "[] 0 false"},
		{"cancelling the run ends that question", history{pending, resume, cancelled}, "[] 1 false"},
		{"so does resuming it", history{pending, resume, run.Opened{}}, "[] 1 false"},

		{"a spent daily budget pauses a run", history{refused, paused}, "[budget] 0 false"},
		{"a raised budget resumes it", history{refused, paused, run.SlotsAllowed{}}, "[budget] 0 true"},
		{"but not a run that has spent its own budget", history{paused, run.SlotsAllowed{}}, "[budget] 0 false"},
		{"nor a run that was cancelled since", history{refused, paused, cancelled, run.SlotsAllowed{}}, "[] 0 false"},
	} {
		s, asked := run.NewState(), 0
		for _, step := range append(history{run.Created{ID: "r"}}, c.given...) {
			switch step := step.(type) {
			case run.Created, run.Opened, run.Ended, run.SlotsRefused:
				s.Apply(run.Event{Seq: s.Seq + 1, Time: epoch, Body: step.(run.Body)})
			case run.Input:
				decision, _ := run.Decide(s, step, epoch) // What is refused shows in the result.
				for _, e := range decision.Events {
					if _, ok := e.Body.(run.PersonAsked); ok {
						asked++
					}
				}
			}
		}
		var kinds []run.QuestionKind
		for _, need := range report.Needs(s) {
			kinds = append(kinds, need.Kind)
		}
		if got := fmt.Sprintf("%v %d %v", kinds, asked, s.NeedsResume(epoch)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
