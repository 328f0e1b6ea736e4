package delivery

import (
	"testing"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func TestEditingTheTicket(t *testing.T) {
	editOf := func(name string) step { return postInput{run.Amend{Goal: "Add login and logout", From: name}} }
	muchLater := later.Add(time.Minute)
	testSteps(t, []stepCase{
		{"a trusted person's edit amends the run", facts{working, editedBy(bob, later)}, editOf("bob")},
		{"so it does during review", facts{pullOpen, editedBy(bob, later)}, editOf("bob")},
		{"and after a run that changed nothing", facts{runDone, noCommits, itemClosed, editedBy(bob, later)}, editOf("bob")},
		{"but not once that ticket is closed", facts{runDone, noCommits, ticketClosed, editedBy(bob, later)}, nil},
		{"an edit that was refused is not posted again", facts{working, editedBy(bob, later), amended(report.Amendment{ReplacesGoal: true, Outcome: run.AmendmentRefused}, "")}, nil},
		{"a stranger's edit is ignored", facts{working, editedBy(stranger, later)}, nil},
		{"a listed bot's edit is ignored", facts{working, editedBy(listedBot, later)}, nil},
		{"a stranger's edit in the same second as the label is ignored", facts{working, editedBy(stranger, labelTime)}, nil},
		{"a trusted person's later edit does not cover a stranger's", facts{working, editedBy(stranger, later), editedBy(ada, muchLater)}, nil},
		{"nor does it without a label", facts{working, manual, unlabelled, editedBy(stranger, later), editedBy(ada, muchLater)}, nil},
		{"a new label makes a stranger's edit the labeller's", facts{working, editedBy(stranger, later), labelledBy(bob, muchLater), func(s *itemState) { s.LabelledAt = muchLater }}, editOf("bob")},
		{"without a label, starting the run covers earlier edits", facts{working, manual, unlabelled, editedBy(stranger, earlier), editedBy(ada, later)}, editOf("ada")},
		{"without a label, a stranger's last edit is ignored", facts{working, manual, unlabelled, editedBy(stranger, earlier)}, nil},
		{"a stranger's label does not cover a stranger's edit", facts{working, labelledBy(stranger, labelTime), editedBy(stranger, earlier)}, nil},
		{"a run that is undoing its tasks keeps its goal", facts{working, compensating, editedBy(ada, later)}, nil},
	})
}

func TestEachAmendmentGetsOneReply(t *testing.T) {
	const asked = "/symphony amend Add logout"
	onTicket, onPull := ticketComment(ada, asked), pullComment(ada, asked)
	inThread := withPullComment(PullComment{Comment: Comment{ID: asked, By: ada, Text: asked}, Thread: "9"})
	open := report.Amendment{Text: "Add logout"}
	applied := report.Amendment{Text: "Add logout", Outcome: run.AmendmentApplied, Added: []plan.ID{"out"}}
	refused := report.Amendment{Text: "Add logout", Outcome: run.AmendmentRefused, Reason: "no *plan*"}
	added := withTask(report.TaskStatus{ID: "out", Goal: "Sign out\nin detail"})
	pruned := func(s *itemState) { s.run = nil }
	const (
		isApplied = "**Amendment 1 is applied.**\n\n> Add logout\n\n- Added `out`: Sign out"
		isRefused = "**Amendment 1 is refused, and changes nothing:** no \\*plan\\*\n\n> Add logout"
		isMerged  = "the pull request is merged. Ask for the change in a new ticket or run."
		isLate    = "`/symphony amend` was not carried out: "
	)
	testPosts(t, []postCase{
		{"none while it is open", facts{working, onTicket, amended(open, asked)}, nil},
		{"on the ticket", facts{working, onTicket, added, amended(applied, asked)}, []string{"ticket: " + isApplied}},
		{"on the pull request", facts{pullOpen, onPull, amended(refused, asked)}, []string{"pull: " + isRefused}},
		{"in a thread", facts{pullOpen, inThread, added, amended(applied, asked)}, []string{"pull 9: " + isApplied}},
		{"only once", facts{pullOpen, onPull, added, amended(applied, asked), allPosted}, nil},
		{"one from the command line, if it is applied", facts{pullOpen, noTicket, added, amended(applied, ""), amended(refused, "")}, []string{"pull: " + isApplied}},
		{
			"an edit that changes no task",
			facts{working, editedBy(ada, later), amended(report.Amendment{ReplacesGoal: true, Outcome: run.AmendmentApplied}, "")},
			[]string{"ticket: **Amendment 1, the edit of the ticket, is applied.**\n\nNo task had to change. Every agent that starts from now on is told."},
		},

		{"a merge before the plan", facts{pullMerged, onPull, amended(open, asked)}, []string{"pull: **Amendment 1 is not applied:** " + isMerged + "\n\n> Add logout"}},
		{
			"a merge before the work",
			facts{pullMerged, stoppedAs(run.RunCancelled), onPull, added, amended(applied, asked)},
			[]string{"pull: " + isApplied + "\n\nThe pull request was closed before it had all of the run's work."},
		},
		{"a comment after the merge", facts{pullMerged, finished, onPull}, []string{"pull: " + isLate + isMerged}},
		{"even if the run is pruned", facts{pullMerged, finished, pruned, onTicket}, []string{"ticket: " + isLate + isMerged}},
		{"but not if the pruned run had got it", facts{pullMerged, finished, pruned, onTicket, func(s *itemState) { s.RelayedCommands = []string{asked} }}, nil},
		{"a comment on a closed pull request", facts{pullRejected, onPull}, []string{"pull: " + isLate + "the pull request is closed. Reopen it, and ask again."}},
		{"a comment on withdrawn work", facts{working, unlabelled, withdrawn, onTicket}, []string{"ticket: " + isLate + "the ticket is closed, or has lost its label. Undo that, and ask again."}},
		{"a bot's comment", facts{working, ticketComment(listedBot, asked)}, []string{"ticket: " + isLate + "agents would take it as a person's decision, and it comes from a bot."}},
		{"none for a stranger", facts{pullMerged, pullComment(stranger, asked)}, nil},
		{
			"an edit after the pull request has closed",
			facts{pullRejected, editedBy(ada, later)},
			[]string{"ticket: The edit of this ticket does not change run `issue-7`, since its pull request is no longer open. " +
				"To start afresh from the new text, take the label off and put it on again."},
		},
	})
	reopened := func(s *itemState) { s.pull.Closed = false }
	testSteps(t, []stepCase{{"what was refused is not carried out later", facts{pullRejected, onPull, allPosted, reopened}, nil}})
}

func TestTitleFollowsAnEditedGoal(t *testing.T) {
	titled := func(ours, shown string) fact { return func(s *itemState) { s.Title, s.pull.Title = ours, shown } }
	edited := func(s *itemState) { s.run.Directions = []run.Direction{{Kind: run.ByGoalEdit}} }
	for _, c := range []struct {
		name  string
		given facts
		want  string
	}{
		{"after an edit", facts{pullOpen, titled("old", "old"), edited}, "new"},
		{"not without an edit", facts{pullOpen, titled("old", "old")}, "old"},
		{"not if a person has changed it", facts{pullOpen, titled("old", "theirs"), edited}, "theirs"},
	} {
		if got := c.given.state().title("new"); got != c.want {
			t.Errorf("%s: got %q", c.name, got)
		}
	}
}
