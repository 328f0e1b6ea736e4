package run_test

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// records are what the world has seen for itself. The audit trusts nothing else.
type records struct {
	planRecord
	wordRecord
	questionRecord
	baseRecord
	tasks []*taskRecord
	// head is the branch, as far as the rules have been told.
	head          change.Commit
	personCommits bool
	narrow        bool                           // the head has passed the gates only for what it affects
	verified      map[change.Commit]verification // by the commit that passed

	gates        []string // those in force
	settings     []gatespec.Gate
	redBase      []string        // at the last baseline
	mayFail      map[string]bool // gates that may be red, until they first pass
	everMayFail  map[string]bool
	allowRed     bool
	gatesChanged bool // in the settings, after a landing

	cancelled bool
	// alwaysReviewed says that the settings have never been without the reviewer.
	alwaysReviewed bool
	findingsWaived bool                     // All findings say the same, so any finding may then count as a repeat.
	finalVerdicts  map[string]change.Commit // the head at which each role last gave its review, or a person waived it
	redEndAt       change.Commit            // the head at which a person approved a red end

	// The run has surely been at work for worked, and at most for mayHaveWorked.
	worked, mayHaveWorked time.Duration

	billed             run.Usage
	highestAttemptCost int64                  // in tokens
	troubled           map[string]bool        // agents that their provider has turned away
	pauses             map[string]pauseRecord // by agent
	announced          map[trouble]bool
	// lastTurn is the turn that ended last, and lastServed is what the model served it.
	lastTurn   run.Turn
	lastServed run.Usage

	effects, repeatsAllowed map[string]int
}

type verification struct {
	run.VerifyStarted
	run.VerifyEnded
	ordered change.Commit // the head when it was ordered
}

func newRecords(base change.Commit) records {
	return records{
		planRecord: planRecord{goal: "goal"}, wordRecord: wordRecord{checked: map[string]int{}},
		head: base, alwaysReviewed: true, verified: map[change.Commit]verification{}, mayFail: map[string]bool{}, everMayFail: map[string]bool{},
		pauses: map[string]pauseRecord{}, announced: map[trouble]bool{},
		finalVerdicts: map[string]change.Commit{}, troubled: map[string]bool{}, effects: map[string]int{}, repeatsAllowed: map[string]int{},
	}
}

type taskRecord struct {
	plan.Task
	needs   []plan.ID
	claims  glob.Set
	queried []change.Symbol
	follows plan.ID
	merges  *run.MergeOrdered

	attempts, failures int
	work               run.Work // what its last attempt left
	finished           bool     // and its agent called that done, and it has not been sent back since
	output             string
	approved           map[verdict]bool
	checkWaived        bool // Only one failure can be waived, and it stays so.
	mail, mailRead     int
	awaitsLease        int64 // since this event
	lastVerified       verification
	aheadOf            map[plan.ID]string // the digest of each work that its last attempt was ahead of

	added, revisedByPlanner bool
	reshaped                bool // It has been stuck, or comes from a task that was.
	plannerTurns            int  // those that ran to their end while it was stuck
	isNews                  bool // Its description has changed since its agent last finished.

	approvedPaths glob.Set // A person has approved their own change to these, which stay in the lease.

	taken      bool
	folder     *folder
	submission *run.Submission // until it has been checked

	skipped, dropped bool
	ended            run.Phase
	landedAt         int64
	landedIn         change.Commit
	undone           bool
}

// verdict is a check passed by one patch, or by one answer where there is no patch.
type verdict struct {
	check run.VerdictKey
	patch string
}

func (t *taskRecord) verdict(key run.VerdictKey) verdict {
	if len(t.work.Files) == 0 {
		return verdict{key, t.output}
	}
	return verdict{key, t.work.Digest}
}

func (t *taskRecord) runsAcceptance() bool {
	return slices.ContainsFunc(t.Acceptance, func(a plan.Acceptance) bool { return a.Run != "" })
}

func (t *taskRecord) unblocksDependants() bool {
	return t.ended == run.Done || t.ended == run.Degraded || t.ended == run.Skipped || t.dropped
}

func (r *records) knownTask(id plan.ID) *taskRecord {
	if i := slices.IndexFunc(r.tasks, func(t *taskRecord) bool { return t.ID == id }); i >= 0 {
		return r.tasks[i]
	}
	return nil
}

