package delivery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// replies returns the answers to feedback whose tasks have ended. Each review thread gets a reply in the
// thread. Other feedback gets one comment for each task.
func (s itemState) replies() (all []postComment) {
	for round, f := range s.run.Feedback {
		var tasks []plan.ID
		about := map[plan.ID][]string{}
		for _, r := range f.Items {
			switch outcome := s.outcomeText(r.Task); {
			case outcome == "":
			case r.Thread != "":
				all = append(all, postComment{topic: fmt.Sprintf("reply %d %s", round, r.Thread), onPull: true, thread: r.Thread, text: outcome})
			default:
				if about[r.Task] == nil {
					tasks = append(tasks, r.Task)
				}
				if !slices.Contains(about[r.Task], feedbackSource(r)) {
					about[r.Task] = append(about[r.Task], feedbackSource(r))
				}
			}
		}
		for _, task := range tasks {
			all = append(all, postComment{topic: "reply " + string(task), onPull: true, text: paragraphs("On "+strings.Join(about[task], ", ")+":", s.outcomeText(task))})
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(c postComment) bool {
		repeated := seen[c.topic]
		seen[c.topic] = true
		return repeated
	})
}

func feedbackSource(r run.FeedbackItem) string {
	if r.CICheck != "" {
		return "the failed check " + code(r.CICheck)
	}
	return "what " + inline(r.From) + " wrote"
}

// outcomeText describes what a feedback task did. It returns "" unless the task is done or degraded.
func (s itemState) outcomeText(id plan.ID) string {
	t := s.run.task(id)
	switch {
	case t.State == run.Degraded:
		return "This was not addressed: " + inline(t.Reason)
	case t.State != run.Done:
		return ""
	case t.Commit == "":
		return paragraphs("No file was changed.", quoted(taskAnswer(t), maxEvidence))
	}
	return paragraphs("Changed in "+string(t.Commit)+".", quoted(taskAnswer(t), maxEvidence))
}

// taskAnswer returns what a task's agent gave as its output, or else its summary.
func taskAnswer(t report.TaskStatus) string {
	if strings.TrimSpace(t.Output) != "" {
		return t.Output
	}
	return t.Report.Summary
}
