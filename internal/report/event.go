package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Tone is the kind of emphasis that a text deserves. Each view chooses its own colours.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Faint
	Busy
	Good
	Attention
	Bad
)

// ToneOf returns the tone for the state of a task or a run.
func ToneOf[T run.Phase | run.Status](state T) Tone {
	switch run.Phase(state) {
	case run.Done:
		return Good
	case run.Failed, Escalated, run.Phase(Unreadable):
		return Bad
	case run.Degraded, run.Compensated, run.Cancelled, Stopped, run.Phase(run.RunPaused):
		return Attention
	case run.Pending, Waiting, run.Skipped, Dropped:
		return Faint
	default:
		return Busy
	}
}

// Description is an event in words for people. Its texts may quote agents, so
// pass them through [Inert] or [OneLine] before they reach a terminal.
type Description struct {
	Tone Tone
	// Text is empty for an event that people do not need to see.
	Text string
	// Evidence is output that explains the text, such as that of a failed gate.
	Evidence string
}

// DescribeEvent returns the description of an event for a terminal.
func DescribeEvent(e run.Event) Description {
	tone, text, evidence := describe(e)
	return Description{tone, text, evidence}
}

// EventLine returns the text of [DescribeEvent] on one line, for views that have
// buttons. It leaves out the command that answers a question.
func EventLine(e run.Event) string {
	text := DescribeEvent(e).Text
	if asked, ok := e.Body.(run.PersonAsked); ok && asked.Kind == run.Taken {
		text = asked.Text
	} else if ok {
		text = "needs you: " + asked.Text
	}
	return OneLine(text, 400)
}

func describe(e run.Event) (tone Tone, text, evidence string) {
	switch b := e.Body.(type) {
	case run.JobLost:
		return Attention, b.Worker + " has fallen silent, so its job moves", ""
	case run.Opened:
		if b.Rules.BaseFirst && !b.PlanOnly {
			return Faint, "these gates have never passed here, so agents start once they have run on the base", ""
		}
	case run.Notice:
		if !b.Repeat {
			return Attention, b.Text, ""
		}
	case run.SandboxRefused:
		if b.Task = ""; !b.Background { // The line begins with the task.
			return Attention, b.String(), ""
		}
	case run.PlanAccepted:
		if b.Revised {
			return Plain, describeRevision(b), revisedGoals(b)
		}
		chain := plan.LongestChain(b.Tasks, plan.Task.ExpectedDuration)
		return Plain, fmt.Sprintf("plan: %s; longest chain: %s", english.Count(len(b.Tasks), "task"), FormatChain(chain)), ""
	case run.RoleAsked:
		return describeTurn(b.Reservation, Faint, "asking the "+b.Role+describePurpose(b))
	case run.AnswerUnusable:
		return Attention, "the answer cannot be used", b.Problem
	case run.AttemptStarted:
		if b.Submission != nil {
			return Busy, "checking the work of " + PersonName(b.Person), ""
		}
		text = "started, as " + b.Role
		if b.Counted() > 1 {
			text = fmt.Sprintf("started again (attempt %d)", b.Counted())
		}
		if len(b.Ahead) > 0 {
			text += ", on the unlanded work of " + english.List(b.Ahead)
		}
		return describeTurn(b.Reservation, Busy, text)
	case run.FinalReviewOutdated:
		return Faint, "the final review started early and is out of date, so it starts again after the last landing", ""
	case run.JobWaiting:
		return describeWait(b.Wait)
	case run.SlotAwaited:
		return Faint, slotWait, ""
	case run.Slept:
		if b.For >= longSleep {
			return Attention, "Symphony was asleep or stopped for " + b.For.Round(time.Second).String() + ", which counts against no budget or timeout", ""
		}
	case run.EarlyStartFailed:
		return Faint, "cannot work ahead, since " + b.Reason, ""
	case run.LeaseAwaited:
		return Faint, fmt.Sprintf("waits for the lease of %s", b.Holder), ""
	case run.LeaseWidened:
		return Faint, "also changed " + english.List(b.Paths), ""
	case run.Parked:
		return Faint, "parked: " + b.Why, ""
	case run.TaskAdded:
		return Plain, fmt.Sprintf("added by %s: %s", b.By, b.Spec.Goal), ""
	case run.GoalEdited:
		return Attention, "the goal was edited", ""
	case run.Enqueued:
		return Faint, "in the merge queue", ""
	case run.GateRan:
		return describeGate(b, e.Task)
	case run.SentBack:
		if b.Cause == run.Parking {
			return Faint, "parked: " + strings.Replace(b.Summary, "it waited", "it waits", 1), ""
		}
		if b.Cause == run.HandedBack {
			return Plain, "its agent goes on from the submitted files", ""
		}
		if b.Wasted {
			return Attention, "sent back: " + b.Summary + " (it had worked ahead, so this uses no retry)", b.Evidence
		}
		if b.Cause != run.ProviderFailed { // The agent's pause, or a question, has said what happened.
			return Attention, "sent back: " + b.Summary, b.Evidence
		}
	case run.Landed:
		return Good, "landed, at " + b.Commit.Short(), ""
	case run.TaskEnded:
		return ToneOf(b.Phase), strings.TrimSuffix(string(b.Phase)+": "+b.Reason, ": "), ""
	case run.PersonAsked:
		return describeQuestion(b.Question)
	case run.PlanArranged:
		return Plain, "the order or the assessment of the plan was edited", ""
	case run.PersonAnswered:
		if b.Verb == run.Reply {
			return Plain, "a person replied: " + b.Note, ""
		}
		return Plain, strings.TrimSuffix("a person answered "+string(b.Verb)+": "+b.Note, ": "), ""
	case run.MailSent:
		return Faint, fmt.Sprintf("mail from %s: %s", b.From, OneLine(b.Text, 80)), ""
	case run.ChangeWarning:
		return Attention, "told that " + strings.SplitN(b.Text, "\n", 2)[0], ""
	case run.Clash:
		return Attention, "the arbiter sees that " + b.Text + ", so " + remedies[b.Remedy], ""
	case run.ContractAmended:
		return Attention, fmt.Sprintf("amends %s, so %s must follow", english.List(b.Symbols), english.List(b.Consumers)), ""
	case run.RepairRound:
		return Attention, "these gates fail in full: " + english.List(b.Red), ""
	case run.TopicPublished:
		return Faint, "published " + b.Topic, ""
	case run.AgentPaused:
		return Attention, describePause(b), ""
	case run.AgentResumed:
		return Good, "agent " + b.Agent + " goes on, because its provider answers again", ""
	case run.FailuresAllowed:
		return Attention, "going on with red gates: " + english.List(b.Gates), ""
	case run.BranchMoved:
		if b.Base {
			return Plain, "nothing has landed yet, so the run moves to the tip of its base branch, " + b.Commit.Short(), ""
		}
		return Attention, "the branch has gained commits, up to " + b.Commit.Short() + "; the run builds on them", ""
	case run.CompensationStarted:
		return Bad, "undoing every finished task", ""
	case run.UndoStarted:
		return Busy, "undo: " + b.Command, ""
	case run.Halting:
		return Attention, "stopping: " + b.Reason, ""
	}
	return describeSteering(e)
}

