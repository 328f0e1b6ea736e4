package delivery

import (
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// A fact changes one thing about the state that the rules are given.
type fact func(*itemState)

// facts describe a state. The first is one of the milestones below, and the rest change it in order.
type facts []fact

func (all facts) state() (s itemState) {
	for _, f := range all {
		f(&s)
	}
	return s
}

var (
	ada       = Person{Name: "ada", Trusted: true}
	bob       = Person{Name: "bob", Trusted: true}
	stranger  = Person{Name: "eve"}
	listedBot = Person{Name: "nit[bot]", Trusted: true, Bot: true}

	// The ticket gets its label at labelTime.
	labelTime = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	earlier   = labelTime.Add(-time.Minute)
	later     = labelTime.Add(time.Minute)
)

// The milestones of a ticket that nothing goes wrong with, in `symphony serve`. Each includes those before it.

func labelled(s *itemState) {
	*s = itemState{
		settings: config.GitHub{Rounds: 2}, now: labelTime.Add(time.Hour), unattended: true, canResume: true, hasForge: true,
		ticket: &Ticket{Ref: Ref{GitHub, "7"}, Labelled: &Action{ada, labelTime}}, goal: "Add login",
	}
	s.Ticket = s.ticket.Ref
}

func itemOpened(s *itemState) {
	labelled(s)
	s.Open, s.Run, s.LabelledAt = true, "issue-7", labelTime
}

func working(s *itemState) {
	itemOpened(s)
	s.run = &runView{seq: 10, requestedGoal: s.goal, Status: report.Status{
		ID: s.Run, Began: labelTime, Goal: s.goal, State: run.RunExecuting, Live: true, Branch: "symphony/issue-7", Base: "base", Head: "head", Gates: []string{"test"},
	}}
}

func runDone(s *itemState) {
	working(s)
	stoppedAs(run.RunDone)(s)
}

func branchChosen(s *itemState) {
	runDone(s)
	s.Base, s.Branch, s.branch = "main", "login", remoteBranch{lacksOurs: true}
}

func pushed(s *itemState) {
	branchChosen(s)
	s.Pushed, s.PushedAt, s.branch = "head", s.now, remoteBranch{tip: "head"}
}

func pullOpen(s *itemState) {
	pushed(s)
	s.PullNumber, s.BodySeq, s.branch = 8, s.run.seq, remoteBranch{}
	s.pull = &PullRequest{Number: 8, Base: "main", Head: "head", Clean: true}
}

func pullRejected(s *itemState) {
	pullOpen(s)
	s.pull.Closed = true
}

func pullMerged(s *itemState) {
	pullRejected(s)
	s.pull.Merged = "merged"
}

// Facts about the process and its settings.

func atTerminal(s *itemState)   { s.unattended = false }
func cannotResume(s *itemState) { s.canResume = false }
func noForge(s *itemState)      { s.hasForge = false }
func autoMerge(s *itemState)    { s.settings.AutoMerge = "squash" }

func noRounds(s *itemState) { s.settings.Rounds = 0 }

func after(d time.Duration) fact { return func(s *itemState) { s.now = s.now.Add(d) } }

// Facts about the work item.

func manual(s *itemState)     { s.Manual = true }
func withdrawn(s *itemState)  { s.Withdrawn = true }
func finished(s *itemState)   { s.Finished = true }
func itemClosed(s *itemState) { s.Open = false }
func noTicket(s *itemState)   { s.ticket, s.Ticket = nil, Ref{} }

func scheduled(s *itemState) {
	noTicket(s)
	s.Goal = "Update dependencies"
}

// allPosted records every comment that is due as posted.
func allPosted(s *itemState) {
	if s.Posted == nil {
		s.Posted = map[string]string{}
	}
	for _, step := range s.updates() {
		if c, ok := step.(postComment); ok {
			s.Posted[c.topic] = digest(c.text)
		}
	}
}

// Facts about the ticket.

func unlabelled(s *itemState)   { s.ticket.Labelled = nil }
func ticketClosed(s *itemState) { s.ticket.Closed = true }
func blocked(s *itemState)      { s.ticket.BlockedBy = []string{"#5"} }

func labelledBy(p Person, at time.Time) fact {
	return func(s *itemState) { s.ticket.Labelled = &Action{p, at} }
}

func editedBy(p Person, at time.Time) fact {
	return func(s *itemState) {
		s.goal = "Add login and logout"
		s.ticket.LastEdits, s.ticket.EditHistory = []Action{{p, at}}, append(s.ticket.EditHistory, Action{p, at})
	}
}

// ticketComment adds a comment whose id is its text.
func ticketComment(by Person, text string) fact {
	return func(s *itemState) {
		s.ticket.Comments = append(s.ticket.Comments, Comment{ID: text, By: by, Text: text})
	}
}

// Facts about the run.

func noCommits(s *itemState)    { s.run.Head = s.run.Base }
func noGates(s *itemState)      { s.run.Gates = nil }
func redGate(s *itemState)      { s.run.RedGates = []string{"test"} }
func stopping(s *itemState)     { s.run.halting = true }
func compensating(s *itemState) { s.run.compensating = true }
func crashed(s *itemState) {
	s.run.State, s.run.Live, s.run.needsResume = run.RunExecuting, false, true
}
func workingAgain(s *itemState) { s.run.State, s.run.Live = run.RunExecuting, true }
func logGrew(s *itemState)      { s.run.seq++ }

func stoppedAs(state run.Status) fact {
	return func(s *itemState) { s.run.State, s.run.Live = state, false }
}

// landedMore gives the run a commit that has not been pushed.
func landedMore(s *itemState) { s.run.Head, s.branch.lacksOurs = "head2", true }

func withTask(t report.TaskStatus) fact {
	return func(s *itemState) { s.run.Tasks = append(s.run.Tasks, t) }
}

func taskIn(id plan.ID, state run.Phase) fact {
	return withTask(report.TaskStatus{ID: id, State: state})
}

func mergeTried(tip change.Commit) fact {
	return func(s *itemState) { s.run.userCommits.Merged = append(s.run.userCommits.Merged, tip) }
}

func relayed(id, refusal string) fact {
	return func(s *itemState) { s.run.Relayed = append(s.run.Relayed, run.Relayed{Key: id, Refusal: refusal}) }
}

// amended adds an amendment to the run. commentID is that of the comment which asked for it, if any.
func amended(a report.Amendment, commentID string) fact {
	return func(s *itemState) {
		a.Number = len(s.run.Amendments) + 1
		if s.run.Amendments = append(s.run.Amendments, a); a.ReplacesGoal {
			s.run.requestedGoal = s.goal
		} else if commentID != "" {
			s.run.Relayed = append(s.run.Relayed, run.Relayed{Key: commentID, Amendment: a.Number})
		}
	}
}

// round adds a round of feedback to the run.
func round(items ...run.FeedbackItem) fact {
	return func(s *itemState) {
		s.run.Feedback, s.run.Rounds = append(s.run.Feedback, run.Feedback{Items: items}), s.run.Rounds+1
	}
}

// asking raises an obstacle on the run.
func asking(kind run.QuestionKind) fact {
	return func(s *itemState) {
		s.run.Questions = append(s.run.Questions, run.Question{Kind: kind, Text: "stuck"})
		history := s.run.Obstacles[kind]
		history.Raised++
		s.run.Obstacles = map[run.QuestionKind]run.ObstacleHistory{kind: history}
	}
}

// answered is what an answer to an obstacle does to the run, apart from its count of rounds.
func answered(kind run.QuestionKind, verb run.Verb) fact {
	return func(s *itemState) {
		history := s.run.Obstacles[kind]
		if history.Skipped = verb == run.Skip; verb == run.Retry {
			history.Retries++
		}
		s.run.Questions, s.run.Obstacles = nil, map[run.QuestionKind]run.ObstacleHistory{kind: history}
	}
}

// continued is what `/symphony continue` does to the run.
func continued(s *itemState) { s.run.Rounds = 0 }

// Facts about the pull request and its branches.

func personPushed(s *itemState) {
	s.branch.tip, s.branch.hasTheirs = "theirs", true
	if s.pull != nil {
		s.pull.Head = "theirs"
	}
}

func baseConflicts(s *itemState)    { s.pull.Clean, s.pull.Conflicts, s.baseTip = false, true, "newBase" }
func notClean(s *itemState)         { s.pull.Clean = false }
func markedDraft(s *itemState)      { s.pull.Draft = true }
func changesRequested(s *itemState) { s.pull.ChangesRequested = true }

// pullComment adds a comment whose id is its text.
func pullComment(by Person, text string) fact {
	return withPullComment(PullComment{Comment: Comment{ID: text, By: by, Text: text}})
}

func withPullComment(c PullComment) fact {
	return func(s *itemState) { s.pull.Comments = append(s.pull.Comments, c) }
}

func ci(checks ...CICheck) fact { return func(s *itemState) { s.pull.CIChecks = checks } }

var (
	ciPassed    = CICheck{Name: "build", Passed: true}
	ciFailed    = CICheck{Name: "lint", Failed: true}
	ciPending   = CICheck{Name: "e2e", Pending: true}
	ciCancelled = CICheck{Name: "deploy"}
)
