package report

import (
	"fmt"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// DescribeJob returns the title of the job that an event starts, and the tasks
// that the job works for. An empty id stands for the run as a whole. The title is
// empty unless the event starts a job that has a transcript.
func DescribeJob(e run.Event) (title string, tasks []plan.ID) {
	switch b := e.Body.(type) {
	case run.AttemptStarted:
		if b.Submission != nil {
			return fmt.Sprintf("attempt %d, by %s", b.Counted(), PersonName(b.Person)), []plan.ID{e.Task}
		}
		return fmt.Sprintf("attempt %d, by agent %s", b.Counted(), b.Agent), []plan.ID{e.Task}
	case run.RoleAsked:
		return fmt.Sprintf("%s, round %d%s", b.Role, b.Round, describePurpose(b)), []plan.ID{e.Task}
	case run.VerifyStarted:
		for _, part := range b.Parts {
			tasks = append(tasks, part.Task)
		}
		return "gates, on top of " + b.Onto.Short(), tasks
	case run.BaselineStarted:
		return "gates, on " + b.Commit.Short(), []plan.ID{""}
	case run.UndoStarted:
		return "undo", []plan.ID{e.Task}
	}
	return "", nil
}

// JobLabel tells a job from the other jobs of one task.
type JobLabel struct {
	// Task is empty for the run as a whole.
	Task  plan.ID
	Title string
	// Attempt is the task's attempt that the job belongs to, or zero.
	Attempt int
}

// JobLabeller labels the jobs of a log. The zero value is ready for the log's first event.
type JobLabeller struct{ tasks map[plan.ID]attemptGates }

// attemptGates is a task's latest attempt, and how often the gates have run since it started.
type attemptGates struct{ attempt, gateRuns int }

// Record takes the log's next event. If that starts a job with a transcript, Record returns a label for each
// task that the job works for.
func (l *JobLabeller) Record(e run.Event) (labels []JobLabel) {
	if l.tasks == nil {
		l.tasks = map[plan.ID]attemptGates{}
	}
	title, tasks := DescribeJob(e)
	for _, task := range tasks {
		latest, title := l.tasks[task], title
		switch b := e.Body.(type) {
		case run.AttemptStarted:
			latest = attemptGates{attempt: b.Counted()}
		case run.VerifyStarted, run.BaselineStarted:
			if latest.attempt > 0 {
				title += fmt.Sprint(", for attempt ", latest.attempt)
			}
			if latest.gateRuns++; latest.gateRuns > 1 {
				title += fmt.Sprint(", run ", latest.gateRuns)
			}
		}
		l.tasks[task], labels = latest, append(labels, JobLabel{task, title, latest.attempt})
	}
	return labels
}
