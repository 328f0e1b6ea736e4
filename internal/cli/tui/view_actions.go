package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// action is what a key does to the selected row.
type action struct {
	key, name, help string
	// offered is false if the key does nothing now.
	offered bool
	do      func(row) tea.Cmd
}

// actions lists every action, in the order in which the line of keys has room for them.
func (v *view) actions(r row) []action {
	answer := func(key string, verb run.Verb, help string) action {
		return action{key, string(verb), help, slices.Contains(r.verbs(), verb), func(r row) tea.Cmd { return v.answer(r, verb) }}
	}
	approve := answer("a", run.Approve, "approve, or answer the planner's questions")
	if r.questionFor(run.Approve).Kind == run.PlannerAsks {
		approve.name = "answer"
	}
	message := action{"m", "message", "send a message to the task's agent, or reply to its question", r.unfinished() && r.TakenBy == "", v.message}
	if slices.Contains(r.verbs(), run.Reply) {
		message.name = "reply"
	}
	take := action{"t", "take", "stop the task's agent, and work on it in a folder of your own", r.takeable(), v.take}
	if r.State == report.Taken && r.Folder != "" {
		take.name = "update folder"
	}
	merge := action{"M", "merge", "merge the run into its base branch, once it is done", v.mergeable(), v.merge}
	if v.mergeWanted {
		merge.name = "do not merge"
	}
	hasWork := r.ID == theRun && len(v.Tasks) > 0 || r.Attempts > 0 || r.Folder != "" || r.Commit != ""
	return []action{
		{"u", "submit", "hand in the folder of a task that you took", r.takeable() && r.Folder != "", v.submit},
		approve,
		answer("x", run.Reject, "send the work or the plan back, with a note"),
		answer("r", run.Retry, "try again"),
		answer("s", run.Skip, "give up the task, and let its dependants go on"),
		{"g", "go on", "resume a stopped run in this terminal", v.canGoOn(), v.goOn},
		{"y", "copy path", "copy the path of the folder, if the terminal allows that", v.folder(r) != "", v.copyFolder},
		message,
		{"d", "diff", "show the change of the task or the run", hasWork, v.showDiff},
		{"e", "amend", "add to the goal or change it; the planner revises the plan", true, v.amend},
		take,
		{"c", "cancel", "stop the run or the task, and keep the work", !v.State.Over(), v.cancel},
		merge,
		{"p", "preview", "make a throwaway folder with the work, to run things in", hasWork, v.preview},
		{"b", "sync", "merge the base branch into the run", v.mergeable() || hasRedBase(v.Status), v.sync},
	}
}

// canGoOn reports whether the run waits only to be resumed, and this process does not do that by itself.
func (v *view) canGoOn() bool {
	return v.GoOn != nil && (v.due || needsResuming(v.Status) && v.State != run.RunEscalated)
}

// mergeable reports whether the run has a plan, and is done or on its way to being done.
func (v *view) mergeable() bool {
	return len(v.Tasks) > 0 && !slices.Contains([]run.Status{run.RunFailed, run.RunCancelled, run.RunPaused}, v.State)
}

// answer sends approve and retry at once. For an answer that discards work, it first asks for a reason.
// The answer names the question that was on the screen when the key was pressed.
func (v *view) answer(r row, verb run.Verb) tea.Cmd {
	q := r.questionFor(verb)
	answer := run.Answer{Verb: verb, Question: q.ID, Task: r.ID}
	send := func(note string, _ bool) tea.Cmd {
		answer.Note = note
		return v.post("answering "+r.name(), fmt.Sprintf("%s: answered %s", r.name(), verb), answer)
	}
	switch {
	case r.ID == theRun && q.Kind == "":
		return v.post("asking the paused agents to try", "the paused agents try now", run.Probe{})
	case q.Kind == run.PlannerAsks:
		return v.answerPlanner(max(strings.Count(q.Text, "\n"), 1), nil, send)
	case verb == run.Approve || verb == run.Retry:
		return send("", false)
	case q.Kind == run.ConfirmAmendment:
		return v.ask(prompt{label: "What should change? (nothing withdraws the amendment)", submit: send})
	}
	return v.ask(prompt{label: fmt.Sprintf("Why %s %s?", verb, r.name()), submit: send})
}

// answerPlanner asks for the next of count answers. After the last, it sends them all as one note.
func (v *view) answerPlanner(count int, answers []string, send func(string, bool) tea.Cmd) tea.Cmd {
	if len(answers) == count {
		return send(strings.TrimSpace(strings.Join(answers, "")), false)
	}
	number := len(answers) + 1
	return v.ask(prompt{label: fmt.Sprintf("Answer %d of %d:", number, count), submit: func(text string, _ bool) tea.Cmd {
		if text != "" { // The planner decides a question that has no answer.
			text = fmt.Sprintf("%d. %s\n", number, text)
		}
		return v.answerPlanner(count, append(answers, text), send)
	}})
}

