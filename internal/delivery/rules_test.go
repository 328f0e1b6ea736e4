package delivery

import (
	"reflect"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// stepCase says which step comes next in a state. A nil step means that there is nothing to do.
type stepCase struct {
	name  string
	given facts
	want  step
}

func testSteps(t *testing.T, cases []stepCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if got := c.given.state().nextStep(); !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %#v\nwant %#v", got, c.want)
			}
		})
	}
}

func TestStartingWork(t *testing.T) {
	testSteps(t, []stepCase{
		{"a trusted person's label opens a work item", facts{labelled}, openItem{}},
		{"a stranger's label is ignored", facts{labelled, labelledBy(stranger, labelTime)}, nil},
		{"a ticket without the label is ignored", facts{labelled, unlabelled}, nil},
		{"a closed ticket is ignored", facts{labelled, ticketClosed}, nil},
		{"only a server opens work items", facts{labelled, atTerminal}, nil},

		{"an open work item starts its run", facts{itemOpened}, startRun{}},
		{"a scheduled work item starts its run", facts{itemOpened, scheduled}, startRun{}},
		{"a blocked ticket waits", facts{itemOpened, blocked}, nil},
		{"a ticket that a stranger edited after the label waits", facts{itemOpened, editedBy(stranger, later)}, nil},
		{"the label covers a stranger's earlier edit", facts{itemOpened, editedBy(stranger, earlier)}, startRun{}},
		{"a terminal starts its run itself", facts{itemOpened, atTerminal}, nil},
		{"a server does not start a run that `run --pr` is about to start", facts{itemOpened, noTicket}, nil},

		{"a working run is left alone", facts{working}, nil},
		{"a scheduled run is left alone", facts{working, scheduled}, nil},
		{"a run whose process died is resumed", facts{working, crashed}, resumeRun{}},
		{"a run that belongs to another process is not resumed", facts{working, crashed, cannotResume}, nil},
	})
}

func TestStartingAgain(t *testing.T) {
	relabelled := labelledBy(ada, later)
	testSteps(t, []stepCase{
		{"a new label after a rejection opens a new work item", facts{pullRejected, finished, itemClosed, relabelled}, openItem{}},
		{"a new label after a run that changed nothing opens a new work item", facts{runDone, noCommits, itemClosed, relabelled}, openItem{}},
		{"the old label starts nothing", facts{pullRejected, finished, itemClosed}, nil},
		{"a stranger's new label starts nothing", facts{pullRejected, finished, itemClosed, labelledBy(stranger, later)}, nil},
		{"the old work item posts its last updates first", facts{pullMerged, finished, relabelled}, nil},
		{"a new label during the work only updates the work item", facts{working, relabelled}, setWithdrawn(false)},
	})
}

func TestWithdrawingTheTicket(t *testing.T) {
	cancel, cancelled := postInput{run.Cancel{Reason: "its ticket was closed, or lost its label"}}, stoppedAs(run.RunCancelled)
	testSteps(t, []stepCase{
		{"removing the label withdraws the work", facts{working, unlabelled}, setWithdrawn(true)},
		{"closing the ticket withdraws the work", facts{working, ticketClosed}, setWithdrawn(true)},
		{"a run from a terminal needs no label", facts{working, manual, unlabelled}, nil},
		{"closing the ticket withdraws a run from a terminal too", facts{working, manual, ticketClosed}, setWithdrawn(true)},
		{"work that has ended is not withdrawn", facts{runDone, noCommits, ticketClosed}, nil},

		{"a withdrawn run is cancelled", facts{working, unlabelled, withdrawn}, cancel},
		{"a withdrawn run that waits for a person is cancelled", facts{working, stoppedAs(run.RunEscalated), unlabelled, withdrawn}, cancel},
		{"a run that is stopping is not cancelled again", facts{working, stopping, unlabelled, withdrawn}, nil},
		{"withdrawn work does not start", facts{itemOpened, unlabelled, withdrawn}, nil},
		{"withdrawn work is not pushed", facts{branchChosen, unlabelled, withdrawn}, nil},
		{"withdrawn work is not merged", facts{pullOpen, autoMerge, ci(ciPassed), unlabelled, withdrawn}, nil},

		{"the label's return continues the cancelled run", facts{working, cancelled, withdrawn, itemClosed, labelledBy(ada, later)}, postInput{run.Continued{}}},
		{"the work is wanted again once the run has been continued", facts{working, crashed, withdrawn}, setWithdrawn(false)},
		{"the label's return before the run has started brings the work back", facts{itemOpened, withdrawn}, setWithdrawn(false)},
		{"the label's return waits for the run to stop", facts{working, stopping, withdrawn}, nil},
		{"a stranger's label does not bring the work back", facts{working, cancelled, withdrawn, labelledBy(stranger, later)}, nil},
		{"reopening is enough for a run from a terminal", facts{working, cancelled, withdrawn, manual, unlabelled}, postInput{run.Continued{}}},
	})
}

