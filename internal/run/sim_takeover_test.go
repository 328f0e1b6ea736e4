package run_test

import (
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

const holder = "Ada <ada@example.com>"

// folder is where a person works on a task.
type folder struct {
	before        change.Commit
	files         tree
	baseConflicts []string
}

// takeTask is `symphony take`. It may be killed before it has filled the folder, or brought it up to date.
func (w *world) takeTask(id plan.ID) {
	if _, err := w.post(run.Take{Task: id, By: holder}); err != nil || w.risk("take is killed", 0.1) {
		return
	}
	if !w.calm && slices.ContainsFunc(w.jobs, func(j *job) bool { return j.task == id && j.turn != nil }) && w.chance(0.7) {
		return // It waits for the agent to stop.
	}
	start := w.state.StartOf(w.state.Task(id))
	if old := w.task(id).folder; old != nil {
		start.Carry = &run.Work{Change: w.changeIn(old)}
		w.reach("a folder is brought up to date", !maps.Equal(w.tree(old.before), w.tree(start.Onto)))
	}
	f := w.fill(start)
	w.must(run.FolderOpened{Task: id, Path: "/folder", Onto: start.Onto, BuildsOn: start.BuildsOn, Tree: w.changeIn(&f)})
	w.task(id).folder = &f
}

func (w *world) changeIn(f *folder) change.Change {
	return change.Change{Before: f.before, After: w.commit(commit{tree: maps.Clone(f.files)})}
}

// submitTask edits a task's folder, which may be out of date, and hands it in.
func (w *world) submitTask(id plan.ID) {
	t := w.task(id)
	if t.folder == nil || !w.risk("an old folder", 0.3) {
		w.takeTask(id)
	}
	if t.folder == nil {
		return
	}
	w.write(t, t.folder, t.attempts+1)
	submission := run.Submission{Task: id, Change: w.changeIn(t.folder), Note: w.note(), ToAgent: w.chance(0.25)}
	if submission.Note != "" {
		submission.Note += " done"
	}
	_, err := w.post(submission)
	w.require(err == nil || !t.taken || t.ended != "" || w.state.Compensating || count[run.LandStarted](w) > 0, "refusal: the submission of %s is refused: %v", id, err)
}

// checkSubmission is the job for a person's work, which runs no agent.
func (w *world) checkSubmission(j *job, submission *run.Submission) {
	work := w.inspect(submission.Change)
	if f := w.task(j.task).folder; f != nil {
		work.BaseConflicts = f.baseConflicts
	}
	j.finish(run.AttemptEnded{Job: j.id, Turn: run.Turn{Ending: run.Finished}, Work: work})
}

func submissionOf(order run.Body) *run.Submission {
	attempt, _ := order.(run.AttemptStarted)
	return attempt.Submission
}

// noteTake records that a person has a task, and what they have handed in, if anything.
func (w *world) noteTake(t *taskRecord, submission *run.Submission) {
	w.reach("a working agent's task is taken", !t.taken && slices.ContainsFunc(w.jobs, func(j *job) bool { return j.task == t.ID && j.turn != nil }))
	w.reach("finished work is taken", t.finished)
	w.reachAhead("taken", t)
	w.reach("a task that worked ahead is taken", len(t.aheadOf) > 0)
	t.taken, t.submission, t.finished, t.awaitsLease = true, submission, false, 0
}

func (w *world) noteSubmissionChecked(t *taskRecord, j *job, submission *run.Submission) {
	if j.stop == run.DiscardResult {
		return
	}
	t.submission, t.output = nil, submission.Note
	if submission.ToAgent {
		t.taken, t.folder, t.finished = false, nil, false
	}
}

func (w *world) auditSubmissionStart(t *taskRecord, order run.AttemptStarted) {
	w.require(t.ended == "" && t.submission != nil && t.submission.Change == order.Submission.Change, "takeover: %s checks work that a person has replaced", t.ID)
	w.require(order.Agent == "" && order.Person == holder, "takeover: the work on %s is not the person's", t.ID)
	for _, id := range slices.Concat(t.DependsOn, t.needs) {
		dep := w.task(id)
		w.require(order.Submission.ToAgent || dep.unblocksDependants() || dep.Group != "" && dep.Group == t.Group && dep.finished, "order: %s is checked before %s", t.ID, id)
	}
	for _, j := range w.jobs {
		_, attempts := j.order.(run.AttemptStarted)
		w.require(!attempts || j.task != t.ID, "one owner: %s has two attempts", t.ID)
	}
	w.personCommits = w.personCommits || t.merges != nil
	t.attempts, t.aheadOf = t.attempts+1, nil
}

// noteReturn records a setback of a taken task. Only a changed plan or a compensation may
// return work that has not been checked, and neither undoes a hand-back.
func (w *world) noteReturn(t *taskRecord, setback run.SentBack) {
	w.reach("returned: "+string(setback.Cause), true)
	w.require(setback.Failure == "", "takeover: a person's work on %s uses a retry", t.ID)
	if t.submission != nil && !t.submission.ToAgent && (setback.Cause == run.Replanned || w.state.Compensating) {
		t.submission = nil
	}
}

// auditTakeovers holds that a taken task waits for its person or is on its way, with all that they handed in.
func (w *world) auditTakeovers() {
	for _, t := range w.tasks {
		if !t.taken || t.ended != "" {
			continue
		}
		shown := w.state.Task(t.ID)
		w.require(shown.Takeover != nil, "takeover: the run has forgotten that %s is taken", t.ID)
		if kept := shown.Takeover.Submission; t.submission != nil {
			w.require(kept != nil && kept.Change == t.submission.Change, "nothing lost: the submission of %s is lost", t.ID)
		} else {
			w.require(t.finished || shown.Question != nil, "takeover: nobody is told that %s waits for a person", t.ID)
		}
	}
}
