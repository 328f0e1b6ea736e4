package run_test

import (
	"cmp"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

// take may have a worker do a job that is about to start. It then outlives the run's owner.
func (w *world) take(j *job) {
	if _, lands := j.order.(run.LandStarted); !lands && !j.taken && j.turn == nil && w.risk("a worker takes it", 0.3) {
		j.taken = true
		w.must(run.JobTaken{Job: j.id, Worker: "worker"})
	}
}

// workUnattended lets the workers go on while the run has no owner.
func (w *world) workUnattended() {
	for j := w.nextJob(); j != nil && w.chance(0.8); j = w.nextJob() {
		w.reach("a worker reports while the run has no owner", j.phase == reporting)
		w.advance(j)
	}
}

// lose has a job's machine fall silent, whatever it has done and not yet said.
func (w *world) lose(j *job) {
	w.stale = append(w.stale, run.JobTaken{Job: j.id, Worker: "worker"}, run.AttemptEnded{Job: j.id})
	crash := run.Turn{Ending: run.Crashed}
	switch order, attempts := j.order.(run.AttemptStarted); {
	case j.turn == nil:
		j.outcome = run.JobDropped{Job: j.id}
	case attempts:
		w.reach("a lost attempt goes on from its snapshot", j.lastSnapshot != nil)
		nothing := &run.Work{Change: change.Change{Before: order.Onto, After: order.Onto}}
		j.turn.Turn, j.outcome = crash, run.AttemptEnded{Turn: crash, Work: *cmp.Or(j.lastSnapshot, order.Carry, nothing)}
	default:
		j.turn.Turn, j.outcome = crash, run.RoleAnswered{Turn: crash}
	}
	w.noteOutcome(j)
	w.jobs = slices.DeleteFunc(w.jobs, func(other *job) bool { return other == j })
	w.must(run.JobLost{Job: j.id, Worker: "worker"})
}

// noteSnapshot remembers the last that the rules took of a job's files.
func (w *world) noteSnapshot(in run.Input) {
	switch in := in.(type) {
	case run.SnapshotTaken:
		w.job(in.Job).lastSnapshot = &in.Work
	case run.Checkpointed:
		w.job(in.Job).lastSnapshot = &in.Work
	}
}