func (r *records) task(id plan.ID) *taskRecord {
	t := r.knownTask(id)
	if t == nil {
		t = &taskRecord{Task: plan.Task{ID: id}, approved: map[verdict]bool{}}
		r.tasks = append(r.tasks, t)
	}
	return t
}

// noteInput records what a person did, once the rules have accepted it.
func (w *world) noteInput(in run.Input, events []run.Event) {
	if len(events) == 0 {
		return
	}
	if w.asItWas != "" && w.touchesRun(in, events) {
		w.asItWas = ""
	}
	defer w.noteWords(in, events)
	switch in := in.(type) {
	case run.Relayed:
		if refused, ok := events[0].Body.(run.Relayed); !ok || refused.Refusal == "" {
			w.noteInput(in.Input, events)
		}
	case run.Amend:
		w.noteAmend(in)
	case run.EditPlan:
		w.goal = in.Plan.Goal
	case run.Take:
		w.noteTake(w.task(in.Task), nil)
	case run.Submission:
		w.noteTake(w.task(in.Task), &in)
	case run.Sync:
		w.syncAskedAt = events[0].Seq
	case run.Opened:
		w.reach("a done run reopens", w.replayed.End.Status == run.RunDone)
		w.cancelled, w.allowRed = false, w.allowRed || in.AllowRed
		w.alwaysReviewed = w.alwaysReviewed && slices.Contains(in.Rules.TaskReviewers, "reviewer")
		clear(w.pauses) // A person who resumes a run has each provider tried at once.
		for _, j := range w.jobs {
			j.waitsOn = ""
		}
		if gates := in.Rules.Toolchain.Gates; !reflect.DeepEqual(gates, w.settings) {
			w.settings, w.gates, w.gatesChanged = gates, nil, w.head != w.base
			w.noteGates(in.Rules.Toolchain)
			clear(w.mayFail)
		}
	case run.Cancel:
		w.cancelled = true
		w.reach("cancelled while a task works ahead", w.worksAhead())
	case run.BranchMoved:
		w.reach("the branch moves during compensation", w.replayed.Compensating)
		w.head = in.Commit
	}
}

func (w *world) noteGates(found gatespec.Toolchain) {
	for _, gate := range found.Gates {
		if !slices.Contains(w.gates, gate.Name) {
			w.gates = append(w.gates, gate.Name)
		}
	}
}

// noteOutcome records what a job came to, just before the rules hear of it.
func (w *world) noteOutcome(j *job) {
	if j.turn != nil {
		w.noteBill(j)
	}
	switch outcome := j.outcome.(type) {
	case run.AttemptEnded:
		t := w.task(j.task)
		t.work, t.output = outcome.Work, outcome.Turn.Output
		t.finished = outcome.Turn.Ending == run.Finished && j.stop != run.DiscardResult
		if submission := submissionOf(j.order); submission != nil {
			w.noteSubmissionChecked(t, j, submission)
		} else if t.finished {
			t.mailRead = j.turn.mail
		}
		t.isNews = t.isNews && !t.finished
	case run.BaseChecked:
		merging := slices.ContainsFunc(w.tasks, func(t *taskRecord) bool { return t.merges != nil && !t.unblocksDependants() })
		if !w.state.Compensating && !merging {
			w.noteBaseChecked(j.order.(run.BaseCheckStarted), outcome)
		}
	case run.RoleAnswered:
		order := j.order.(run.RoleAsked)
		switch {
		case outcome.Turn.Ending != run.Finished, j.stop == run.DiscardResult:
		case order.Reshape != "":
			t := w.task(order.Reshape)
			w.lastAnswer, t.plannerTurns = j.turn.plan, t.plannerTurns+1
			w.require(t.plannerTurns == 1, "reshape: the planner has a second turn about %s", t.ID)
		case order.Verdict.Kind == run.FromPlanner:
			w.lastAnswer = j.turn.plan
		case j.task == "":
			w.finalVerdicts[order.Verdict.About] = order.Change.After
		case order.Verdict.Kind == run.FromReviewer: // perhaps of a checkpoint
			review, approved := verdict{order.Verdict, w.inspect(order.Change).Digest}, w.task(j.task).approved
			approved[review] = approved[review] || j.turn.approves
			for _, role := range order.Covers {
				w.finalVerdicts[role] = order.Change.After
			}
		case j.turn.approves && order.Change == w.task(j.task).work.Change:
			w.task(j.task).approved[w.task(j.task).verdict(order.Verdict)] = true
		}
	case run.BaselineEnded:
		if j.order.(run.BaselineStarted).Commit == w.head {
			if w.redBase = outcome.Red; w.allowRed {
				w.allowFailures(outcome.Red)
			}
		}
	case run.VerifyEnded:
		v := verification{j.order.(run.VerifyStarted), outcome, j.head}
		if outcome.Setback == nil && outcome.Commit != v.Onto {
			w.verified[outcome.Commit] = v
		}
		for _, part := range v.Parts {
			if !v.Revert && j.stop != run.DiscardResult {
				w.task(part.Task).lastVerified = v
			}
		}
	case run.UndoEnded:
		w.task(j.task).undone = outcome.Failure == ""
	}
}

