package delivery

import (
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func TestTicketStatus(t *testing.T) {
	shows := func(status TicketStatus) fact { return func(s *itemState) { s.TicketStatus = status } }
	for _, c := range []struct {
		name  string
		given facts
		want  TicketStatus // empty if the status is left alone
	}{
		{"a ticket that waits to start is left alone", facts{itemOpened, blocked}, ""},
		{"a working run is in progress", facts{working}, InProgress},
		{"a status is set once, so a person may change it", facts{working, shows(InProgress)}, ""},
		{"a run that is done but not published is in progress", facts{runDone}, InProgress},
		{"a failed run's draft is in progress", facts{pullOpen, stoppedAs(run.RunFailed)}, InProgress},
		{"a finished run's pull request is in review", facts{pullOpen, shows(InProgress)}, InReview},
		{"a run that changed nothing is in review", facts{runDone, noCommits}, InReview},
		{"a local branch is in review", facts{runDone, noForge}, InReview},
		{"a round of feedback leaves the ticket in review", facts{pullOpen, shows(InReview), workingAgain}, ""},
		{"a merged ticket is not done before afterMerge has run", facts{pullMerged, shows(InReview)}, ""},
		{"a merged ticket is done after that", facts{pullMerged, finished, shows(InReview)}, Done},
		{"a rejected ticket is left alone", facts{pullRejected, finished, shows(InReview)}, ""},
		{"a rejected draft does not move the ticket to review", facts{pullRejected, shows(InProgress)}, ""},
		{"a withdrawn ticket is left alone", facts{working, withdrawn}, ""},
		{"without a ticket there is no status", facts{working, noTicket}, ""},
	} {
		var got, want []step
		for _, step := range c.given.state().updates() {
			if _, ok := step.(setTicketStatus); ok {
				got = append(got, step)
			}
		}
		if c.want != "" {
			want = []step{setTicketStatus(c.want)}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", c.name, got, want)
		}
	}
}

func TestProgressComment(t *testing.T) {
	const atWork = "is at work, as run `issue-7`."
	const ignoredEdit = "\n\nThe ticket was edited by someone who may not steer runs, so the edit is not used. To vouch for it, take the label off and put it on again."
	for _, c := range []struct {
		name  string
		given facts
		want  string
	}{
		{"before the run", facts{itemOpened}, "has not started."},
		{"blocked", facts{itemOpened, blocked}, "waits, since this is blocked by `#5`."},
		{"working", facts{working}, atWork},
		{"blocked after the start", facts{working, blocked}, atWork},
		{"about to be resumed", facts{working, crashed}, atWork},
		{"escalated", facts{working, stoppedAs(run.RunEscalated)}, "needs a person, in run `issue-7`."},
		{"done, but not delivered", facts{runDone, asking(run.DeliveryFailed)}, "needs a person, in run `issue-7`."},
		{"paused", facts{working, stoppedAs(run.RunPaused)}, "has stopped: run `issue-7` is paused. Comment `/symphony continue` to go on."},
		{
			"failed",
			facts{working, stoppedAs(run.RunFailed), func(s *itemState) { s.run.Reason = "no *plan*" }},
			"has stopped: run `issue-7` is failed: no \\*plan\\*. Comment `/symphony continue` to go on.",
		},
		{"no change", facts{runDone, noCommits}, "has finished run `issue-7`, which changed no file."},
		{"no forge", facts{runDone, noForge}, "has finished run `issue-7`. There is no GitHub remote, so the work is on the local branch `symphony/issue-7`."},
		{"in review", facts{pullOpen, func(s *itemState) { s.PullURL = "URL" }}, "has finished run `issue-7`, and waits for review.\n\nPull request: URL"},
		{"withdrawn, which makes an edit irrelevant", facts{working, withdrawn, editedBy(stranger, later)}, "has stopped, since the ticket was closed or lost its label. Undo that, and run `issue-7` goes on."},
		{"rejected", facts{pullRejected}, "has stopped: the pull request was closed. To start afresh, take the label off and put it on again."},
		{"merged", facts{pullMerged, withdrawn}, "is done: the pull request of run `issue-7` is merged."},

		{"a step that failed", facts{working, func(s *itemState) { s.stepError = "push\nrefused" }}, atWork + "\n\nThis failed, and will be tried again: push refused"},
		{"a stranger's edit before the run", facts{itemOpened, editedBy(stranger, later)}, "has not started." + ignoredEdit},
		{"a stranger's edit during the run", facts{working, editedBy(stranger, later)}, atWork + ignoredEdit},
		{"a stranger's edit that left the goal as it was", facts{working, editedBy(stranger, later), func(s *itemState) { s.goal = s.run.Goal }}, atWork},
		{"a stranger's edit after the merge", facts{pullMerged, editedBy(stranger, later)}, "is done: the pull request of run `issue-7` is merged."},
		{"an open amendment", facts{working, amended(report.Amendment{}, "")}, atWork + "\n\nAmendment 1 is received, and not applied yet."},
		{
			"tasks, with short phases shown as working",
			facts{working, withTask(report.TaskStatus{ID: "api", State: run.Done, Goal: "Add the API\nin detail"}), withTask(report.TaskStatus{ID: "ui", State: run.Queued, Goal: "Add a form"})},
			atWork + "\n\n- `api` done: Add the API\n- `ui` working: Add a form",
		},
	} {
		if got := c.given.state().progressText(); got != "**Symphony** "+c.want {
			t.Errorf("%s:\ngot  %q\nwant %q", c.name, got, c.want)
		}
	}
}

// postCase says what is posted in a state, apart from the ticket's status and its progress comment.
// Each post reads "PLACE: TEXT", or "body" for an update of the pull request's body.
type postCase struct {
	name  string
	given facts
	want  []string
}

func testPosts(t *testing.T, cases []postCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, step := range c.given.state().updates() {
				switch p, isComment := step.(postComment); {
				case step == updatePull{}:
					got = append(got, "body")
				case !isComment || p.topic == "progress":
				case p.onPull:
					got = append(got, strings.TrimSpace("pull "+p.thread)+": "+p.text)
				default:
					got = append(got, "ticket: "+p.text)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
		})
	}
}

