package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
)

// The base branch may move while a run works. A run looks at it as the last step before it ends, and whenever
// a person asks. If it has moved, a merge task brings it in through the gates.

// maxBaseMerges limits the merges that nobody asked for each time a run is opened. Otherwise a busy base
// branch could keep the run from ending.
const maxBaseMerges = 3

// aboutBaseBranch is the topic of the notice that the base branch has moved, and is not merged.
const aboutBaseBranch NoticeTopic = "base branch"

// baseWatch is what a run knows about its base branch.
type baseWatch struct {
	// checkedAt is the head at the time of the last check.
	checkedAt change.Commit
	// requestedAt is the Seq of a person's request that no check has followed yet, or zero.
	requestedAt int64
	// answer is the outcome of the latest check that a person asked for.
	answer BaseChecked
	// merges counts the checks that nobody asked for and that found the branch moved, since the run was opened.
	merges int
}

// Sync is a person's request to merge the base branch into the run's branch.
type Sync struct{}

func (b Sync) decide(d *decider) error {
	switch status := d.End.Status; {
	case d.Compensating:
		return d.refuseWhileCompensating()
	case status == RunFailed || status == RunCancelled || status == RunPaused || d.PlanOnly:
		return refuse("run %s is %s, and merges its base branch before it ends: resume it instead", d.ID, d.Status())
	}
	d.emit("", b)
	d.wake()
	return nil
}

func (Sync) apply(s *State, e Event) {
	s.baseWatch.requestedAt = e.Seq
	s.stayOpen()
}

// syncBase acts on a person's request while tasks are left. After the last task, [decider.finishRun] does.
func (d *decider) syncBase() {
	if d.baseWatch.requestedAt > 0 && len(d.Tasks) > 0 && (!d.allTasksFinished() || d.mergesBeforeBaseline()) {
		d.checkBaseBranch(d.allTasksFinished())
	}
}

// SyncReplacesBase reports whether a person has asked for a sync while the gates fail on a base to which the run
// has added nothing. No merge can land on such a base. So the process that resumes the run moves the branch forward
// to the base branch, with a [BranchMoved], and the gates run there.
func (s *State) SyncReplacesBase() bool {
	return s.baseWatch.requestedAt > 0 && s.HasRedBase() && !s.merging()
}

// HasRedBase reports whether the run has landed nothing, and waits because gates fail on its base.
func (s *State) HasRedBase() bool { return s.Head == s.Base && len(s.GateSet.redOnBase) > 0 }

// merging reports whether a merge task is unfinished.
func (s *State) merging() bool {
	return slices.ContainsFunc(s.Tasks, func(t *Task) bool { return t.Merge != nil && !t.unblocksDependants() })
}

// mergesBeforeBaseline reports whether a merge of the base branch is all that is left to do, although the
// gates have not run on the head. The gates have then changed, and may need files that only the base branch
// has. So they run on the merge first, and on the branch as it is afterwards.
func (s *State) mergesBeforeBaseline() bool {
	// After a person's commit the gates run first, so that the merge is not blamed for that commit.
	if s.GateSet.baseVerified || len(s.Landings) == 0 || len(s.Landings[len(s.Landings)-1].Tasks) == 0 {
		return false
	}
	merge := s.lastBaseMerge()
	if slices.ContainsFunc(s.Tasks, func(t *Task) bool { return t != merge && !t.unblocksDependants() }) {
		return false
	}
	if merge != nil && !merge.unblocksDependants() {
		return !merge.Ended()
	}
	return s.baseWatch.requestedAt > 0
}

// checkBaseBeforeEnd looks at the base branch once for each head at which the run could end.
func (d *decider) checkBaseBeforeEnd() {
	if d.baseWatch.requestedAt > 0 || d.Rules.BaseRef != "" && d.Head != d.Base && d.baseWatch.checkedAt != d.Head {
		d.checkBaseBranch(true)
	}
}

func (d *decider) checkBaseBranch(atEnd bool) {
	if !d.merging() && d.countJobs(is[BaseCheckStarted]) == 0 {
		d.emit("", BaseCheckStarted{Ref: d.Rules.BaseRef, Base: d.Base, Head: d.Head, Requested: d.baseWatch.requestedAt > 0, AtEnd: atEnd})
	}
}

// BaseCheckStarted starts a job that finds out whether the base branch has commits that Head lacks.
type BaseCheckStarted struct {
	// Ref is [Rules.BaseRef]. Base is the commit of that branch that the run last built on.
	Ref  string        `json:"ref"`
	Base change.Commit `json:"base"`
	Head change.Commit `json:"head"`
	// Requested is true if a person asked. AtEnd is true if the run has nothing else left to do.
	Requested bool `json:"requested,omitempty"`
	AtEnd     bool `json:"atEnd,omitempty"`
}

func (BaseCheckStarted) apply(s *State, e Event) { s.startJob(e, Reservation{}) }

// BaseChecked is the outcome of a look at the base branch.
type BaseChecked struct {
	Job JobID `json:"job"`
	// Name is how people know the base branch, such as "main".
	Name string `json:"name"`
	// Theirs goes from the merge base to the tip of the base branch. It is zero if there is nothing to merge.
	Theirs change.Change `json:"theirs,omitzero"`
	// Impact is that of Theirs. It is logged with the merge.
	Impact change.Impact `json:"-"`
	// Problem says why the base branch cannot be merged, and what a person can do.
	Problem string `json:"problem,omitempty"`
}

func (b BaseChecked) decide(d *decider) error {
	j, err := d.job(b.Job)
	if err != nil {
		return err
	}
	if d.Compensating || d.merging() { // A person has brought back an earlier merge, which must end first.
		return JobDropped{Job: j.ID}.decide(d)
	}
	order, impact := j.Order.(BaseCheckStarted), b.Impact
	moved := b.Problem == "" && b.Theirs.After != "" && (order.Requested || !d.Merged(b.Theirs.After))
	if moved && !order.Requested && d.baseWatch.merges >= maxBaseMerges {
		moved, b.Problem = false, fmt.Sprintf("%s keeps moving, so the branch lacks its latest commits: `symphony sync %s` merges them", b.Name, d.ID)
	}
	b.Impact = change.Impact{}
	d.emit("", b)
	if moved {
		d.orderMerge("the base branch", MergeOrdered{Head: d.Head, Theirs: b.Theirs, Name: b.Name, Base: true, Impact: impact, AfterReview: order.AtEnd})
	}
	notices := SetNotices{About: aboutBaseBranch}
	if b.Problem != "" {
		notices.Texts = []string{b.Problem}
	}
	return notices.decide(d)
}

func (b BaseChecked) apply(s *State, _ Event) {
	order := s.Jobs[b.Job].Order.(BaseCheckStarted)
	delete(s.Jobs, b.Job)
	if order.AtEnd {
		s.baseWatch.checkedAt = order.Head
	}
	if s.baseWatch.requestedAt < int64(b.Job) { // A later request gets a check of its own.
		s.baseWatch.requestedAt = 0
	}
	if order.Requested {
		s.baseWatch.answer = b
	} else if b.Theirs.After != "" {
		s.baseWatch.merges++
	}
}

// lastBaseMerge returns the task that merges the latest known commit of the base branch, or nil.
func (s *State) lastBaseMerge() *Task {
	for _, t := range slices.Backward(s.Tasks) {
		if t.Merge != nil && t.Merge.Base {
			return t
		}
	}
	return nil
}
