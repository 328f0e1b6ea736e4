package run_test

import (
	"cmp"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// job is the model engine at work on one order.
type job struct {
	id    run.JobID
	task  plan.ID
	order run.Body
	stop  run.Stop
	head  change.Commit // the branch when it was ordered
	// mayBeProbe is true if its agent had been turned away before.
	mayBeProbe bool
	waitsOn    run.Awaited

	// These die with the process.
	enqueued bool
	due      time.Time
	phase    phase
	outcome  run.Input
	verdict  run.VerifyEnded
	gates    []string // still to run
	suspect  bool

	turn *turn // its journal, which does not

	// taken is true if a worker does the job. lastSnapshot is the last snapshot that it sent.
	taken        bool
	lastSnapshot *run.Work
}

type phase int

const (
	starting phase = iota
	working
	reporting
)

func (w *world) job(id run.JobID) *job {
	i := slices.IndexFunc(w.jobs, func(j *job) bool { return j.id == id })
	w.require(i >= 0, "one owner: job %d is not outstanding", id)
	return w.jobs[i]
}

func (w *world) enqueue(id run.JobID) {
	j := w.job(id)
	if j.taken && j.enqueued { // A new owner leaves it to its worker.
		return
	}
	w.require(!j.enqueued, "one owner: job %d is enqueued twice", id)
	_, failed := j.outcome.(run.JobFailed)
	_, stalled := j.outcome.(run.JobStalled)
	w.reach("a stalled job runs again", failed)
	if failed || stalled {
		j.waitsOn = ""
	}
	j.enqueued, j.phase, j.due = true, starting, w.now.Add(time.Duration(w.Int64N(int64(time.Second))))
}

func (w *world) nextJob() (next *job) {
	for _, j := range w.jobs {
		if j.enqueued && (next == nil || j.due.Before(next.due)) {
			next = j
		}
	}
	return next
}

func (j *job) die(w *world) {
	_, lands := j.outcome.(run.Landed)
	unreported := j.enqueued && j.phase == reporting
	w.reach("killed between the ref's move and its record", unreported && lands)
	w.reach("killed with a finished turn unreported", unreported && j.turn != nil && j.turn.Ending == run.Finished)
	j.enqueued = j.enqueued && j.taken
}

// advance takes a job one step further. Anything can happen between two steps.
func (w *world) advance(j *job) {
	pace := w.gatePace
	if reservationOf(j.order).Agent != "" {
		pace = w.agentPace
	}
	j.due = w.now.Add(time.Duration(w.Int64N(int64(pace))))
	switch {
	case j.phase == reporting:
		w.report(j)
	case w.risk("fault", 0.004):
		j.finish(run.JobFailed{Job: j.id, Error: "the disk is full", Repeat: j.turn != nil})
	case j.stop != "" && j.turn == nil && w.chance(0.7):
		j.finish(run.JobDropped{Job: j.id})
	case j.taken && w.state.Live && w.risk("a worker falls silent", 0.05):
		w.lose(j)
	default:
		w.take(j)
		w.perform(j)
		j.phase = max(j.phase, working)
	}
}

func (j *job) finish(outcome run.Input) { j.outcome, j.phase = outcome, reporting }

func (w *world) report(j *job) {
	j.enqueued = false
	_, lands := j.order.(run.LandStarted)
	_, stalled := j.outcome.(run.JobStalled)
	if failed, ok := j.outcome.(run.JobFailed); !stalled && (!ok || !failed.Repeat && !lands) {
		w.noteOutcome(j)
		w.jobs = slices.DeleteFunc(w.jobs, func(other *job) bool { return other == j })
		w.stale = append(w.stale, j.outcome, pick(w, []run.Input{
			run.UsageReported{Job: j.id, Cost: run.Cost{Usage: run.Usage{Tokens: 1}}},
			run.CandidateBuilt{Job: j.id, Commit: w.base},
			run.GateRan{Job: j.id},
			run.AskPerson{Job: j.id, Text: "late"},
			run.JobDropped{Job: j.id},
			run.JobFailed{Job: j.id},
		}))
	}
	w.must(j.outcome)
}

func (w *world) perform(j *job) {
	switch order := j.order.(type) {
	case run.AttemptStarted, run.RoleAsked:
		if submission := submissionOf(order); submission != nil {
			w.checkSubmission(j, submission)
		} else {
			w.takeTurn(j)
		}
	case run.BaseCheckStarted:
		w.checkBase(j, order)
	case run.BaselineStarted:
		w.baseline(j, order)
	case run.VerifyStarted:
		w.verify(j, order)
	case run.LandStarted:
		w.land(j, order)
	case run.UndoStarted:
		outcome := run.UndoEnded{Job: j.id}
		if w.risk("undo fails", 0.2) {
			outcome.Failure = "exit 1"
		}
		j.finish(outcome)
	}
}

func (w *world) found(files tree) gatespec.Toolchain {
	if !w.rules.FindGates || files[makeFile] == "" {
		return gatespec.Toolchain{}
	}
	return gatespec.Toolchain{Gates: []gatespec.Gate{{Name: "make", Run: "make"}}}
}

// gatesFor returns the gates that the engine would run on a tree.
func (w *world) gatesFor(files tree) (names []string) {
	for _, gate := range w.state.GateSet.Plus(w.found(files)).Gates {
		names = append(names, gate.Name)
	}
	return names
}

func (w *world) runGate(files tree, gate string) bool {
	return files.passes(gate) && (gate != "test" || !w.outage)
}

func (w *world) baseline(j *job, order run.BaselineStarted) {
	files := w.tree(order.Commit)
	outcome := run.BaselineEnded{Job: j.id, Found: w.found(files)}
	for _, gate := range w.gatesFor(files) {
		// What narrow gates missed is gone again by the next look, as if it had been repaired.
		if !w.runGate(files, gate) || gate == "test" && w.narrow && w.risk("red in full", 0.3) {
			outcome.Red = append(outcome.Red, gate)
		}
	}
	if len(outcome.Red) > 0 && w.risk("the workspace differs", 0.3) {
		outcome.Difference = "a variable is missing"
	}
	j.finish(outcome)
}

func (w *world) verify(j *job, order run.VerifyStarted) {
	if j.phase == starting {
		w.buildCandidate(j, order)
		return
	}
	files := w.tree(j.verdict.Commit)
	if len(j.gates) == 0 {
		for _, part := range order.Parts {
			if !order.Revert && w.task(part.Task).runsAcceptance() && !files.accepts(part.Task) {
				j.verdict.Setback, j.verdict.Blamed = &run.Setback{Cause: run.Unaccepted, Summary: acceptanceFailed}, part.Task
			}
		}
		if j.verdict.Setback == nil && !order.Revert && len(j.verdict.Files) > 0 && w.risk("tests stop running", 0.03) {
			j.verdict.Setback = &run.Setback{Cause: run.MissingTests, Summary: "tests have stopped running", Waiver: run.MissingTestsApproval("x")}
		}
		j.finish(j.verdict)
		return
	}
	gate, passes := j.gates[0], w.runGate(files, j.gates[0])
	ran := run.GateRan{Job: j.id, Gate: gate, Outcome: run.GatePassed}
	switch {
	case !j.suspect && (!passes || w.risk("flake", 0.04)):
		ran.Outcome = run.GateSuspect
	case !passes:
		ran.Outcome = run.GateFailed
	case j.suspect:
		ran.Outcome = run.GateFlaky
	}
	w.reach("a flake", ran.Outcome == run.GateFlaky)
	if j.suspect = ran.Outcome == run.GateSuspect; !j.suspect {
		j.gates = j.gates[1:]
	}
	if ran.Outcome == run.GateFailed && slices.Contains(order.AllowedFailures, gate) {
		j.verdict.Red = append(j.verdict.Red, gate)
	} else if ran.Outcome == run.GateFailed {
		j.verdict.Setback = &run.Setback{Cause: run.RedGate, Summary: gate}
		if order.LastFull != "" && order.LastFull != order.Onto && w.risk("red before the candidate", 0.3) {
			j.verdict.FirstBadCommit, j.verdict.RedGate = order.Onto, gate
		}
		j.finish(j.verdict)
	}
	// Passes are most of the log, and tell the rules nothing.
	if ran.Outcome != run.GatePassed || w.chance(0.1) {
		w.must(ran)
	}
}

const acceptanceFailed = "its acceptance command failed"

func (w *world) buildCandidate(j *job, order run.VerifyStarted) {
	j.verdict, j.gates, j.suspect = run.VerifyEnded{Job: j.id, Commit: order.Onto}, nil, false
	files, conflicting := w.build(order.Onto, order.Parts)
	if conflicting != "" {
		j.verdict.Setback, j.verdict.Blamed = &run.Setback{Cause: run.Conflict, Summary: "it conflicts"}, conflicting
		j.finish(j.verdict)
		return
	}
	if j.verdict.Files = w.tree(order.Onto).changed(files); len(j.verdict.Files) > 0 || order.Merges != "" {
		built := commit{tree: files, parent: order.Onto, revert: order.Revert}
		if w.commits[order.Merges].base == order.Merges {
			built.base = order.Merges
		}
		for _, part := range order.Parts {
			built.tasks = append(built.tasks, part.Task)
		}
		j.verdict.Commit, j.verdict.Found, j.gates = w.commit(built), w.found(files), w.gatesFor(files)
		j.verdict.AffectedOnly = order.AffectedOnly && !order.Full && len(order.AllowedFailures) == 0 && w.risk("narrow gates", 0.7)
	}
	_, err := w.post(run.CandidateBuilt{Job: j.id, Commit: j.verdict.Commit})
	w.require(err == nil || j.stop == run.DiscardResult, "refusal: a wanted commit was refused: %v", err)
}

// land is a compare-and-swap that may have happened already.
func (w *world) land(j *job, order run.LandStarted) {
	if w.risk("the branch is checked out", 0.05) {
		if w.setWait(j, run.OnPerson); w.chance(0.5) {
			j.finish(run.JobStalled{Job: j.id})
		}
		return
	}
	if w.branch == order.Before {
		w.branch = order.After
	}
	if w.contains(w.branch, order.After) {
		j.finish(run.Landed{Job: j.id, Commit: order.After})
	} else {
		j.finish(w.movedByPerson(j.id))
	}
}

func (w *world) movedByPerson(job run.JobID) run.BranchMoved {
	before, after := w.tree(w.head), w.tree(w.branch)
	return run.BranchMoved{Job: job, Commit: w.branch, Files: before.changed(after), Impact: impact(before, after)}
}

func reservationOf(order run.Body) run.Reservation {
	attempt, _ := order.(run.AttemptStarted)
	roleAsked, _ := order.(run.RoleAsked)
	return cmp.Or(attempt.Reservation, roleAsked.Reservation)
}