func TestQuestions(t *testing.T) {
	runAsks := func(s *itemState) { s.run.Questions = []run.Question{{Kind: run.Fault, Text: "git failed"}} }
	taskAsks := withTask(report.TaskStatus{ID: "api", Question: &run.Question{Kind: run.RetriesExhausted, Text: "3 attempts failed", Evidence: "FAIL"}})
	const note = ". Further words are passed on as a note."
	const ofRun = "**The run needs a person:** git failed\n\nAnswer with a comment: `/symphony retry`, `/symphony approve`" + note
	const obstacle = "**The run needs a person:** stuck\n\nAnswer with a comment: `/symphony retry`, `/symphony skip`" + note
	const ofTask = "**Task `api` needs a person:** 3 attempts failed\n\n```\nFAIL\n```\n\n" +
		"Answer with a comment: `/symphony retry api`, `/symphony reject api`, `/symphony skip api`" + note
	testPosts(t, []postCase{
		{"each question is a comment on the ticket", facts{pullOpen, runAsks, taskAsks}, []string{"ticket: " + ofRun, "ticket: " + ofTask}},
		{"without a ticket it goes on the pull request", facts{pullOpen, noTicket, runAsks}, []string{"pull: " + ofRun}},
		{"with neither it is not posted", facts{working, noTicket, runAsks}, nil},
		{"a question is posted once", facts{working, runAsks, taskAsks, allPosted}, nil},
		{"the run's question is posted again after an answer", facts{working, runAsks, taskAsks, allPosted, func(s *itemState) { s.run.answers++ }}, []string{"ticket: " + ofRun}},
		{"a task's question is posted again after an attempt", facts{working, runAsks, taskAsks, allPosted, func(s *itemState) { s.run.Tasks[0].Attempts++ }}, []string{"ticket: " + ofTask}},
		{"withdrawn work asks nothing", facts{working, withdrawn, runAsks}, nil},
		{"a closed pull request asks nothing", facts{pullRejected, runAsks}, nil},

		{"a failed delivery goes on the ticket", facts{pullOpen, asking(run.DeliveryFailed), func(s *itemState) { s.passFailed = true }}, []string{"ticket: " + obstacle}},
		{"but not in a pass that succeeds", facts{pullOpen, asking(run.DeliveryFailed)}, nil},
		{"the limit on feedback goes on the pull request", facts{pullOpen, asking(run.FeedbackLimit)}, []string{"pull: " + obstacle}},
		{"a failed afterMerge goes on the merged pull request", facts{pullMerged, finished, asking(run.AfterMergeFailed)}, []string{"pull: " + obstacle}},
		{"an obstacle is not posted again after another answer", facts{pullOpen, asking(run.FeedbackLimit), allPosted, func(s *itemState) { s.run.answers++ }}, nil},
		{
			"an obstacle is posted again when it comes back",
			facts{pullOpen, asking(run.FeedbackLimit), allPosted, answered(run.FeedbackLimit, run.Retry), asking(run.FeedbackLimit)},
			[]string{"pull: " + obstacle},
		},
	})
}

