package delivery

import (
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/delivery/visible"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// command is a comment such as "/symphony reject api Use the shared client".
type command struct {
	Comment
	verb, rest string
	onPull     bool
	// thread is the review thread that the comment is in, if any.
	thread string
}

var commandForm = regexp.MustCompile("(?is)^\\s*`?/symphony\\s+(approve|reject|retry|skip|say|cancel|continue|amend|sync)\\b(.*)$")

// confirmFlag matches what may come before the text of an amendment.
var confirmFlag = regexp.MustCompile(`^(?::\s+)?(--confirm(?:\s+|$))?`)

// questionForm matches the words after a verb, if they name a question: an optional task, the id, and a note.
var questionForm = regexp.MustCompile(`(?s)^(?:([^\s:,]+)[:,]?\s+)??(?:--question[\s=]+)?(` + run.QuestionIDPattern + `)\b[:,]?\s*(.*)$`)

// parseCommand reads a comment that begins with a command. It leaves out quotations, since the words of a
// command count as the person's own. A reply by email, for example, quotes Symphony's comment, which quotes agents.
func parseCommand(c Comment) (command, bool) {
	if !commandForm.MatchString(c.Text) {
		return command{}, false
	}
	parts := commandForm.FindStringSubmatch(visible.WithoutQuotes(c.Text))
	if parts == nil {
		return command{}, false
	}
	rest := parts[2]
	// Symphony's questions show commands in backticks, which people may copy too.
	if strings.HasPrefix(strings.TrimSpace(c.Text), "`") {
		rest = strings.Replace(rest, "`", "", 1)
	}
	return command{Comment: c, verb: strings.ToLower(parts[1]), rest: strings.TrimSpace(rest)}, true
}

// commands returns the commands that trusted people gave on the ticket and on the pull request. It leaves
// out the commands that are older than the work item.
func (s itemState) commands() (commands []command) {
	add := func(c Comment, onPull bool, thread string) {
		if cmd, ok := parseCommand(c); ok && c.By.Trusted && c.Marker == "" && !slices.Contains(s.OldCommands, c.ID) {
			cmd.onPull, cmd.thread = onPull, thread
			commands = append(commands, cmd)
		}
	}
	if s.ticket != nil {
		for _, c := range s.ticket.Comments {
			add(c, false, "")
		}
	}
	if s.pull != nil {
		for _, n := range s.pull.Comments {
			add(n.Comment, true, n.Thread)
		}
	}
	return commands
}

// awaitsRelay reports whether a command is still to be passed on to the run. A command that a reply has refused
// is never carried out later.
func (s itemState) awaitsRelay(c command) bool {
	return !s.run.WasRelayed(c.ID) && s.Posted[c.refusalTopic()] == "" && s.whyRefused(c) == ""
}

func (c command) refusalTopic() string { return "refusal " + c.ID }

// whyRefused says why a command is not passed on to the run, or returns "".
func (s itemState) whyRefused(c command) string {
	switch {
	case c.By.Bot && c.directs(s.run):
		return "agents would take it as a person's decision, and it comes from a bot."
	case c.verb == "amend" || c.verb == "sync":
		return s.whyClosed()
	}
	return ""
}

// directs reports whether the command may add to the run's record of directions.
func (c command) directs(v *runView) bool {
	var status report.Status
	if v != nil {
		status = v.Status
	}
	switch in := c.input(status).(type) {
	case run.Amend, run.SendMail:
		return true
	case run.Answer:
		return in.Note != "" || in.Verb == run.Approve || in.Verb == run.Reject
	}
	return false
}

// input turns the command into an input for the run. The text after the verb is an amendment, or else an
// optional task id, an optional question id, and then a note.
func (c command) input(status report.Status) run.Input {
	switch c.verb {
	case "amend":
		flag := confirmFlag.FindStringSubmatch(c.rest)
		return run.Amend{Text: c.rest[len(flag[0]):], Confirm: flag[1] != ""}
	case "sync":
		return run.Sync{}
	}
	if named := questionForm.FindStringSubmatch(c.rest); named != nil && c.verb != "continue" {
		return c.answer(plan.ID(named[1]), run.QuestionID(named[2]), named[3])
	}
	var task plan.ID
	note := c.rest
	plannerAsks := slices.ContainsFunc(status.Questions, func(q run.Question) bool { return q.Kind == run.PlannerAsks })
	if words := strings.Fields(note); len(words) > 0 && !plannerAsks {
		named := plan.ID(strings.TrimRight(words[0], ":,"))
		known := slices.ContainsFunc(status.Tasks, func(t report.TaskStatus) bool { return t.ID == named })
		asking := slices.DeleteFunc(slices.Clone(status.Tasks), func(t report.TaskStatus) bool { return t.Question == nil })
		// An unknown first word also counts as a task id if it may be a misspelt one. The run then refuses the
		// command. If the word were taken as a note, the command would answer every question.
		if known || c.verb == "say" || len(words) == 1 || len(asking) > 1 && c.verb != "cancel" {
			task, note = named, strings.TrimSpace(note[len(words[0]):])
		}
	}
	stopped := slices.Contains([]run.Status{run.RunFailed, run.RunCancelled, run.RunPaused}, status.State)
	switch {
	case c.verb == "continue", c.verb == "retry" && stopped && c.rest == "" && !hasObstacle(status.Questions):
		return run.Continued{}
	case c.verb == "say" && !agentAsks(status, task):
		return run.SendMail{To: task, Text: note}
	case c.verb == "cancel" && task == "":
		return run.Cancel{Reason: strings.TrimSuffix(c.By.Name+" cancelled it: "+clip(note, 400), ": ")}
	}
	return c.answer(task, "", note)
}

func (c command) answer(task plan.ID, question run.QuestionID, note string) run.Answer {
	a := run.Answer{Verb: run.Verb(c.verb), Question: question, Task: task, Note: note, Written: c.Written}
	if c.verb == "say" {
		a.Verb = run.Reply
	}
	return a
}

// agentAsks reports whether a task's agent waits for the answer to its own question.
func agentAsks(status report.Status, task plan.ID) bool {
	return slices.ContainsFunc(status.Tasks, func(t report.TaskStatus) bool {
		return t.ID == task && t.Question != nil && t.Question.Kind == run.AgentAsks
	})
}
