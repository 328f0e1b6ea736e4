package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// AttemptStarted orders an agent to work on a task.
type AttemptStarted struct {
	Hire
	Attempt int `json:"attempt"`
	// The workspace is Onto, then the changes of its group that lie Beneath,
	// then the work that it Carries from its last attempt.
	Onto    Commit   `json:"onto"`
	Beneath []Change `json:"beneath,omitempty"`
	Carry   *Work    `json:"carry,omitempty"`
	// Merge, if set, is merged into Onto first.
	Merge *MergeOrdered `json:"merge,omitempty"`
}

func (b AttemptStarted) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.Phase, t.Attempts, t.Holding, t.startedAt = Working, b.Attempt, true, e.Seq
	if t.Report.Summary != "" {
		t.EarlierReport = t.Report
	}
	t.leaseWaits, t.Behind, t.NotBefore, t.Report = 0, nil, time.Time{}, Report{}
	t.startedOn, t.beneath = b.Onto, s.workBeneath(t)
	t.Glimpse, t.Checkpoint = nil, nil
	t.deliverMail()
	s.begin(e, b.Hire)
}

func (s *State) attemptOf(t *Task) *Job {
	return s.Jobs[JobID(t.startedAt)]
}

// Work is the state of a task's files, and what a look at their diff found.
type Work struct {
	Change
	Files []string `json:"files,omitempty"`
	// Digest is the same for the same patch, whatever lies beneath it.
	Digest string `json:"digest,omitempty"`
	// Flaws send the work back; Concerns need a person's approval. Waivable says
	// that a person may let the flaws through, once the author has had its tries.
	Flaws    []string `json:"flaws,omitempty"`
	Waivable bool     `json:"waivable,omitempty"`
	Concerns []string `json:"concerns,omitempty"`
	Waivers  []Waiver `json:"waivers,omitempty"`
	// Muddled lists the files in which the others of its group were in conflict beneath it.
	Muddled []string `json:"muddled,omitempty"`
	Loose
	Impact
}

// Loose are the ends that an attempt has left outside its diff. They pass to the
// next attempt, which could not find them again.
type Loose struct {
	// Unsettled are conflicts that git could not mark, in files that no agent has touched since.
	Unsettled []Unsettled `json:"unsettled,omitempty"`
	// Stranded says what it changed inside submodules, and where that is kept.
	Stranded []string `json:"stranded,omitempty"`
	// Stash is its newest stash entry, which Leftovers describes too.
	Stash Commit `json:"stash,omitempty"`
	// Leftovers are the side branches, stash entries and ignored files whose work the change lacks.
	Leftovers []Leftover `json:"leftovers,omitempty"`
	// Withheld describes the secrets that were taken out of the change before it was sent to other machines.
	Withheld []string `json:"withheld,omitempty"`
}

// Unsettled is a conflict in a file that holds one side of it.
type Unsettled struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (l Loose) any() bool {
	return len(l.Unsettled)+len(l.Stranded)+len(l.Leftovers)+len(l.Withheld) > 0 || l.Stash != ""
}

// AttemptEnded is the outcome of an attempt.
type AttemptEnded struct {
	Job  JobID `json:"job"`
	Turn Turn  `json:"turn"`
	Work Work  `json:"work"`
	// Bill is filled in by the rules.
	Bill Bill `json:"bill"`
}

func (b AttemptEnded) decide(d *decider) error {
	j, err := d.job(b.Job)
	if err != nil {
		return err
	}
	t := d.byID[j.Task]
	b.Bill = bill(j, b.Turn)
	d.emit(t.ID, b)
	d.heedProvider(j, b.Turn)
	switch ending := b.Turn.Ending; {
	case j.Stop == Recall: // Whoever recalled it has said what comes next.
	case ending == Finished:
		d.submit(t)
	case ending == Errored:
		d.sendBack(t, Setback{Cause: AgentError, Summary: "the agent failed", Evidence: b.Turn.Detail})
	case ending == TimedOut:
		d.sendBack(t, Setback{Cause: Timeout, Summary: "the agent ran out of time", Evidence: b.Turn.Detail})
	case ending == Crashed:
		d.sendBack(t, Setback{Cause: Crash, Summary: "the attempt was cut short by a crash", Evidence: b.Turn.Detail})
	default:
		d.sendBack(t, Setback{Cause: Interrupted, Summary: interruptions[ending]})
	}
	return nil
}