func TestAnAgentsQuestionOffersSay(t *testing.T) {
	s := facts{working, withTask(report.TaskStatus{ID: "api", Question: &run.Question{Kind: run.AgentAsks}})}.state()
	if text := s.questions()[0].text; !strings.Contains(text, "Answer with a comment: `/symphony say api ANSWER`, ") {
		t.Errorf("got %q", text)
	}
}

func TestQuestionsAboutSteering(t *testing.T) {
	runAsks := func(q run.Question) fact { return func(s *itemState) { s.run.Questions = []run.Question{q} } }
	taken := func(q run.Question) fact {
		return withTask(report.TaskStatus{ID: "api", TakenBy: "Ada <ada@example.com>", Folder: "/home/ada/api", Question: &q})
	}
	const amend = "/symphony amend --confirm Add logout"
	testPosts(t, []postCase{
		{
			"the planner's questions keep their lines",
			facts{working, runAsks(run.Question{Kind: run.PlannerAsks, Text: "the planner asks:\n1. Which *port*?\n2. Why?"})},
			[]string{"ticket: **The planner has questions before it plans:**\n\n> 1. Which \\*port\\*?\n> 2. Why?\n\n" +
				"Comment `/symphony approve`, followed by your answers. Without answers, the planner decides."},
		},
		{
			"an amended plan is shown where it was asked for",
			facts{pullOpen, pullComment(ada, amend), amended(report.Amendment{}, amend), runAsks(run.Question{Kind: run.ConfirmAmendment, Evidence: "add logout"})},
			[]string{"pull: **The amended plan waits for approval.** It would:\n\n```\nadd logout\n```\n\n" +
				"Comment `/symphony approve` to apply it, or `/symphony reject` to withdraw the amendment. With a reason after that, the planner tries again."},
		},
		{
			"a taken task asks for no answer",
			facts{working, taken(run.Question{Kind: run.Taken})},
			[]string{"ticket: **Task `api` is taken by Ada.** No agent works on it. It goes on when they hand it in with `symphony submit issue-7 api`."},
		},
		{
			"returned work shows no folder",
			facts{working, taken(run.Question{Kind: run.Returned, Text: "your work is back with you: a gate failed", Evidence: "/home/ada/api/a.go: FAIL"})},
			[]string{"ticket: **Task `api` is back with Ada:** a gate failed\n\n```\n./a.go: FAIL\n```\n\n" +
				"They can correct the work, and hand it in again with `symphony submit issue-7 api`. Or answer with a comment: `/symphony retry api`, `/symphony skip api`."},
		},
	})
}