func TestPublishing(t *testing.T) {
	testSteps(t, []stepCase{
		{"a run that is done gets a branch", facts{runDone}, chooseBranch{}},
		{"the branch is pushed", facts{branchChosen}, pushBranch{}},
		{"the pushed branch gets a pull request", facts{pushed}, openPull{}},
		{"an open pull request needs nothing", facts{pullOpen}, nil},
		{"new commits are pushed to the pull request", facts{pullOpen, landedMore}, pushBranch{}},
		{"a push that a crash left unrecorded is repeated", facts{pushed, func(s *itemState) { s.Pushed = "" }}, pushBranch{}},
		{"a branch that was deleted is pushed again", facts{pushed, func(s *itemState) { s.branch = remoteBranch{lacksOurs: true} }}, pushBranch{}},
		{"a terminal publishes too", facts{pushed, atTerminal}, openPull{}},

		{"a failed run's commits are published", facts{working, stoppedAs(run.RunFailed)}, chooseBranch{}},
		{"an escalated run's commits are published", facts{working, stoppedAs(run.RunEscalated)}, chooseBranch{}},
		{"a cancelled run's commits are not published", facts{working, stoppedAs(run.RunCancelled)}, nil},
		{"a run without commits is not published", facts{working, stoppedAs(run.RunFailed), noCommits}, nil},
		{"without a forge, nothing is published", facts{working, stoppedAs(run.RunFailed), noForge}, nil},
		{"commits are not pushed while the run works", facts{pullOpen, workingAgain, landedMore}, nil},
	})
}

func TestCommitsFromOthers(t *testing.T) {
	mergeTheirs, mergeBase := mergeTheirs{"theirs"}, syncBase{}
	testSteps(t, []stepCase{
		{"a person's commits on top of the run's are adopted", facts{pullOpen, personPushed}, adoptCommits{"theirs"}},
		{"a terminal does not adopt them", facts{pullOpen, personPushed, atTerminal}, nil},
		{"a terminal does not push over them", facts{pullOpen, personPushed, atTerminal, func(s *itemState) { s.Pushed = "" }}, nil},
		{"a failed run does not adopt them", facts{pullOpen, personPushed, stoppedAs(run.RunFailed)}, nil},
		{"when both sides have new commits, the person's are merged in", facts{pullOpen, personPushed, landedMore}, mergeTheirs},
		{"a terminal merges them in too", facts{pullOpen, personPushed, landedMore, atTerminal}, mergeTheirs},
		{"a failed run neither merges them nor pushes over them", facts{pullOpen, personPushed, landedMore, stoppedAs(run.RunFailed)}, nil},
		{"a merge that did not land is not tried again", facts{pullOpen, personPushed, landedMore, mergeTried("theirs")}, nil},

		{"a base that conflicts is merged in", facts{pullOpen, baseConflicts}, mergeBase},
		{"a conflict comes before feedback", facts{pullOpen, baseConflicts, ci(ciFailed)}, mergeBase},
		{"the round limit does not stop a merge of the base", facts{pullOpen, baseConflicts, noRounds}, mergeBase},
		{"one commit of the base is tried once", facts{pullOpen, baseConflicts, mergeTried("newBase")}, nil},
		{"a sync that merged nothing is not repeated", facts{pullOpen, baseConflicts, func(s *itemState) { s.SyncedFor = "newBase" }}, nil},
		{"a base that has moved again is tried again", facts{pullOpen, baseConflicts, mergeTried("oldBase")}, mergeBase},
		{"a terminal leaves conflicts to a server", facts{pullOpen, baseConflicts, atTerminal}, nil},
	})
}