func (w *world) allowFailures(gates []string) {
	for _, gate := range gates {
		w.mayFail[gate], w.everMayFail[gate] = true, true
	}
}

// noteBill adds the least that a turn must be charged.
func (w *world) noteBill(j *job) {
	reservation, bill := reservationOf(j.order), j.turn.reported
	if j.turn.Cost != nil {
		bill = j.turn.Cost.Usage
	}
	if j.turn.files != nil {
		w.highestAttemptCost = max(w.highestAttemptCost, bill.Tokens)
	}
	w.lastTurn, w.lastServed = j.turn.Turn, j.turn.spent
	w.billed = w.billed.Plus(bill)
	if j.turn.Ending.ByProvider() {
		w.troubled[reservation.Agent] = true
	}
}

func atLeast(a, b run.Usage) run.Usage {
	return run.Usage{Tokens: max(a.Tokens, b.Tokens), USD: max(a.USD, b.USD)}
}

// noteAnswer records the permission that a person's answer gives.
func (w *world) noteAnswer(task plan.ID, a run.PersonAnswered) {
	if task == "" && a.Question.Kind == "" {
		clear(w.pauses)
	}
	w.findingsWaived = w.findingsWaived || a.Verb == run.Approve && a.Question.Verdict.About == "findings" ||
		a.Verb == run.Skip && strings.HasPrefix(string(task), "fix-")
	switch q := a.Question; {
	case q.Kind.IsObstacle():
	case a.Verb == run.Skip && q.Kind == run.UndoFailed:
		if q.Undo != "" {
			w.task(q.Undo).undone = true
		}
	case a.Verb == run.Skip || a.Verb == run.CancelTask:
		w.task(task).skipped = true
	case a.Verb == run.Reject && q.Kind == run.ConfirmPlan:
		w.tasks, w.lastWritten = nil, ""
	case q.Kind == run.ConfirmAmendment:
		w.openAmendment().approved = a.Verb == run.Approve
	case a.Verb == run.Retry && q.Kind == run.Returned:
		w.task(task).finished = true
	case a.Verb != run.Approve:
	case q.Kind == run.RedBase, q.Kind == run.WorkspaceDiffers:
		w.allowFailures(w.redBase)
	case q.Kind == run.ToolCall:
		w.repeatsAllowed[q.Call]++
	case q.Kind == run.NeedsApproval && task != "" && q.Verdict.About == "findings":
		w.task(task).approved[w.task(task).verdict(run.VerdictKey{Kind: run.FromReviewer, About: "reviewer"})] = true
	case q.Kind == run.RetriesExhausted, q.Kind == run.Returned:
		t := w.task(task)
		t.finished, t.failures, t.approved[t.verdict(q.Verdict)] = true, 0, true
		t.checkWaived = t.checkWaived || q.Verdict.About == "checks"
		if q.Verdict.About == "paths" {
			t.approvedPaths = append(t.approvedPaths, t.work.Files...)
		}
	case q.Kind == run.NeedsApproval && task != "":
		w.task(task).approved[w.task(task).verdict(q.Verdict)] = true
	case q.Kind == run.NeedsApproval && q.Verdict.Kind == run.FromReviewer:
		w.finalVerdicts[q.Verdict.About] = w.head
	case q.Kind == run.NeedsApproval && q.Verdict.About == "red":
		w.redEndAt = w.head
	}
}
