package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// questionLines is how much evidence is shown with a question.
const questionLines = 20

// NextSteps shows what waits for a person, and the commands that they will want.
func (s *Screen) NextSteps(status report.Status) {
	for _, q := range status.Questions {
		s.question(status.ID, report.TaskStatus{}, q)
	}
	for _, t := range status.Tasks {
		if t.Question != nil {
			s.question(status.ID, t, *t.Question)
		}
	}
	s.print("")
	if canProbe(status) {
		s.Field("try now", "symphony retry "+string(status.ID))
	}
	if hasRedBase(status) {
		s.Field("sync", fmt.Sprintf("symphony sync %s  (once %s has a fix)", status.ID, status.BaseName))
	}
	if len(status.Tasks) == 0 && status.State == run.RunFailed {
		s.Field("answers", fmt.Sprintf("symphony logs %s plan", status.ID))
	}
	if needsResuming(status) {
		s.Field("go on", "symphony run --id "+string(status.ID))
	}
	landed := status.Head != status.Base
	if landed {
		s.Field("inspect", fmt.Sprintf("symphony diff %s  (or `symphony preview %[1]s`, for a folder to run it in)", status.ID))
	}
	if len(status.Tasks) > 0 {
		s.Field("change", fmt.Sprintf(`symphony amend %s "TEXT"`, status.ID))
	}
	if landed && status.State == run.RunDone {
		s.Field("merge", "symphony merge "+string(status.ID))
	}
	if landed && status.State.Over() {
		s.Field("discard", "git branch -D "+status.Branch)
	}
}

// hasRedBase reports whether the run has landed nothing, and asks about gates that fail on its base.
func hasRedBase(status report.Status) bool {
	return status.Head == status.Base && slices.ContainsFunc(status.Questions, func(q run.Question) bool { return q.Kind == run.RedBase })
}

// needsResuming reports whether to offer `symphony run --id`. A submission resumes the run by itself.
func needsResuming(status report.Status) bool {
	return status.State != run.RunDone && !status.Live && !status.OnlyTakenTasksWait()
}

// canProbe reports whether to offer retry for the run's paused agents. While a question is open, retry would
// answer that question too.
func canProbe(status report.Status) bool {
	asks := func(t report.TaskStatus) bool { return t.Question != nil }
	return len(status.Pauses) > 0 && len(status.Questions) == 0 && !slices.ContainsFunc(status.Tasks, asks)
}

// Publishing prints how the branch can become a pull request, or why it cannot.
func (s *Screen) Publishing(status report.Status, remotes []string) {
	switch {
	case status.Head == status.Base:
	case len(remotes) == 0:
		s.Field("push", "the branch is local, with no pull request: this repository has no remote")
	default:
		remote := remotes[max(slices.Index(remotes, "origin"), 0)]
		s.Field("push", fmt.Sprintf("git push %s %s  (or `symphony run --id %s --pr`, which opens a pull request too)", remote, status.Branch, status.ID))
	}
}

// question shows a question about a task or, if the task is zero, about the run, and the commands that answer it.
func (s *Screen) question(id run.ID, t report.TaskStatus, q run.Question) {
	switch {
	case q.Kind == run.Taken:
		s.print("", s.paint(strong, fmt.Sprintf("Task %s waits for the work of %s", t.ID, report.OneLine(report.PersonName(t.TakenBy), 80))))
	case t.ID != "":
		s.print("", s.paint(bad.Bold(), fmt.Sprintf("Task %s needs you: ", t.ID))+report.Inert(q.Text))
	default:
		s.print("", s.paint(bad.Bold(), "The run needs you: ")+report.Inert(q.Text))
	}
	if strings.Count(q.Evidence, "\n") >= questionLines { // Only the end of the evidence is shown.
		for _, line := range report.Failures(q) {
			s.fact("failing", line)
		}
	}
	if q.Kind == run.ConfirmAmendment { // A person must see all that they approve.
		for line := range strings.Lines(q.Evidence) {
			s.print("  " + s.paint(faint, "│ ") + strings.TrimRight(report.Inert(line), "\n"))
		}
	} else {
		s.print(s.quote(q.Evidence, questionLines, 2)...)
	}
	s.fact("goal", t.Goal)
	s.fact("its answer", report.AgentAnswer(t.Output, t.Report))
	if report.AwaitsSubmission(q) && t.Folder != "" {
		s.print("  " + s.paint(faint, "in ") + report.Inert(t.Folder))
	}
	for _, command := range answerCommands(id, t, q) {
		s.print("  symphony " + report.Inert(command))
	}
	if hint := report.NoteHint(q); hint != "" {
		s.print("  " + s.paint(faint, hint))
	}
}

// fact prints a line below a question, unless its text is empty.
func (s *Screen) fact(label, text string) {
	if text != "" {
		s.print("  " + s.paint(faint, label+": ") + report.OneLine(text, 240))
	}
}

// answerCommands lists the commands that deal with a question, the likeliest first. Each answer names the question.
func answerCommands(id run.ID, t report.TaskStatus, q run.Question) (commands []string) {
	subject := strings.TrimSpace(fmt.Sprintf("%s %s", id, t.ID))
	named := fmt.Sprintf("%s --question %s", subject, q.ID)
	switch {
	case report.AwaitsSubmission(q) && t.Folder == "":
		commands = append(commands, "take "+subject)
	case report.AwaitsSubmission(q):
		commands = append(commands, "submit "+subject, "submit "+subject+" --to-agent")
	}
	for _, verb := range report.OfferedVerbs(q, t.ID) {
		switch command := string(verb) + " " + named; {
		case verb == run.Reply:
			commands = slices.Insert(commands, 0, "say "+named+` "ANSWER"`)
		case verb == run.Reject:
			commands = append(commands, command+` --note "WHY"`)
		case q.Kind == run.PlannerAsks:
			commands = append(commands, command+` --note "ANSWERS"`)
		default:
			commands = append(commands, command)
		}
	}
	if q.Kind == run.RetriesExhausted {
		commands = append(commands, "take "+subject)
	}
	return commands
}
