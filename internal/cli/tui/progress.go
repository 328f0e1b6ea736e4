package tui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Heading says what is about to run, and from where.
func (s *Screen) Heading(created run.Created, chain gatespec.Toolchain, resumed bool) {
	verb := "run"
	if resumed {
		verb = "resume"
	}
	s.Field(verb, fmt.Sprintf("%s: %s", created.ID, brief(created.Goal, 200)))
	s.Field("base", fmt.Sprintf("%s at %s", created.BaseName, created.Base.Short()))
	for _, step := range chain.Setup {
		s.Field("setup", brief(step.Run, 100))
	}
	for _, g := range chain.Gates {
		s.Field("gate", g.Name+": "+brief(g.Run, 100))
	}
}

// Trace prints any event, as it is stored.
func (s *Screen) Trace(e run.Event) {
	data, _ := json.Marshal(e.Body) // It came out of JSON.
	s.print(fmt.Sprintf("%s %s %s%s", s.paint(faint, fmt.Sprintf("%4d %s", e.Seq, e.Time.Local().Format("15:04:05.000"))),
		s.paint(strong, pad(e.Type(), 18)), Inert(pad(string(e.Task), 12)), brief(string(data), 300)))
}

// evidenceLines is how much of a failure is shown as it happens.
const evidenceLines = 6

// Progress prints an event, if people would care about it.
func (s *Screen) Progress(e run.Event) {
	t, text, evidence := describe(e)
	if text == "" {
		return
	}
	lines := []string{s.paint(faint, e.Time.Local().Format(time.TimeOnly)) + "  " + s.paint(strong, pad(string(cmp.Or(e.Task, "·")), 12)) + s.paint(t, brief(text, 400))}
	s.print(append(lines, s.quote(evidence, evidenceLines, 22)...)...)
}

// quote returns the end of some evidence, set off from our own words.
func (s *Screen) quote(text string, most, indent int) []string {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	lines := strings.Split(text, "\n")
	if len(lines) > most {
		lines = append([]string{"…"}, lines[len(lines)-most:]...)
	}
	for i, line := range lines {
		lines[i] = pad("", indent) + s.paint(faint, "│ "+brief(line, 240))
	}
	return lines
}

// Words says what an event means, or nothing if people would not care about it.
func Words(e run.Event) string {
	_, text, _ := describe(e)
	if asked, ok := e.Body.(run.PersonAsked); ok {
		text = "needs you: " + asked.Text // without the command to type
	}
	return brief(text, 400)
}