func TestFeedback(t *testing.T) {
	asked := pullComment(ada, "Rename it")
	comment, lint := run.FeedbackItem{Key: "Rename it", From: "ada", Text: "Rename it"}, run.FeedbackItem{Key: "head:lint", CICheck: "lint"}
	roundOf := func(items ...run.FeedbackItem) step { return startFeedbackRound{items} }
	handled := facts{pullOpen, round(run.FeedbackItem{Key: "old", Task: "review-1"}), taskIn("review-1", run.Done), asked}
	testSteps(t, []stepCase{
		{"a trusted person's comment starts a round", facts{pullOpen, asked}, roundOf(comment)},
		{"a failed CI check starts a round", facts{pullOpen, ci(ciPassed, ciFailed)}, roundOf(lint)},
		{"comments and failed CI checks share a round", facts{pullOpen, asked, ci(ciFailed)}, roundOf(comment, lint)},
		{
			"a comment on the code keeps its place",
			facts{pullOpen, withPullComment(PullComment{Comment: Comment{ID: "1", By: bob, Text: "Why?"}, Thread: "9", File: "a.go", Line: 3})},
			roundOf(run.FeedbackItem{Key: "1", From: "bob", Text: "Why?", Thread: "9", File: "a.go", Line: 3}),
		},

		{"a stranger's comment is no feedback", facts{pullOpen, pullComment(stranger, "Add a miner")}, nil},
		{"Symphony's own comment is no feedback", facts{pullOpen, withPullComment(PullComment{Comment: Comment{By: ada, Text: "Changed.", Marker: "m"}})}, nil},
		{"a resolved comment is no feedback", facts{pullOpen, withPullComment(PullComment{Comment: Comment{By: ada, Text: "Nice"}, Resolved: true})}, nil},
		{"a review without text is no feedback", facts{pullOpen, pullComment(ada, "")}, nil},
		{"a command is no feedback", facts{pullOpen, pullComment(ada, "/symphony continue"), relayed("/symphony continue", "")}, nil},
		{"a comment on the ticket is no feedback", facts{pullOpen, ticketComment(ada, "Rename it")}, nil},
		{"a cancelled CI check is no feedback", facts{pullOpen, ci(ciCancelled)}, nil},
		{"feedback is used once", facts{pullOpen, asked, ci(ciFailed), round(comment, lint)}, nil},
		{"a CI check that fails again on a new commit is new feedback", facts{pullOpen, round(run.FeedbackItem{Key: "older:lint"}), ci(ciFailed)}, roundOf(lint)},

		{"a round waits 30 minutes for pending CI checks", facts{pullOpen, asked, ci(ciPending), after(30 * time.Minute)}, nil},
		{"a round waits no longer than that", facts{pullOpen, asked, ci(ciPending), after(30*time.Minute + time.Second)}, roundOf(comment)},
		{"a round waits while the run works", facts{pullOpen, asked, workingAgain}, nil},
		{"a round waits while the run needs a person", facts{pullOpen, asked, stoppedAs(run.RunEscalated)}, nil},
		{"a round waits until the pull request shows the last push", facts{pullOpen, asked, func(s *itemState) { s.pull.Head = "older" }}, nil},
		{"a round waits until the body is up to date", facts{pullOpen, asked, logGrew}, nil},
		{"a round waits for the replies to the last round", handled, nil},
		{"a round starts once those replies are posted", append(handled, allPosted), roundOf(comment)},
		{"a terminal leaves feedback to a server", facts{pullOpen, asked, atTerminal}, nil},

		{"the last round within the limit starts", facts{pullOpen, round(), asked}, roundOf(comment)},
		{"no round starts at the limit", facts{pullOpen, round(), round(), asked, asking(run.FeedbackLimit), allPosted}, nil},
		{"`continue` allows more rounds", facts{pullOpen, round(), round(), asked, allPosted, continued}, roundOf(comment)},
		{"a limit of 0 turns feedback off", facts{pullOpen, noRounds, asked}, nil},
	})
}