func TestReplies(t *testing.T) {
	ended := func(task report.TaskStatus) fact {
		task.ID = "review-1"
		return withTask(task)
	}
	fixed := ended(report.TaskStatus{State: run.Done, Commit: "abc", Report: run.Report{Summary: "Renamed"}})
	from := func(name string) run.FeedbackItem { return run.FeedbackItem{From: name, Task: "review-1"} }
	in := func(thread string) run.FeedbackItem { return run.FeedbackItem{Thread: thread, Task: "review-1"} }
	const changed = "Changed in abc.\n\n> Renamed"
	testPosts(t, []postCase{
		{"each thread gets one reply", facts{pullOpen, round(in("1"), in("2"), in("1")), fixed}, []string{"pull 1: " + changed, "pull 2: " + changed}},
		{"a thread gets another reply in a later round", facts{pullOpen, round(in("1")), fixed, allPosted, round(in("1"))}, []string{"pull 1: " + changed}},
		{
			"other feedback shares a reply, which names each source once",
			facts{pullOpen, round(from("ada"), from("bob"), from("ada"), run.FeedbackItem{CICheck: "lint", Task: "review-1"}), fixed},
			[]string{"pull: On what ada wrote, what bob wrote, the failed check `lint`:\n\n" + changed},
		},
		{
			"a task that changed nothing gives its output",
			facts{pullOpen, round(in("1")), ended(report.TaskStatus{State: run.Done, Output: "It is cached.", Report: run.Report{Summary: "Explained"}})},
			[]string{"pull 1: No file was changed.\n\n> It is cached."},
		},
		{
			"a degraded task gives its reason",
			facts{pullOpen, round(in("1")), ended(report.TaskStatus{State: run.Degraded, Reason: "skipped"})},
			[]string{"pull 1: This was not addressed: skipped"},
		},
		{
			"a reply names only its own task's feedback",
			facts{pullOpen, round(from("ada"), run.FeedbackItem{From: "bob", Task: "review-2"}, in("1")), fixed},
			[]string{"pull 1: " + changed, "pull: On what ada wrote:\n\n" + changed},
		},
		{"a dropped task says so", facts{pullOpen, round(in("1")), ended(report.TaskStatus{State: run.Cancelled, Dropped: true})}, []string{"pull 1: The plan was revised, and no longer has a task for this."}},
		{"a person's work is credited", facts{pullOpen, round(in("1")), ended(report.TaskStatus{State: run.Done, Commit: "abc", Author: "Ada <ada@example.com>"})}, []string{"pull 1: Changed in abc by Ada."}},
		{"a task that has not ended gets no reply", facts{pullOpen, round(in("1"), from("ada")), ended(report.TaskStatus{State: report.Escalated})}, nil},
		{"a reply waits until its commit is pushed", facts{pullOpen, round(in("1")), fixed, landedMore}, nil},
		{"a reply is posted once", facts{pullOpen, round(in("1"), from("ada")), fixed, allPosted}, nil},
		{"a closed pull request gets no reply", facts{pullMerged, round(in("1")), fixed}, nil},
	})
}

