package run

import (
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// Takeover is set on a task while a person does it. No agent starts on the task, and it holds no lease while
// the person works. Each [Submission] becomes an attempt, which is checked, reviewed and gated like any other.
// A setback goes to the person, and uses no retry.
type Takeover struct {
	// By is the person, as "Name <email>".
	By string
	// Folder is nil until the person has been given one.
	Folder *FolderOpened
	// Submission is the work that the person has handed in, until the attempt for it has ended.
	Submission *Submission
	// Setback says why the task came back to the person, if it did.
	Setback *Setback

	buildsOn map[plan.ID]*Attempt // what the folder's files build on
}

// handingBack reports whether a person has given the task back to its agent, which has yet to get their files.
func (t *Task) handingBack() bool {
	return t.Takeover.Submission != nil && t.Takeover.Submission.ToAgent
}

// Take is a person's request to do a task themselves. It stops the task's agent, and takes work that is on
// its way to the branch out of review or the queue.
type Take struct {
	Task plan.ID `json:"-"`
	By   string  `json:"by"`
}

func (b Take) decide(d *decider) error {
	t, err := d.Lookup(b.Task)
	if err != nil {
		return err
	}
	if err := d.validateSteerable(t); err != nil {
		return err
	}
	if d.Asks(ConfirmPlan) {
		return refuse("the plan of run %s waits for approval: answer that first", d.ID)
	}
	if t.Takeover != nil && t.Takeover.Submission == nil && t.Phase == Pending {
		return nil
	}
	d.withdraw(t)
	if t.Ended() {
		d.emit(t.ID, TaskRestored{})
	}
	b.Task = ""
	d.emit(t.ID, b)
	return nil
}

func (b Take) apply(s *State, e Event) {
	t := s.byID[e.Task]
	if t.Takeover == nil {
		t.Takeover = &Takeover{}
	}
	t.Takeover.By = b.By
	s.returnToPerson(t, nil)
}

// returnToPerson makes a taken task pending, with no submission, no question and no wait.
func (s *State) returnToPerson(t *Task, setback *Setback) {
	s.setPhase(t, Pending)
	t.Takeover.Submission, t.Takeover.Setback = nil, setback
	t.Question, t.Stuck, t.HoldsLease, t.Waits = nil, nil, false, Waits{AddedDependencies: t.AddedDependencies, topicsWaived: t.topicsWaived}
}

// FolderOpened records that a person's folder has been filled, or brought up to date, from [State.StartOf].
type FolderOpened struct {
	Task plan.ID `json:"-"`
	// Path is on the machine of the person.
	Path string `json:"path"`
	// Onto is the commit of the branch that the files build on. Tree.Before adds the unlanded work of
	// other tasks to it, and Tree.After adds the task's own work.
	Onto change.Commit `json:"onto"`
	Tree change.Change `json:"tree"`
	// BuildsOn is the BuildsOn of that starting point. Those tasks may have gone on while the folder was set up.
	BuildsOn []change.Change `json:"buildsOn,omitempty"`
}

func (b FolderOpened) decide(d *decider) error {
	t, err := d.TakenTask(b.Task)
	switch {
	case err != nil:
		return err
	case t.Takeover.Submission != nil:
		return refuse("task %s has been submitted meanwhile: to work on it again, use `symphony take %s %[1]s`", t.ID, d.ID)
	}
	b.Task = ""
	d.emit(t.ID, b)
	return nil
}

func (b FolderOpened) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.Takeover.Folder, t.Takeover.buildsOn = &b, map[plan.ID]*Attempt{}
	for _, other := range s.Tasks {
		inFolder := func(a *Attempt) bool { return a.Work != nil && slices.Contains(b.BuildsOn, other.changeOf(a)) }
		if a := other.lastAttempt(inFolder); a.Work != nil && other != t {
			t.Takeover.buildsOn[other.ID] = a
		}
	}
}

// TakenTask returns a task that a person has taken and may still submit, or else a [Refusal].
func (s *State) TakenTask(id plan.ID) (*Task, error) {
	t, err := s.Lookup(id)
	if err != nil {
		return nil, err
	}
	if err := s.validateSteerable(t); err != nil {
		return nil, err
	}
	if t.Takeover == nil {
		return nil, refuse("nobody has taken task %s: first `symphony take %s %[1]s`", t.ID, s.ID)
	}
	return t, nil
}

// Submission is the work that a person hands in from their folder.
type Submission struct {
	Task plan.ID `json:"-"`
	// Change goes from the folder's Tree.Before to its files.
	Change change.Change `json:"change"`
	// Note is the attempt's final answer, and a [Direction].
	Note string `json:"note,omitempty"`
	// ToAgent gives the task back to its agent, which goes on from the files.
	ToAgent bool `json:"toAgent,omitempty"`
}

func (b Submission) decide(d *decider) error {
	t, err := d.TakenTask(b.Task)
	switch {
	case err != nil:
		return err
	case t.Takeover.Folder == nil || t.Takeover.Folder.Tree.Before != b.Change.Before:
		return refuse("the folder of task %s is not ready: first `symphony take %s %[1]s`", t.ID, d.ID)
	}
	if err := validateNote(b.Note); err != nil {
		return err
	}
	d.withdraw(t)
	if t.Ended() {
		d.emit(t.ID, TaskRestored{})
	}
	b.Task = ""
	d.emit(t.ID, b)
	if strings.TrimSpace(b.Note) != "" {
		d.direct(Direction{Kind: ByMessage, Task: t.ID, Text: b.Note})
	}
	d.wake()
	return nil
}

func (b Submission) apply(s *State, e Event) {
	t := s.byID[e.Task]
	s.returnToPerson(t, nil)
	t.Takeover.Submission = &b
	s.stayOpen()
}

// startSubmitted starts an attempt for a person's submission. Work that is to land waits for its dependencies.
func (d *decider) startSubmitted() {
	for _, t := range d.taken {
		work := t.Takeover.Submission
		if work != nil && t.Phase == Pending && d.attemptJob(t) == nil && (work.ToAgent || len(d.WaitsFor(t)) == 0) {
			attempt := d.StartOf(t)
			d.emit(t.ID, AttemptStarted{
				Reservation: Reservation{Role: t.Role}, Attempt: attempt.Attempt, TurnedAway: attempt.TurnedAway,
				Onto: t.Takeover.Folder.Onto, Merge: t.Merge, Person: t.Takeover.By, Submission: work,
			})
			return
		}
	}
}

// ReturnedPrefix begins the text of a [Returned] question. The rest is the summary of the setback.
const ReturnedPrefix = "your work is back with you: "

// askHolders keeps a question open on each task that waits for the person who took it.
func (d *decider) askHolders() {
	for _, t := range slices.Clone(d.taken) {
		if t.Phase != Pending || t.Question != nil || t.Takeover.Submission != nil {
			continue
		}
		q := Question{Kind: Taken, Text: "a person has taken it"}
		if b := t.Takeover.Setback; b != nil && b.Cause != Replanned && b.Cause != Interrupted {
			q = Question{Kind: Returned, Text: ReturnedPrefix + b.Summary, Evidence: b.Evidence, Verdict: b.Waiver}
		} else if b != nil {
			q.Text += ", and " + b.Summary
		}
		d.emit(t.ID, PersonAsked{q})
	}
}

// landedAt returns the Seq at which a commit became the head of the branch.
func (s *State) landedAt(commit change.Commit) int64 {
	if i := slices.IndexFunc(s.Landings, func(l Landing) bool { return l.After == commit }); i >= 0 {
		return s.Landings[i].seq
	}
	return 1 // It is the base.
}
