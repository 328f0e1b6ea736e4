package delivery

import (
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

// checksPatience is how long feedback waits for the checks on its commit, so
// that they go into the same round.
const checksPatience = 30 * time.Minute

// move returns the next step that changes the case, the run or the branch, or
// nil. After it, the situation must be read again.
func (s situation) move() step {
	for _, rule := range []func() step{s.begin, s.end, s.withdraw, s.work, s.publish, s.follow} {
		if step := rule(); step != nil {
			return step
		}
	}
	return nil
}

// begin opens a case for a ticket that asks for work, for the first time or anew.
func (s situation) begin() step {
	t := s.ticket
	if !s.hosted || t == nil || !t.asksForWork() {
		return nil
	}
	// The last case must have had its last word, or its ticket would be left open.
	if s.Run == "" || !s.Open && s.over() && t.Labelled.At.After(s.Asked) {
		return openCase{}
	}
	return nil
}

func (s situation) end() step {
	switch {
	case !s.closed() || s.Finished:
		return nil
	case s.run.stoppable():
		return post{run.Cancel{Reason: "its pull request was closed"}}
	case s.run.Live || !s.hosted && s.merged(): // What follows a merge is for a server to do.
		return nil
	}
	return finish{}
}

func (v *runView) stoppable() bool {
	return v != nil && !v.halting && !v.State.Over()
}

func (s situation) withdraw() step {
	switch wanted := s.wanted(); {
	case s.Run == "" || s.over() || s.closed():
		return nil
	case !wanted && !s.Withdrawn:
		return setWithdrawn(true)
	case !wanted && s.run.stoppable():
		return post{run.Cancel{Reason: "its ticket was closed, or lost its label"}}
	case wanted && !s.Withdrawn && s.ticket != nil && s.ticket.Labelled != nil && s.ticket.Labelled.At.After(s.Asked):
		return setWithdrawn(false) // The label came off and on unseen. This case answers it.
	case !wanted || !s.Withdrawn || s.run != nil && s.run.halting:
		return nil
	case s.run != nil && s.run.State == run.RunCancelled:
		return post{run.Continued{}}
	}
	return setWithdrawn(false)
}

// work starts the run, and passes on what people have said since.
func (s situation) work() step {
	t := s.ticket
	switch {
	case s.Run == "" || s.Withdrawn || s.closed() || s.over():
		return nil
	case s.run == nil:
		if s.hosted && (t == nil || len(t.BlockedBy) == 0 && t.vouched()) && (t != nil || s.Goal != "") {
			return start{}
		}
		return nil
	case t != nil && t.vouched() && s.goal != s.run.Goal && !s.run.compensating:
		return post{run.GoalEdited{Goal: s.goal}}
	}
	for _, c := range s.commands() {
		if !s.run.WasRelayed(c.ID) {
			return post{run.Relayed{Key: c.ID, From: c.By.Name, Input: c.input(s.run.Status)}}
		}
	}
	if s.hosted && s.run.due {
		return resume{}
	}
	return nil
}

// publish brings the remote branch and the pull request level with the run.
// Commits that others pushed are built upon.
func (s situation) publish() step {
	switch b := s.branch; {
	case !s.publishable():
		return nil
	case s.Branch == "":
		return nameBranch{}
	case b.hasTheirs && b.lacksOurs:
		return s.mergeIn(b.tip, s.Branch, false)
	case b.hasTheirs && s.hosted && s.run.done():
		return adopt{b.tip}
	case !b.hasTheirs && (b.lacksOurs || s.Pushed != s.run.Head):
		return push{}
	case s.pull == nil:
		return propose{}
	}
	return nil
}

func (s situation) mergeIn(tip change.Commit, branch string, base bool) step {
	if tip == "" || !s.run.done() || slices.Contains(s.run.origin.Merged, tip) {
		return nil
	}
	return mergeIn{tip: tip, branch: branch, base: base}
}

// follow acts on what has become of the pull request.
func (s situation) follow() step {
	// People hear of one round before the next begins.
	if !s.hosted || !s.publishable() || !s.run.done() || !s.inStep() || len(s.pullNews()) > 0 {
		return nil
	}
	if step := s.mergeIn(s.baseTip, s.pull.Base, true); step != nil {
		return step
	}
	remarks, pending := s.remarks(), slices.ContainsFunc(s.pull.Checks, func(c Check) bool { return c.Pending })
	green := len(s.pull.Checks) > 0 && !slices.ContainsFunc(s.pull.Checks, func(c Check) bool { return !c.Passed })
	switch p := s.pull; {
	case len(remarks) > 0:
		if !s.capped() && (!pending || s.now.Sub(s.PushedAt) > checksPatience) {
			return takeUp{remarks}
		}
	case s.settings.AutoMerge != "" && p.Clean && !p.Draft && !draft(s.run.Status) && !p.ChangesRequested && green:
		return merge{}
	}
	return nil
}

func (s situation) capped() bool { return s.run.Rounds >= s.settings.Rounds }

// remarks returns what trusted people and failed checks ask for, and no task has yet.
func (s situation) remarks() (remarks []run.FeedbackItem) {
	for _, n := range s.pull.Notes {
		if _, command := parseCommand(n.Comment); n.By.Trusted && n.Mark == "" && !n.Settled && !command && n.Text != "" {
			remarks = append(remarks, run.FeedbackItem{Key: n.ID, From: n.By.Name, Thread: n.Thread, File: n.File, Line: n.Line, Text: clip(n.Text, maxRemark)})
		}
	}
	for _, c := range s.pull.Checks {
		if c.Failed {
			remarks = append(remarks, run.FeedbackItem{Key: string(s.pull.Head) + ":" + c.Name, CICheck: c.Name})
		}
	}
	return slices.DeleteFunc(remarks, func(r run.FeedbackItem) bool { return s.run.HasTaskFor(r.Key) })
}

// maxRemark bounds a comment or a log in a task, in bytes.
const maxRemark = 12 << 10