func describeQuestion(q run.Question) (tone Tone, text, evidence string) {
	switch q.Kind {
	case run.Taken:
		return Faint, q.Text + " (symphony submit hands the work in)", ""
	case run.Returned: // The setback before it has shown the evidence.
		return Attention, "needs you: " + q.Text + " (change it, then symphony submit)", ""
	case run.PlannerAsks:
		_, questions, _ := strings.Cut(q.Text, "\n")
		return Attention, `needs you: the planner has questions (answer with symphony approve --note "ANSWERS")`, questions
	default:
		return Bad, fmt.Sprintf("needs you: %s (answer with symphony %s)", q.Text, q.Verbs()[0]), q.Evidence
	}
}

// longSleep is the shortest sleep that people are told of.
const longSleep = 10 * time.Second

// describeTurn describes the start of an agent's turn. A probe gets no line, because the line of its
// outcome says enough: the agent goes on, or it stays paused.
func describeTurn(r run.Reservation, tone Tone, text string) (Tone, string, string) {
	switch {
	case r.Probe:
		return Plain, "", ""
	case r.InsteadOf != "":
		text += fmt.Sprintf("; agent %s takes this turn for agent %s", r.Agent, r.InsteadOf)
	}
	return tone, text, ""
}

func describePause(b run.AgentPaused) string {
	text := newPause(b.Agent, b.Pause).Describe(time.Local)
	if b.Resets {
		text += " (symphony retry tries at once)"
	}
	return strings.TrimSuffix(text+": "+b.Detail, ": ")
}

func describeWait(w run.Wait) (tone Tone, text, evidence string) {
	switch w.On {
	case run.OnPerson: // A question follows, with the same text.
		return Plain, "", ""
	case run.OnProvider, run.OnWorker:
		return Attention, w.Text, ""
	default:
		return Faint, w.Text, ""
	}
}

var remedies = map[run.Remedy]string{run.RemedyMail: "it sends mail", run.RemedyPause: "this task waits", run.RemedyAsk: "it asks you"}

func describeGate(b run.GateRan, task plan.ID) (tone Tone, text, evidence string) {
	name := b.Gate
	if task == "" {
		name += ", on the branch as it is,"
	} else if b.ByAgent {
		name += ", run by the agent,"
	}
	switch b.Outcome {
	case run.GateFlaky:
		return Attention, name + " is flaky: it failed, then passed", ""
	case run.GateFailed:
		if b.ByAgent { // The agent is still at work, and mends it.
			return Faint, name + " failed", ""
		}
		return Attention, name + " failed", ""
	case run.GateCached:
		return Faint, name + " has passed on the same inputs before", ""
	case run.GatePassed:
		return Faint, fmt.Sprintf("%s passed in %s", name, FormatSeconds(b.Took.Seconds())), ""
	default:
		return Plain, "", ""
	}
}

// FormatChain joins the ids of a chain of tasks with arrows.
func FormatChain(chain []plan.ID) string {
	return strings.ReplaceAll(english.List(chain), ", ", " → ")
}
