package tui

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// The pane's limits, which keep the cost of a refresh independent of the run's length.
const (
	paneBytes  = 64 << 10
	paneEvents = 500
)

// snapshot is what the view shows of a run at one moment.
type snapshot struct {
	report.Status
	pane pane
	// plan is the run's plan in YAML. It is set only while the plan waits for approval.
	plan string
	// due is true if the run has stopped, and has work that waits only for a process to resume it.
	due bool
}

// pane is the end of a task's transcripts, or of the run's progress.
type pane struct {
	of    plan.ID
	lines []line
}

// line is text that has not been through [report.Inert] yet.
type line struct {
	tone tone
	text string
}

// feed reads snapshots of a run for the view. Each read takes only the new events.
type feed struct {
	log      *store.Log
	seen     int64
	progress []line
	jobs     map[plan.ID][]job
	labeller report.JobLabeller
}

type job struct {
	id    run.JobID
	title string
}

func (f *feed) read(ctx context.Context, task plan.ID) (s snapshot, err error) {
	for e, err := range f.log.Events(ctx, f.seen, false) {
		if err != nil {
			return s, err
		}
		f.take(e)
	}
	// Below its progress, the run's pane shows the transcripts of the run's own jobs that are still running.
	jobs := f.jobs[task]
	err = f.log.View(ctx, func(state *run.State) {
		s.Status, s.due = report.StatusOf(state, time.Now()), state.NeedsResume(time.Now())
		if slices.ContainsFunc(s.Questions, func(q run.Question) bool { return q.Kind == run.ConfirmPlan }) {
			s.plan = string(state.Plan().YAML())
		}
		if task == theRun {
			jobs = slices.DeleteFunc(slices.Clone(jobs), func(j job) bool { return state.Jobs[j.id] == nil })
		}
	})
	s.pane = pane{of: task, lines: f.transcripts(ctx, jobs)}
	if task == theRun {
		s.pane.lines = slices.Concat(f.progress, s.pane.lines)
	}
	return s, err
}

func (f *feed) take(e run.Event) {
	f.seen = e.Seq
	if d := report.DescribeEvent(e); d.Text != "" {
		text := e.Time.Local().Format(time.TimeOnly) + "  " + string(cmp.Or(e.Task, "·")) + "  " + report.OneLine(d.Text, 400)
		f.progress = append(f.progress[max(len(f.progress)-paneEvents, 0):], line{styles[d.Tone], text})
	}
	for _, label := range f.labeller.Record(e) {
		f.jobs[label.Task] = append(f.jobs[label.Task], job{run.JobID(e.Seq), label.Title})
	}
}

// transcripts returns the end of what some jobs have printed.
func (f *feed) transcripts(ctx context.Context, jobs []job) (lines []line) {
	room := paneBytes
	for _, j := range slices.Backward(jobs) {
		text := f.tail(ctx, j.id, room)
		own := []line{{faint, "· " + j.title}}
		for printed := range strings.Lines(text) {
			own = append(own, line{plain, printed})
		}
		if lines, room = append(own, lines...), room-len(text); room < 1<<10 {
			break
		}
	}
	return lines
}

// tail returns the last limit bytes of a job's transcript, or "" if the job has printed nothing yet.
func (f *feed) tail(ctx context.Context, job run.JobID, limit int) string {
	file, err := f.log.Open(ctx, f.log.Files().Transcript(job))
	if err != nil {
		return ""
	}
	defer file.Close()
	// Reading a little more lets Tail see the cut, and drop a character split by it.
	text, _ := io.ReadAll(io.NewSectionReader(file, max(file.Size()-int64(limit+8), 0), file.Size()))
	return agent.Tail(string(text), limit)
}