var interruptions = map[Ending]string{
	Stopped:     "the attempt was interrupted",
	RateLimited: "its provider limited the agent's rate",
	Denied:      "its provider refused the agent",
}

func (b AttemptEnded) apply(s *State, e Event) {
	j, t := s.Jobs[b.Job], s.byID[e.Task]
	finished := b.Turn.Ending == Finished && j.Stop != Recall
	s.settle(j, b.Turn, b.Bill)
	t.Busy += s.Worked - j.began
	t.endAttempt(finished)
	t.Conversation = Conversation{Agent: j.Hire.Agent, Session: b.Turn.Session}
	if b.Turn.Report.Summary != "" {
		t.Report = b.Turn.Report
	}
	patched := t.Work == nil || t.Work.Digest != b.Work.Digest
	// A verdict is bound to the patch, or to the answer where there is no patch.
	if patched || len(b.Work.Files) == 0 && t.Output != b.Turn.Output {
		clear(t.cleared)
		s.forgetRepairs(t.ID)
	}
	t.Work, t.Output, t.Seen = &b.Work, b.Turn.Output, cmp.Or(t.Seen, b.Work.Before)
	if finished {
		t.Seen, t.Setbacks = b.Work.Before, nil
	}
}

func (t *Task) endAttempt(finished bool) {
	if t.Phase == Working {
		t.Phase = Pending
	}
	t.acknowledgeMail(finished)
}

// submit makes the checks that need neither a model nor a command.
func (d *decider) submit(t *Task) {
	if setback := cmp.Or(d.staleRead(t), unreadMail(t), d.trespass(t), leftBehind(t), flawed(t), unaccepted(t)); setback != nil {
		d.sendBack(t, *setback)
		return
	}
	d.widen(t)
	d.emit(t.ID, Submitted{})
	d.announce(t, *t.Work, "")
	d.reconcileLibraries(t)
}

func flawed(t *Task) *Setback {
	switch {
	case len(t.Work.Flaws) > 0 && !t.Waived(flawsWaived):
		setback := &Setback{Cause: FailedCheck, Summary: "the change did not pass the built-in checks", Evidence: strings.Join(t.Work.Flaws, "\n")}
		if t.Work.Waivable {
			setback.Waiver = flawsWaived
		}
		return setback
	case len(t.Writes) > 0 && len(t.Work.Files)+len(t.Work.Concerns) == 0:
		return &Setback{Cause: NoChange, Summary: "the task is to write " + List(t.Writes) + ", but no file changed"}
	}
	return nil
}

func unaccepted(t *Task) *Setback {
	said := func(text string) bool { return strings.Contains(t.Output, text) }
	for _, a := range t.Acceptance {
		if missing := slices.DeleteFunc(slices.Clone(a.Contains), said); len(missing) > 0 {
			return &Setback{Cause: Unaccepted, Summary: fmt.Sprintf("the final answer must contain %q", missing)}
		}
		if len(a.AnyOf) > 0 && !slices.ContainsFunc(a.AnyOf, said) {
			return &Setback{Cause: Unaccepted, Summary: fmt.Sprintf("the final answer must contain one of %q", a.AnyOf)}
		}
	}
	return nil
}

// Submitted records that an attempt's work goes on to judges and reviewers.
type Submitted struct{}

func (Submitted) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.Phase, t.submittedAt, t.Setbacks = Checking, e.Seq, nil
}