// message sends mail or, if the agent's question is on the screen, the reply to that question.
func (v *view) message(r row) tea.Cmd {
	q := r.questionFor(run.Reply)
	p := prompt{label: fmt.Sprintf("To %s:", r.ID), submit: func(text string, onlyMail bool) tea.Cmd {
		if q.Kind == "" || onlyMail {
			return v.post("sending to "+r.name(), "sent to "+r.name(), run.SendMail{To: r.ID, Text: text})
		}
		return v.post("replying to "+r.name(), "replied to "+r.name(), run.Answer{Verb: run.Reply, Question: q.ID, Task: r.ID, Note: text})
	}}
	if q.Kind != "" {
		p.label, p.option = fmt.Sprintf("Reply to %s:", r.ID), "only send mail, and leave the question open"
	}
	return v.ask(p)
}

func (v *view) cancel(r row) tea.Cmd {
	p := prompt{label: "Cancel, and keep the work?  y the run", choices: map[string]func() tea.Cmd{
		"y": func() tea.Cmd {
			return v.post("cancelling the run", "cancelled the run", run.Cancel{Reason: "a person cancelled it"})
		},
	}}
	if r.unfinished() {
		p.label += "  t only " + r.name()
		p.choices["t"] = func() tea.Cmd {
			return v.post("cancelling "+r.name(), "cancelled "+r.name(), run.Answer{Verb: run.CancelTask, Task: r.ID})
		}
	}
	return v.ask(p)
}

func (v *view) amend(row) tea.Cmd {
	return v.ask(prompt{label: "Amend:", option: "let me approve the revised plan first", submit: func(text string, confirm bool) tea.Cmd {
		v.choose(theRun) // Its pane shows the planner at work, and the revised plan.
		return v.do("amending", "the amendment is recorded", func(ctx context.Context) error {
			return v.Steering.Amend(ctx, run.Amend{Text: text, Confirm: confirm})
		})
	}})
}

// take asks first, unless the person has the task already.
func (v *view) take(r row) tea.Cmd {
	take := func() tea.Cmd {
		return v.open("preparing the folder of "+r.name(), r.name()+" is yours, in", func(ctx context.Context) (Folder, error) {
			return v.Steering.Take(ctx, r.ID)
		})
	}
	if r.State == report.Taken {
		return take()
	}
	return v.confirm(fmt.Sprintf("Work on %s yourself, in place of its agent?", r.name()), take)
}

func (v *view) submit(r row) tea.Cmd {
	label := fmt.Sprintf("Submit %s, with an optional note:", r.name())
	return v.ask(prompt{label: label, option: "have the agent go on from my files", submit: func(note string, toAgent bool) tea.Cmd {
		return v.do("submitting "+r.name(), "submitted "+r.name(), func(ctx context.Context) error {
			return v.Steering.Submit(ctx, r.ID, note, toAgent)
		})
	}})
}

func (v *view) preview(r row) tea.Cmd {
	return v.open("preparing a preview of "+r.name(), "a preview of "+r.name()+" is in", func(ctx context.Context) (Folder, error) {
		return v.Steering.Preview(ctx, r.ID)
	})
}

// folder returns the path that the person has just been given or, if there is none, the folder of the row.
func (v *view) folder(r row) string {
	if v.outcome.folder != "" {
		return v.outcome.folder
	}
	return r.Folder
}

func (v *view) copyFolder(r row) tea.Cmd {
	folder := v.folder(r)
	v.outcome = outcome{text: "asked the terminal to copy", folder: folder}
	return tea.SetClipboard(folder)
}

func (v *view) sync(row) tea.Cmd {
	return v.confirm("Merge the latest commits of the base branch into the run?", func() tea.Cmd {
		return v.do("asking for a sync", "the run will merge its base branch, if that has moved", v.Steering.Sync)
	})
}

// merge asks first. For a run that is not done, it only notes the wish, which the same key takes back.
func (v *view) merge(row) tea.Cmd {
	if v.mergeWanted {
		v.mergeWanted, v.outcome = false, outcome{text: "the run will not be merged"}
		return nil
	}
	question := "Move the base branch to the run's work?"
	if v.State != run.RunDone {
		question = "Once the run is done, move the base branch to its work?"
	}
	return v.confirm(question, func() tea.Cmd {
		v.mergeWanted = true
		return v.mergeIfDue()
	})
}

// mergeIfDue starts the merge that the person wants if the run is done, and gives it up if the run has stopped short.
func (v *view) mergeIfDue() tea.Cmd {
	switch {
	case !v.mergeWanted:
	case v.State == run.RunDone:
		v.mergeWanted = false
		return v.start("merging", func(ctx context.Context) (outcome, error) {
			text, err := v.Steering.Merge(ctx)
			return outcome{text: text}, err
		})
	case !v.mergeable():
		v.finish(outcome{text: v.giveUpMerge("it is " + string(v.State)), failed: true})
	}
	return nil
}

// giveUpMerge prints and returns why the merge that the person wanted does not happen.
func (v *view) giveUpMerge(why string) string {
	text := fmt.Sprintf("the run is not merged, because %s: once it is done, use `symphony merge %s`", why, v.ID)
	v.mergeWanted = false
	v.Note(text)
	return text
}

func (v *view) goOn(row) tea.Cmd {
	v.GoOn()
	return nil
}
