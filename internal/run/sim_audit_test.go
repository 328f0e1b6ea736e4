package run_test

import (
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

// audit holds one event against the world's records. Each message begins with
// the promise that would be broken.
func (w *world) audit(e run.Event) {
	switch body := e.Body.(type) {
	case run.AttemptStarted:
		if w.auditHold(e); body.Submission != nil {
			w.auditSubmissionStart(w.task(e.Task), body)
			break
		}
		w.auditReservation(body.Reservation, true)
		w.auditTurnStart(e, body.Reservation)
		w.auditAttempt(e, body)
	case run.RoleAsked:
		w.auditHold(e)
		w.auditReservation(body.Reservation, body.Amendment == 0) // A person waits for an amendment, so it waits for no slot.
		w.auditTurnStart(e, body.Reservation)
		w.reach("the final review runs beside the last gates", len(body.Ahead) > 0)
		w.reach("one review stands for the final review too", len(body.Covers) > 0)
	case run.BaselineStarted, run.VerifyStarted:
		w.require(count[run.BaselineStarted](w)+count[run.VerifyStarted](w) < w.rules.ParallelGates, "slots: too many trees are verified at once")
		if order, ok := body.(run.VerifyStarted); ok {
			w.auditGatesBesideReview(order)
		}
	case run.AttemptEnded:
		w.auditBill(body.Bill)
	case run.AmendmentEnded:
		w.auditAmendmentEnd(body)
	case run.Submission, run.Sync, run.Continued, run.PlanAccepted:
		w.stoppedAs = run.Ended{}
	case run.Halting:
		ended, _ := w.log[e.Seq-2].Body.(run.AmendmentEnded)
		stopsAgain := ended.Reason != "" && body.Status != run.RunPaused
		w.require(!stopsAgain || run.Ended(body) == w.stoppedAs, "amendment: the run stops with it, and drops another request")
	case run.Direction:
		w.auditDirection(body)
	case run.TaskStuck:
		w.auditStuck(w.task(e.Task))
	case run.RoleAnswered:
		w.auditBill(body.Bill)
	case run.AgentPaused:
		w.auditPause(e, body)
	case run.LandStarted:
		w.auditHold(e)
		w.auditLanding(body)
	case run.Landed:
		w.auditLanded(e, body)
	case run.SentBack:
		w.auditSetback(w.task(e.Task), body)
	case run.Clash:
		w.auditClash(body)
	case run.TaskEnded:
		w.auditTaskEnd(e, body)
	case run.UndoStarted:
		w.auditUndo(w.task(e.Task))
	case run.CompensationEnded:
		w.auditCompensation()
	case run.Ended:
		w.auditEnd(body)
	}
	w.follow(e)
}

// follow keeps up with what the rules order and announce.
func (w *world) follow(e run.Event) {
	switch body := e.Body.(type) {
	case run.AttemptStarted, run.RoleAsked, run.BaselineStarted, run.VerifyStarted, run.LandStarted, run.UndoStarted, run.BaseCheckStarted:
		w.require(!w.cancelled, "cancel: %s follows a cancel", e.Type())
		w.jobs = append(w.jobs, &job{id: run.JobID(e.Seq), task: e.Task, order: body, head: w.head, mayBeProbe: w.troubled[reservationOf(body).Agent]})
	case run.AgentResumed:
		delete(w.pauses, body.Agent)
	case run.SlotGranted:
		w.granted = true
	case run.SlotReturned, run.SlotsRefused:
		w.granted = false
	case run.JobStopping:
		w.job(body.Job).stop = body.Why
	case run.BaselineEnded:
		w.noteGates(body.Found)
		w.narrow = false
	case run.SymbolsQueried:
		w.task(e.Task).queried = append(w.task(e.Task).queried, body.Symbols...)
	case run.ContractAmended:
		if w.reach("a person amends a contract", e.Task == ""); e.Task != "" {
			w.task(e.Task).Group = body.Group
		}
	case run.FollowUpLinked:
		w.task(e.Task).follows, w.task(e.Task).queried = body.Consumer, body.Symbols
	case run.VerifyDiscarded:
		if e.Task != "" {
			v := w.task(e.Task).lastVerified
			w.reach("a red speculative verdict is discarded", v.Setback != nil && v.Onto != v.ordered)
		}
	case run.PlanAccepted:
		w.followRevision(body)
	case run.TaskAdded:
		w.task(e.Task).Task, w.task(e.Task).added = body.Spec, true
		w.reach("the dependency role is called", body.Spec.Role == run.DependencyRole)
		if body.Blocks != "" {
			w.task(body.Blocks).needs = append(w.task(body.Blocks).needs, e.Task)
		}
	case run.MergeOrdered:
		t := w.task(e.Task)
		t.merges, t.finished, t.work = &body, true, run.Work{Change: change.Change{Before: w.head, After: w.head}}
	case run.TaskRestored:
		t := w.task(e.Task)
		if t.ended != "" {
			t.finished, t.awaitsLease = false, 0
		}
		t.ended, t.skipped, t.failures = "", false, 0
	case run.LeaseClaimed:
		w.task(e.Task).claims = append(w.task(e.Task).claims, body.Paths...)
		w.reach("a claim waits", len(body.BlockedBy) > 0)
	case run.LeaseAwaited:
		w.task(e.Task).awaitsLease = e.Seq
	case run.MailSent:
		if !body.OnCheckpoint {
			w.task(e.Task).mail++
		}
	case run.PersonAsked:
		w.reach("asked: "+string(body.Kind), true)
		w.reach("the planner cannot reshape a task", strings.Contains(body.Evidence, "could not reshape"))
		w.reach("a plan that asks less is refused", strings.Contains(body.Evidence, "asks less"))
		delete(w.pauses, body.Agent)
		if body.Kind == run.PlannerAsks {
			w.require(w.rules.PersonAtHand && !w.planAsked && len(w.tasks) == 0, "questions: the planner asks out of turn")
			w.planAsked = true
		}
	case run.PersonAnswered:
		w.noteAnswer(e.Task, body)
	}
}

func count[Order run.Body](w *world) (n int) {
	for _, j := range w.jobs {
		if _, ok := j.order.(Order); ok {
			n++
		}
	}
	return n
}

func (w *world) agentsAtWork() (n int) {
	for _, j := range w.jobs {
		if reservationOf(j.order).Agent != "" {
			n++
		}
	}
	return n
}

func (w *world) auditReservation(reservation run.Reservation, needsSlot bool) {
	w.require(!needsSlot || w.agentsAtWork() < w.rules.Parallel, "slots: too many agents work at once")
	w.require(w.granted || !w.rules.Hosted, "slots: an agent starts without the allocator's permission")
	w.granted = false
	budget, committed := w.rules.Budget, w.billed.Plus(reservation.Reserved)
	for _, j := range w.jobs {
		committed = committed.Plus(atLeast(reservationOf(j.order).Reserved, j.reported()))
	}
	w.require(committed.Tokens <= budget.Tokens && (budget.USD == 0 || committed.USD <= budget.USD+1e-9), "budget: %v is committed, of %v", committed, budget)
	w.require(w.worked < time.Duration(budget.Time), "budget: an agent starts after the time is spent")
	w.require(reservation.Reserved.Tokens > 0 || reservation.Agent == "script", "budget: nothing is reserved for agent %s", reservation.Agent)
}

func (j *job) reported() run.Usage {
	if j.turn == nil {
		return run.Usage{}
	}
	return j.turn.reported
}

// auditRest looks at a run that has moved as far as it can.
func (w *world) auditRest(events []run.Event) {
	if !w.state.Live {
		return
	}
	budget, spent := w.rules.Budget, w.billed
	for _, j := range w.jobs {
		spent = spent.Plus(j.reported())
	}
	w.require(w.state.WorkedAt(w.now) <= w.mayHaveWorked, "time: %s are counted, and at most %s were work", w.state.WorkedAt(w.now), w.mayHaveWorked)
	w.require(w.state.Spend().Tokens >= spent.Tokens, "budget: the ledger has lost some of %d tokens", spent.Tokens)
	broke, late := spent.Tokens >= budget.Tokens || budget.USD > 0 && spent.USD >= budget.USD+1e-9, w.worked >= time.Duration(budget.Time)
	faulted := slices.ContainsFunc(w.state.Questions, func(q run.Question) bool { return q.Kind == run.Fault || q.Kind == run.HeldLanding })
	for _, j := range w.jobs {
		w.require(j.enqueued || faulted, "resume: nobody runs job %d", j.id)
		if reservationOf(j.order).Agent != "" {
			w.require(j.stop != "" || !broke && !late && !w.cancelled, "budget: job %d is left to work", j.id)
			w.reach("agents are stopped for the budget", broke)
			w.reach("time runs out", late)
		}
	}
	w.reach("the window narrows", w.state.VerifyWindow() < w.rules.ParallelGates)
	w.auditIdleness(events)
}
