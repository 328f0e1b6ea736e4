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
	add := func(reply postComment) {
		if !slices.ContainsFunc(all, func(c postComment) bool { return c.topic == reply.topic }) {
			all = append(all, reply)
		}
	}
	for round, f := range s.run.Feedback {
		for _, item := range f.Items {
			if outcome := s.outcomeText(item.Task); outcome != "" && item.Thread != "" {
				add(postComment{topic: fmt.Sprintf("reply %d %s", round, item.Thread), onPull: true, thread: item.Thread, text: outcome})
			}
		}
		for _, item := range f.Items {
			if outcome := s.outcomeText(item.Task); outcome != "" && item.Thread == "" {
				add(postComment{topic: "reply " + string(item.Task), onPull: true, text: paragraphs("On "+sourcesOf(item.Task, f)+":", outcome)})
			}
		}
	}
	return all
}

// sourcesOf names the people and CI checks whose feedback a task got, apart from comments in threads.
func sourcesOf(task plan.ID, round run.Feedback) string {
	var sources []string
	for _, item := range round.Items {
		source := "what " + inline(item.From) + " wrote"
		if item.CICheck != "" {
			source = "the failed check " + code(item.CICheck)
		}
		if item.Task == task && item.Thread == "" && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return strings.Join(sources, ", ")
}

// outcomeText describes what a feedback task did. It returns "" unless the task is done, degraded or dropped.
func (s itemState) outcomeText(id plan.ID) string {
	t := s.run.task(id)
	switch {
	case t.Dropped:
		return "The plan was revised, and no longer has a task for this."
	case t.State == run.Degraded:
		return "This was not addressed: " + inline(t.Reason)
	case t.State != run.Done:
		return ""
	case t.Commit == "":
		return paragraphs("No file was changed.", quoted(report.AgentAnswer(t.Output, t.Report), maxEvidence))
	}
	return paragraphs("Changed in "+string(t.Commit)+credit(t, " by ")+".", quoted(report.AgentAnswer(t.Output, t.Report), maxEvidence))
}

// credit returns a prefix and the name of the person who did a task, or "" if an agent did it.
func credit(t report.TaskStatus, prefix string) string {
	if t.Author == "" {
		return ""
	}
	return prefix + inline(report.PersonName(t.Author))
}
