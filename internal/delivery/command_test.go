package delivery

import (
	"reflect"
	"testing"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func TestWhoMayGiveCommands(t *testing.T) {
	const text = "/symphony continue"
	relay := postInput{run.Relayed{Key: text, From: "ada", Input: run.Continued{}}}
	testSteps(t, []stepCase{
		{"a trusted person, on the ticket", facts{working, ticketComment(ada, text)}, relay},
		{"a trusted person, on the pull request", facts{pullOpen, pullComment(ada, text)}, relay},
		{"a trusted person, while the run is at a terminal", facts{working, atTerminal, ticketComment(ada, text)}, relay},
		{"not a stranger, on the ticket", facts{working, ticketComment(stranger, text)}, nil},
		{"not a stranger, on the pull request", facts{pullOpen, pullComment(stranger, text)}, nil},
		{"not Symphony's own comment", facts{working, ticketComment(ada, text), func(s *itemState) { s.ticket.Comments[0].Marker = "m" }}, nil},
		{"not from before the work item", facts{working, ticketComment(ada, text), func(s *itemState) { s.OldCommands = []string{text} }}, nil},
		{"not while the work is withdrawn", facts{working, stoppedAs(run.RunCancelled), unlabelled, withdrawn, ticketComment(ada, text)}, nil},
		{"after a run that changed nothing", facts{runDone, noCommits, itemClosed, ticketComment(ada, text)}, relay},
		{"not after the merge", facts{pullMerged, finished, ticketComment(ada, text)}, nil},
		{"a listed bot, if the command has no words", facts{working, ticketComment(listedBot, text)}, postInput{run.Relayed{Key: text, From: "nit[bot]", Input: run.Continued{}}}},
		{"not a bot's amendment", facts{working, ticketComment(listedBot, "/symphony amend Use tabs")}, nil},
		{"not a bot's note", facts{working, ticketComment(listedBot, "/symphony retry Use tabs")}, nil},
		{"not a bot's approval, which may waive a finding", facts{working, ticketComment(listedBot, "/symphony approve")}, nil},
		{"sync asks the run to merge its base", facts{pullOpen, pullComment(ada, "/symphony sync")}, postInput{run.Relayed{Key: "/symphony sync", From: "ada", Input: run.Sync{}}}},
		{"a command is relayed once", facts{working, ticketComment(ada, text), relayed(text, "")}, nil},
		{"commands are relayed in order", facts{working, ticketComment(ada, text), ticketComment(bob, "/symphony cancel")}, relay},
		{"a command is relayed before the run is resumed", facts{working, crashed, ticketComment(ada, text)}, relay},
	})
}

func TestWhatCommandsMean(t *testing.T) {
	asks := func(id plan.ID) fact { return withTask(report.TaskStatus{ID: id, Question: &run.Question{}}) }
	oneAsks, twoAsk := facts{working, asks("api"), taskIn("ui", run.Working)}, facts{working, asks("api"), asks("ui")}
	for _, c := range []struct {
		name, text string
		given      facts
		want       run.Input
	}{
		{"a verb alone answers every question", "/symphony approve", oneAsks, run.Answer{Verb: run.Approve}},
		{"a task may follow the verb", "/symphony skip api", oneAsks, run.Answer{Verb: run.Skip, Task: "api"}},
		{"a note may follow the task", "/symphony reject api Use the\nshared client", oneAsks, run.Answer{Verb: run.Reject, Task: "api", Note: "Use the\nshared client"}},
		{"a colon may follow the task", "/symphony reject api: too slow", oneAsks, run.Answer{Verb: run.Reject, Task: "api", Note: "too slow"}},
		{"with one question, a note needs no task", "/symphony reject too slow", oneAsks, run.Answer{Verb: run.Reject, Note: "too slow"}},
		{"with two questions, the first word is a task", "/symphony approve apj looks good", twoAsk, run.Answer{Verb: run.Approve, Task: "apj", Note: "looks good"}},
		{"a single word is a task", "/symphony approve apj", oneAsks, run.Answer{Verb: run.Approve, Task: "apj"}},
		{"case and leading space do not matter", "\n /Symphony  APPROVE", oneAsks, run.Answer{Verb: run.Approve}},
		{"a command may be in backticks", "`/symphony reject api` use `Get`", oneAsks, run.Answer{Verb: run.Reject, Task: "api", Note: "use `Get`"}},
		{"a note keeps its backticks", "/symphony reject api use `Get`", oneAsks, run.Answer{Verb: run.Reject, Task: "api", Note: "use `Get`"}},

		{"a note leaves out what it quotes", "/symphony reject api No.\n\n> An agent's words", oneAsks, run.Answer{Verb: run.Reject, Task: "api", Note: "No."}},
		{"one word answers the planner", "/symphony approve 200", facts{working, asking(run.PlannerAsks)}, run.Answer{Verb: run.Approve, Note: "200"}},

		{"an amendment keeps all its lines", "/symphony amend api must:\n\n- answer 200\n\n```\n> ok\n```", oneAsks, run.Amend{Text: "api must:\n\n- answer 200\n\n```\n> ok\n```"}},
		{"an amendment may begin on the next line", "/symphony amend:\nAnswer 200", oneAsks, run.Amend{Text: "Answer 200"}},
		{"an amendment may ask to be confirmed", "/symphony amend --confirm Answer 200", oneAsks, run.Amend{Text: "Answer 200", Confirm: true}},
		{"an amendment leaves out what it quotes", "/symphony amend Not this:\n> Answer\n204\n>\n\nAnswer 200", oneAsks, run.Amend{Text: "Not this:\nAnswer 200"}},

		{"an id may follow the verb", "/symphony reject q0123456789 too slow", twoAsk, run.Answer{Verb: run.Reject, Question: "q0123456789", Note: "too slow"}},
		{"an id may follow the task", "`/symphony skip api q0123456789`: later", twoAsk, run.Answer{Verb: run.Skip, Question: "q0123456789", Task: "api", Note: "later"}},
		{"an id may be given as on a terminal", "/symphony retry --question q0123456789", twoAsk, run.Answer{Verb: run.Retry, Question: "q0123456789"}},
		{"say with an id is a reply", "/symphony say api q0123456789 Blue", oneAsks, run.Answer{Verb: run.Reply, Question: "q0123456789", Task: "api", Note: "Blue"}},
		{
			"say to an agent that asks is a reply", "/symphony say api Blue",
			facts{working, withTask(report.TaskStatus{ID: "api", Question: &run.Question{Kind: run.AgentAsks}})},
			run.Answer{Verb: run.Reply, Task: "api", Note: "Blue"},
		},
		{"say sends mail", "/symphony say api Use port 80", oneAsks, run.SendMail{To: "api", Text: "Use port 80"}},
		{"say always names a task", "/symphony say Use port 80", oneAsks, run.SendMail{To: "Use", Text: "port 80"}},

		{"cancel stops the run", "/symphony cancel", oneAsks, run.Cancel{Reason: "ada cancelled it"}},
		{"cancel may give a reason", "/symphony cancel wrong repository", twoAsk, run.Cancel{Reason: "ada cancelled it: wrong repository"}},
		{"cancel may name a task", "/symphony cancel ui", oneAsks, run.Answer{Verb: run.CancelTask, Task: "ui"}},

		{"continue continues", "/symphony continue please", facts{pullOpen}, run.Continued{}},
		{"retry continues a failed run", "/symphony retry", facts{working, stoppedAs(run.RunFailed)}, run.Continued{}},
		{"retry continues a cancelled run", "/symphony retry", facts{working, stoppedAs(run.RunCancelled)}, run.Continued{}},
		{"retry continues a paused run", "/symphony retry", facts{working, stoppedAs(run.RunPaused)}, run.Continued{}},
		{"retry answers an escalated run", "/symphony retry", facts{working, stoppedAs(run.RunEscalated)}, run.Answer{Verb: run.Retry}},
		{"no other verb continues a run", "/symphony approve", facts{working, stoppedAs(run.RunFailed)}, run.Answer{Verb: run.Approve}},
		{"retry with a task is an answer", "/symphony retry api", facts{working, stoppedAs(run.RunPaused)}, run.Answer{Verb: run.Retry, Task: "api"}},
	} {
		command, ok := parseCommand(Comment{By: ada, Text: c.text})
		if got := command.input(c.given.state().run.Status); !ok || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %#v, %v\nwant %#v", c.name, got, ok, c.want)
		}
	}
}

func TestWhatIsNoCommand(t *testing.T) {
	for _, text := range []string{"", "/symphony", "/symphony deploy", "/symphony approved", "/symphonyapprove", "Try /symphony approve", "> /symphony approve", "No.\n/symphony approve"} {
		if command, ok := parseCommand(Comment{Text: text}); ok {
			t.Errorf("%q is read as the command %q", text, command.verb)
		}
	}
}