func describe(e run.Event) (t tone, text, evidence string) {
	switch b := e.Body.(type) {
	case run.JobLost:
		return attention, b.Worker + " has fallen silent, so its job moves", ""
	case run.Opened:
		if b.Rules.BaseFirst && !b.PlanOnly {
			return faint, "these gates have never passed here, so agents start once they have run on the base", ""
		}
	case run.Notice:
		return attention, b.Text, ""
	case run.SandboxRefused:
		if b.Task = ""; !b.Background { // The line begins with the task.
			return attention, b.String(), ""
		}
	case run.PlanAccepted:
		if b.Revised {
			changed := make([]plan.ID, len(b.Tasks))
			for i, t := range b.Tasks {
				changed[i] = t.ID
			}
			return plain, fmt.Sprintf("plan changed: %s; dropped: %s", cmp.Or(english.List(changed), "none"), cmp.Or(english.List(b.Dropped), "none")), ""
		}
		chain := plan.LongestChain(b.Tasks, plan.Task.ExpectedDuration)
		return plain, fmt.Sprintf("plan: %s; longest chain: %s", english.Count(len(b.Tasks), "task"), arrows(chain)), ""
	case run.RoleAsked:
		return faint, "asking the " + b.Role, ""
	case run.AnswerUnusable:
		return attention, "the answer cannot be used", b.Problem
	case run.AttemptStarted:
		if b.Attempt > 1 {
			return busy, fmt.Sprintf("started again (attempt %d)", b.Attempt), ""
		}
		return busy, "started, as " + b.Role, ""
	case run.LeaseAwaited:
		return faint, fmt.Sprintf("waits for the lease of %s", b.Holder), ""
	case run.LeaseWidened:
		return faint, "also changed " + english.List(b.Paths), ""
	case run.Parked:
		return faint, "parked: " + b.Why, ""
	case run.TaskAdded:
		return plain, fmt.Sprintf("added by %s: %s", b.By, b.Spec.Goal), ""
	case run.GoalEdited:
		return attention, "the goal was edited", ""
	case run.Enqueued:
		return faint, "in the merge queue", ""
	case run.GateRan:
		return describeGate(b, e.Task)
	case run.SentBack:
		if b.Cause == run.Parking {
			return faint, "parked: " + strings.Replace(b.Summary, "it waited", "it waits", 1), ""
		}
		return attention, "sent back: " + b.Summary, b.Evidence
	case run.Landed:
		return good, "landed, at " + b.Commit.Short(), ""
	case run.TaskEnded:
		return toneOf(b.Phase), strings.TrimSuffix(string(b.Phase)+": "+b.Reason, ": "), ""
	case run.PersonAsked:
		return bad, fmt.Sprintf("needs you: %s (answer with symphony %s)", b.Text, b.Verbs()[0]), b.Evidence
	case run.PersonAnswered:
		return plain, strings.TrimSuffix("a person answered "+string(b.Verb)+": "+b.Note, ": "), ""
	case run.MailSent:
		return faint, fmt.Sprintf("mail from %s: %s", b.From, brief(b.Text, 80)), ""
	case run.ChangeWarning:
		return attention, "told that " + strings.SplitN(b.Text, "\n", 2)[0], ""
	case run.Clash:
		return attention, "the arbiter sees that " + b.Text + ", so " + remedies[b.Remedy], ""
	case run.ContractAmended:
		return attention, fmt.Sprintf("amends %s, so %s must follow", english.List(b.Symbols), english.List(b.Consumers)), ""
	case run.RepairRound:
		return attention, "these gates fail in full: " + english.List(b.Red), ""
	case run.TopicPublished:
		return faint, "published " + b.Topic, ""
	case run.Throttled:
		return attention, fmt.Sprintf("agent %s is rate limited, and rests until %s", b.Agent, b.Until.Local().Format(time.TimeOnly)), ""
	case run.FailuresAllowed:
		return attention, "going on with red gates: " + english.List(b.Gates), ""
	case run.BranchMoved:
		return attention, "the branch has gained commits, up to " + b.Commit.Short() + "; the run builds on them", ""
	case run.CompensationStarted:
		return bad, "undoing every finished task", ""
	case run.UndoStarted:
		return busy, "undo: " + b.Command, ""
	case run.Halting:
		return attention, "stopping: " + b.Reason, ""
	}
	return plain, "", ""
}

var remedies = map[run.Remedy]string{run.RemedyMail: "it sends mail", run.RemedyPause: "this task waits", run.RemedyAsk: "it asks you"}

func describeGate(b run.GateRan, task plan.ID) (t tone, text, evidence string) {
	name := b.Gate
	if task == "" {
		name += ", on the branch as it is,"
	}
	switch b.Outcome {
	case run.GateFlaky:
		return attention, name + " is flaky: it failed, then passed", ""
	case run.GateFailed:
		return attention, name + " failed", ""
	case run.GateCached:
		return faint, name + " has passed on the same inputs before", ""
	case run.GatePassed:
		return faint, fmt.Sprintf("%s passed in %s", name, span(b.Took.Seconds())), ""
	default:
		return plain, "", ""
	}
}

// DescribeJob names the job that an event starts, if it has a transcript, and the
// tasks that it works for. An empty id is the run as a whole.
func DescribeJob(e run.Event) (title string, tasks []plan.ID) {
	switch b := e.Body.(type) {
	case run.AttemptStarted:
		return fmt.Sprintf("attempt %d, by agent %s", b.Attempt, b.Agent), []plan.ID{e.Task}
	case run.RoleAsked:
		return fmt.Sprintf("%s, round %d", b.Role, b.Round), []plan.ID{e.Task}
	case run.VerifyStarted:
		for _, part := range b.Parts {
			tasks = append(tasks, part.Task)
		}
		return "gates, on top of " + b.Onto.Short(), tasks
	case run.BaselineStarted:
		return "gates, on " + b.Commit.Short(), []plan.ID{theRun}
	case run.UndoStarted:
		return "undo", []plan.ID{e.Task}
	}
	return "", nil
}

func arrows(chain []plan.ID) string {
	return strings.ReplaceAll(english.List(chain), ", ", " → ")
}

// Plan prints a plan in a form that can be saved and run.
func (s *Screen) Plan(p plan.Plan) {
	chain := plan.LongestChain(p.Tasks, plan.Task.ExpectedDuration)
	s.print(Inert(strings.TrimSpace(string(p.YAML()))), s.paint(faint, fmt.Sprintf("# %s; longest chain: %s", english.Count(len(p.Tasks), "task"), arrows(chain))))
}