func TestOtherPosts(t *testing.T) {
	const command = "/symphony skip apj"
	const refused = "`/symphony skip` was not carried out: no such task"
	overlaps := func(other run.ID, name string) fact {
		return func(s *itemState) {
			s.run.Overlaps = append(s.run.Overlaps, run.OverlapsRun{Run: other, Names: []string{name}})
		}
	}
	overlap := func(other, names string) string {
		return "pull: Run `" + other + "`, which is not merged either, also works on " + names + ". Whichever is merged second may need changes."
	}
	testPosts(t, []postCase{
		{"an up-to-date pull request gets nothing", facts{pullOpen}, nil},
		{"the body follows the run", facts{pullOpen, logGrew}, []string{"body"}},
		{"the body waits while the run works", facts{pullOpen, logGrew, workingAgain}, nil},
		{"the body waits for the push", facts{pullOpen, logGrew, landedMore}, nil},

		{"a command on the ticket is refused there", facts{pullOpen, ticketComment(ada, command), relayed(command, "no such task")}, []string{"ticket: " + refused}},
		{"a command on the pull request is refused there", facts{pullOpen, pullComment(ada, command), relayed(command, "no such task")}, []string{"pull: " + refused}},
		{"an accepted command gets no comment", facts{pullOpen, ticketComment(ada, command), relayed(command, ""), relayed("another", "no")}, nil},

		{
			"each overlapping run gets one comment",
			facts{pullOpen, overlaps("x", "a.go"), overlaps("y", "a.go"), overlaps("x", "b.go")},
			[]string{overlap("x", "`a.go`, `b.go`"), overlap("y", "`a.go`")},
		},
		{"the comment is edited when the overlap grows", facts{pullOpen, overlaps("x", "a.go"), allPosted, overlaps("x", "b.go")}, []string{overlap("x", "`a.go`, `b.go`")}},
		{"an overlap waits for the pull request", facts{working, overlaps("x", "a.go")}, nil},
		{"an overlap is not posted on a closed pull request", facts{pullMerged, overlaps("x", "a.go")}, nil},
	})
}

func TestDraftFlag(t *testing.T) {
	wasDraft := func(s *itemState) { s.Draft = true }
	for _, c := range []struct {
		name  string
		given facts
		want  bool
	}{
		{"a finished and verified run is no draft", facts{pullOpen, taskIn("api", run.Done), taskIn("ui", run.Skipped)}, false},
		{"an unfinished run is a draft", facts{pullOpen, stoppedAs(run.RunPaused)}, true},
		{"a degraded task makes a draft", facts{pullOpen, taskIn("api", run.Degraded)}, true},
		{"a red gate makes a draft", facts{pullOpen, redGate}, true},
		{"having no gates makes a draft", facts{pullOpen, noGates}, true},
		{"a draft becomes ready when the run does", facts{pullOpen, wasDraft, markedDraft}, false},
		{"but not while an amendment is open", facts{pullOpen, wasDraft, markedDraft, amended(report.Amendment{}, "")}, true},
		{"a person's choice of draft stays", facts{pullOpen, markedDraft}, true},
		{"a person's choice of ready stays", facts{pullOpen, wasDraft, noGates}, false},
	} {
		if got := c.given.state().draftFlag(); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestWhichProgressIsNoticed(t *testing.T) {
	withAPI := func(state run.Phase) facts { return facts{working, taskIn("api", state)} }
	for _, c := range []struct {
		name          string
		before, after facts
		want          bool
	}{
		{"a run starts", facts{itemOpened}, facts{working}, true},
		{"a task ends", withAPI(run.Working), withAPI(run.Done), true},
		{"the run asks a question", facts{working}, facts{working, func(s *itemState) { s.run.Questions = []run.Question{{}} }}, true},
		{"an overlap is found", facts{working}, facts{working, func(s *itemState) { s.run.Overlaps = []run.OverlapsRun{{}} }}, true},
		{"an amendment ends", facts{working, amended(report.Amendment{}, "")}, facts{working, amended(report.Amendment{Outcome: run.AmendmentRefused}, "")}, true},
		{"the run stops", facts{working}, facts{runDone}, true},
		{"a stopped run gets an event", facts{runDone}, facts{runDone, logGrew}, true},
		{"a stopped run becomes due to resume", facts{runDone}, facts{runDone, crashed}, true},
		{"not every event of a working run", facts{working}, facts{working, logGrew}, false},
		{"not a task's review", withAPI(run.Working), withAPI(run.InReview), false},
		{"not a task's wait", withAPI(run.Working), withAPI(report.Waiting), false},
	} {
		if got := c.before.state().run.fingerprint() != c.after.state().run.fingerprint(); got != c.want {
			t.Errorf("%s: noticed is %v", c.name, got)
		}
	}
}