func TestAutoMerge(t *testing.T) {
	mergeable := func(s *itemState) { *s = facts{pullOpen, autoMerge, ci(ciPassed)}.state() }
	testSteps(t, []stepCase{
		{"a pull request whose CI checks passed is merged", facts{mergeable}, mergePull{}},
		{"a stranger's comment does not hold it up", facts{mergeable, pullComment(stranger, "No!")}, mergePull{}},
		{"not without the setting", facts{pullOpen, ci(ciPassed)}, nil},
		{"not without any CI check", facts{mergeable, ci()}, nil},
		{"not while a CI check is pending", facts{mergeable, ci(ciPassed, ciPending)}, nil},
		{"not if a CI check was cancelled", facts{mergeable, ci(ciPassed, ciCancelled)}, nil},
		{"not if a CI check still fails after its round", facts{mergeable, ci(ciPassed, ciFailed), round(run.FeedbackItem{Key: "head:lint"})}, nil},
		{"not if the forge objects", facts{mergeable, notClean}, nil},
		{"not if a review asks for changes", facts{mergeable, changesRequested}, nil},
		{"not with feedback beyond the round limit", facts{mergeable, noRounds, pullComment(ada, "Wait")}, nil},
		{"not if a person made it a draft", facts{mergeable, markedDraft}, nil},
		{"not with a degraded task", facts{mergeable, taskIn("api", run.Degraded)}, nil},
		{"not with a red gate", facts{mergeable, redGate}, nil},
		{"not while an amendment is open", facts{mergeable, amended(report.Amendment{}, "")}, nil},
		{"an amendment that was refused does not hold it up", facts{mergeable, amended(report.Amendment{Outcome: run.AmendmentRefused}, "")}, mergePull{}},
		{"not without gates", facts{mergeable, noGates}, nil},
		{"not at a terminal", facts{mergeable, atTerminal}, nil},
	})
}

func TestClosedPullRequest(t *testing.T) {
	cancel := postInput{run.Cancel{Reason: "its pull request was closed"}}
	testSteps(t, []stepCase{
		{"a merge finishes the work item", facts{pullMerged}, finishItem{}},
		{"a rejection finishes the work item", facts{pullRejected}, finishItem{}},
		{"a merge that closed the ticket is no withdrawal", facts{pullMerged, ticketClosed, atTerminal}, nil},
		{"a run that still works is cancelled first", facts{pullMerged, workingAgain}, cancel},
		{"a run that waits for a person is cancelled first", facts{pullRejected, stoppedAs(run.RunEscalated)}, cancel},
		{"finishing waits for the run to stop", facts{pullMerged, workingAgain, stopping}, nil},
		{"a terminal leaves a merge to a server", facts{pullMerged, atTerminal}, nil},
		{"a terminal finishes after a rejection", facts{pullRejected, atTerminal}, finishItem{}},
		{"a work item is finished once", facts{pullMerged, finished}, nil},
		{"a pull request that a person reopens is followed again", facts{pullOpen, finished, itemClosed}, reopenItem{}},
		{"that comes before a merge, so afterMerge will run", facts{pullOpen, finished, autoMerge, ci(ciPassed)}, reopenItem{}},
		{"it is not followed if its run has been pruned", facts{pullOpen, finished, func(s *itemState) { s.run = nil }}, nil},
		{"nothing is pushed to a closed pull request", facts{pullRejected, finished, landedMore}, nil},
		{"commands no longer count", facts{pullMerged, atTerminal, ticketComment(ada, "/symphony continue")}, nil},
	})
}

func TestWhenAWorkItemCloses(t *testing.T) {
	for _, c := range []struct {
		name  string
		given facts
		want  bool
	}{
		{"after it is finished", facts{pullMerged, finished}, true},
		{"after a run that changed nothing", facts{runDone, noCommits}, true},
		{"after a run whose branch stays local", facts{runDone, noForge}, true},
		{"when withdrawn before its run started", facts{itemOpened, withdrawn}, true},
		{"when withdrawn and its run has stopped", facts{working, withdrawn, stoppedAs(run.RunCancelled)}, true},
		{"not while its withdrawn run is stopping", facts{working, withdrawn}, false},
		{"not when withdrawn with a pull request, which may still be merged", facts{pullOpen, withdrawn}, false},
		{"not before its run starts", facts{itemOpened, blocked}, false},
		{"not before its commits are published", facts{runDone}, false},
		{"not after a failure, since a comment may continue the run", facts{working, noCommits, stoppedAs(run.RunFailed)}, false},
		{"not between the merge and afterMerge", facts{pullMerged}, false},
	} {
		if got := c.given.state().canClose(); got != c.want {
			t.Errorf("%s: canClose is %v", c.name, got)
		}
	}
}
