package run_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// scene is a run that is driven by hand. Commits are named after what they
// hold: "base+a+b" is the base with tasks a and b, and "a.2" is a's second attempt.
type scene struct {
	testing.TB
	*run.State
	now   time.Time
	rules run.Rules
	tasks []string // the written plan, in YAML
	built map[run.JobID]bool
	told  []string
	seen  run.QuestionID // See the command see.
}

func newScene(t testing.TB) *scene {
	rules := run.Rules{
		Parallel: 5, ParallelGates: 4, Roles: map[string]run.Role{}, Unmetered: []string{"script"},
		Budget:    run.Budget{Usage: run.Usage{Tokens: 1000}, Time: document.Duration(time.Hour)},
		Toolchain: gatespec.Toolchain{Gates: []gatespec.Gate{{Name: "test", Run: "make test"}}},
	}
	for _, role := range []string{"developer", "planner", "judge", "reviewer", "red-team", "test", "dependency"} {
		rules.Roles[role] = run.Role{Agent: "script"}
	}
	return &scene{TB: t, State: run.NewState(), now: epoch, rules: rules, built: map[run.JobID]bool{}}
}

// do carries out one command, and returns what came of it. "-" stands for no
// task, and key=value words are options.
func (s *scene) do(line string) []string {
	s.told = nil
	verb, rest, _ := strings.Cut(line, " ")
	name, text, _ := strings.Cut(rest, " ")
	task := plan.ID(strings.TrimPrefix(name, "-"))
	if !s.arrange(verb, rest) && !s.asAgent(verb, task, text) && !s.asEngine(verb, task, text) && !s.asPerson(verb, task, text) &&
		!s.fromOutside(verb, rest) && !s.steer(verb, rest) {
		s.Fatalf("unknown command %q", line)
	}
	return s.told
}

func (s *scene) play(lines ...string) {
	for _, line := range lines {
		s.do(line)
	}
}

func (s *scene) arrange(verb, rest string) bool {
	switch verb {
	case "rules": // JSON, applied on top of the rules so far
		s.rules.Roles, s.rules.Toolchain.Gates = maps.Clone(s.rules.Roles), slices.Clone(s.rules.Toolchain.Gates)
		s.check(json.Unmarshal([]byte(rest), &s.rules))
	case "task": // an id, then the task's other keys
		id, keys, _ := strings.Cut(rest, " ")
		s.tasks = append(s.tasks, fmt.Sprintf("{id: %s, goal: goal, %s}", id, keys))
	case "replan":
		s.tasks = nil
	case "open":
		s.open(rest)
	case "start": // on a green base, of which nothing is told
		s.open(rest)
		s.told = slices.DeleteFunc(s.told, func(line string) bool { return line == "check base" })
		s.asEngine("baseline", "", "")
	case "wait":
		pause, err := time.ParseDuration(rest)
		s.check(err)
		end := s.now.Add(pause)
		for s.Live && !s.NextTick().After(end) {
			s.now = s.NextTick()
			s.post(run.Tick{})
		}
		s.now = end
	case "sleep":
		asleep, err := time.ParseDuration(rest)
		s.check(err)
		s.now = s.now.Add(asleep)
		s.post(run.Slept{For: asleep})
	case "worked":
		s.told = append(s.told, s.WorkedAt(s.now).String())
	case "waivers":
		for _, w := range s.Waivers {
			s.told = append(s.told, w.Finding+": "+w.Reason)
		}
	case "kill":
		s.post(run.Abandoned{LastSeen: s.now})
	case "status":
		status := report.StatusOf(s.State, s.now)
		s.told = append(s.told, fmt.Sprint("run: ", status.State, when(status.Tokens > 0, fmt.Sprintf(", %d tokens", status.Tokens)),
			when(status.Estimated.Tokens > 0, fmt.Sprintf(" (%d estimated)", status.Estimated.Tokens))))
		for _, t := range status.Tasks {
			s.told = append(s.told, fmt.Sprint(t.ID, ": ", t.State, when(t.Reason != "", " ("+t.Reason+")"),
				when(t.Work != "", ", kept at "+string(t.Work)), when(t.Unverified != nil, ", unverified by "+english.List(t.Unverified))))
		}
	default:
		return false
	}
	return true
}

func (s *scene) open(flags string) {
	if s.Seq == 0 {
		s.post(run.Created{ID: "demo", Goal: "goal", Base: "base", Confirm: flags == "--confirm"})
	}
	s.post(run.Opened{Rules: s.rules, AllowRed: flags == "--allow-red", Plan: s.writtenPlan()})
}

func (s *scene) writtenPlan() *plan.Plan {
	if s.tasks == nil {
		return nil
	}
	p, err := plan.Parse("plan", []byte("tasks: ["+strings.Join(s.tasks, ", ")+"]"), s.rules.Vocabulary())
	s.check(err)
	return &p
}

func (s *scene) asAgent(verb string, task plan.ID, text string) bool {
	attempt := func() run.JobID { return find[run.AttemptStarted](s, task).ID }
	first, rest, _ := strings.Cut(text, " ")
	switch verb {
	case "finish": // then the files that it changed
		s.endAttempt(task, run.Finished, text)
	case "errored", "timed-out", "crashed", "stopped", "away", "rate-limited", "denied":
		s.endAttempt(task, run.Ending(verb), text)
	case "reply": // from the first planner, judge or reviewer that was asked
		turn := run.Turn{Ending: run.Finished, Output: text}
		if text == "429" {
			turn = run.Turn{Ending: run.RateLimited}
		}
		s.post(run.RoleAnswered{Job: find[run.RoleAsked](s, task).ID, Turn: turn})
	case "snapshot": // as for finish
		s.post(run.SnapshotTaken{Job: attempt(), Work: s.outcome(task, run.Finished, text).Work})
	case "checkpoint": // as for finish
		s.post(run.Checkpointed{Job: attempt(), Work: s.outcome(task, run.Finished, text).Work})
	case "spend":
		s.post(run.UsageReported{Job: attempt(), Cost: run.Cost{Usage: *s.usage(text)}})
	case "send":
		s.post(run.SendMail{Job: attempt(), To: plan.ID(first), Text: rest})
	case "inbox":
		s.post(run.CollectMail{Job: attempt()})
	case "claim":
		s.post(run.LeaseClaimed{Job: attempt(), Paths: glob.Set{text}, Why: "needed"})
	case "add":
		s.post(run.AddTask{Job: attempt(), Spec: []byte(text)})
	case "publish":
		s.post(run.TopicPublished{Job: attempt(), Topic: text})
	case "ask":
		s.post(run.AskPerson{Job: attempt(), Text: text})
	case "call": // an idempotent tool, by its key
		s.post(run.EffectStarted{Job: attempt(), Call: first, Key: first, Approval: rest == "needs-approval"})
	case "refused": // by the sandbox: an access, then a target
		s.post(run.SandboxRefused{Job: attempt(), SandboxRefusal: run.SandboxRefusal{Access: first, Target: rest, By: "the agent"}})
	case "called":
		s.post(run.EffectEnded{Key: first})
	default:
		return false
	}
	return true
}

func (s *scene) endAttempt(task plan.ID, ending run.Ending, text string) {
	s.post(s.outcome(task, ending, text))
}

// outcome reads the files that an attempt changed, and its options.
func (s *scene) outcome(task plan.ID, ending run.Ending, text string) run.AttemptEnded {
	j := find[run.AttemptStarted](s, task)
	order := j.Order.(run.AttemptStarted)
	after := fmt.Sprintf("%s.%d", task, order.Attempt)
	turn, work := run.Turn{Ending: ending}, run.Work{Change: change.Change{Before: order.Onto, After: change.Commit(after)}}
	for word := range strings.FieldsSeq(text) {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "says":
			turn.Output, turn.Detail = strings.ReplaceAll(value, "+", " "), value
		case "tokens":
			turn.Cost = &run.Cost{Usage: *s.usage(value)}
		case "estimate":
			turn.Cost = new(run.Estimate(*s.usage(value)))
		case "resets": // after this long
			left, err := time.ParseDuration(value)
			s.check(err)
			turn.ResetAt = s.now.Add(left)
		case "patch": // Without it, each attempt's patch is new.
			work.Digest = value
		case "fails-check":
			work.CheckFailures = []string{value}
		case "waivable":
			work.CheckFailures, work.Waivable = []string{value}, true
		case "affects":
			work.Affects = []string{value}
		case "moves", "amends": // a symbol, and after a colon its signature
			name, signature, _ := strings.Cut(value, ":")
			symbol, file := change.Symbol(name), strings.Split(name, "#")[0]
			work.ChangedSymbols, work.Exports = []change.Symbol{symbol}, change.Exports{symbol: {Version: signature, Signature: signature}}
			if key == "amends" {
				work.Amends = map[change.Symbol]string{symbol: file}
			}
		case "uses":
			work.Uses = append(work.Uses, change.Symbol(value))
		case "lacks":
			work.Missing = append(work.Missing, change.Symbol(value))
		case "wants":
			work.Libraries = append(work.Libraries, libraryIn(value))
		case "drops":
			work.RemovedLibraries = append(work.RemovedLibraries, libraryIn(value))
		case "needs-approval":
			work.ApprovalReasons = []string{value}
			_, work.ApprovalDigest, _ = strings.Cut(value, ":")
		default:
			work.Files, work.Digest = append(work.Files, word), cmp.Or(work.Digest, after)
		}
	}
	return run.AttemptEnded{Job: j.ID, Turn: turn, Work: work}
}

// libraryIn reads MANIFEST:NAME@VERSION.
func libraryIn(text string) (l change.Library) {
	l.Manifest, text, _ = strings.Cut(text, ":")
	l.Name, l.Version, _ = strings.Cut(text, "@")
	return l
}

func (s *scene) asEngine(verb string, task plan.ID, text string) bool {
	switch verb {
	case "baseline": // then the red gates
		s.post(run.BaselineEnded{Job: find[run.BaselineStarted](s, "").ID, Red: strings.Fields(text)})
	case "build":
		verdict := s.verdict(task)
		s.built[verdict.Job] = true
		s.post(run.CandidateBuilt{Job: verdict.Job, Commit: verdict.Commit})
	case "suspect", "flaky":
		s.post(run.GateRan{Job: s.verdict(task).Job, Gate: "test", Outcome: run.GateOutcome(verb)})
	case "pass": // then the gates that are allowed to fail and still do
		verdict := s.verdict(task)
		verdict.Red = append(verdict.Red, strings.Fields(text)...)
		s.post(verdict)
	case "fail":
		s.post(run.VerifyEnded{Job: s.verdict(task).Job, Setback: &run.Setback{Cause: run.RedGate, Summary: cmp.Or(text, "red")}})
	case "inherit": // then the earlier commit on which the gate already fails
		s.post(run.VerifyEnded{Job: s.verdict(task).Job, FirstBadCommit: change.Commit(text), RedGate: "test", Setback: &run.Setback{Cause: run.RedGate, Summary: "red"}})
	case "lose-tests":
		s.post(run.VerifyEnded{Job: s.verdict(task).Job, Setback: &run.Setback{Cause: run.MissingTests, Summary: "tests have stopped running", Waiver: run.MissingTestsApproval(text)}})
	case "conflict":
		s.post(run.VerifyEnded{Job: s.verdict(task).Job, Blamed: task, Setback: &run.Setback{Cause: run.Conflict, Summary: "it conflicts"}})
	case "land":
		j := find[run.LandStarted](s, task)
		s.post(run.Landed{Job: j.ID, Commit: j.Order.(run.LandStarted).After})
	case "hold":
		s.post(run.JobWaiting{Job: find[run.LandStarted](s, task).ID, Wait: run.Wait{On: run.OnPerson, Text: "the branch is checked out"}})
	case "stall":
		s.post(run.JobStalled{Job: find[run.LandStarted](s, task).ID})
	case "merge":
		return s.asEngine("pass", task, text) && s.asEngine("land", task, "")
	case "undone": // then its error, if any
		s.post(run.UndoEnded{Job: find[run.UndoStarted](s, task).ID, Failure: text})
	case "fault": // of a job that must be repeated
		s.post(run.JobFailed{Job: find[run.Body](s, task).ID, Error: text, Repeat: true})
	default:
		return false
	}
	return true
}

func (s *scene) verdict(task plan.ID) run.VerifyEnded {
	j := find[run.VerifyStarted](s, task)
	order := j.Order.(run.VerifyStarted)
	verdict := run.VerifyEnded{Job: j.ID, Commit: order.Onto, AffectedOnly: order.AffectedOnly && !order.Full}
	for _, part := range order.Parts {
		if files := s.Task(part.Task).Files(); len(files) > 0 || order.Merges != "" {
			verdict.Commit += change.Commit(cmp.Or(when(order.Revert, "-"), "+")) + change.Commit(part.Task)
			verdict.Files = append(verdict.Files, files...)
		}
	}
	return verdict
}

func (s *scene) asPerson(verb string, task plan.ID, text string) bool {
	switch {
	case verb == "cancel" && task == "":
		s.post(run.Cancel{})
	case verb == "answer": // in words
		s.post(run.Answer{Verb: run.Reply, Task: task, Note: text})
	case verb == "probe":
		s.post(run.Probe{})
	case slices.Contains([]string{"approve", "reject", "retry", "skip", "cancel"}, verb):
		s.post(run.Answer{Verb: run.Verb(verb), Task: task, Note: text})
	case verb == "say":
		s.post(run.SendMail{To: task, Text: text})
	case verb == "push": // as found by the landing of a task, or else by none
		changed := run.BranchMoved{Commit: s.Head + "+person", Files: strings.Fields(text)}
		if task != "" {
			changed.Job = find[run.LandStarted](s, task).ID
		}
		s.post(changed)
	default:
		return false
	}
	return true
}

var anyQuestionID = regexp.MustCompile(run.QuestionIDPattern)

func (s *scene) post(in run.Input) {
	seq := s.Seq
	decision, err := run.Decide(s.State, in, s.now)
	if err != nil {
		s.told = append(s.told, "refused: "+anyQuestionID.ReplaceAllString(err.Error(), "ID"))
	}
	for _, id := range decision.Jobs {
		if int64(id) <= seq {
			s.told = append(s.told, fmt.Sprintf("run again: %s of %s", run.Event{Body: s.Jobs[id].Order}.Type(), cmp.Or(s.Jobs[id].Task, "the run")))
		}
	}
	for _, e := range decision.Events {
		if text := tell(s.State, e); text != "" {
			s.told = append(s.told, text)
		}
	}
	// Gates stop at once. An agent stops when the scenario says so.
	for _, id := range slices.Sorted(maps.Keys(s.Jobs)) {
		if j := s.Jobs[id]; j != nil && j.Stop != "" && j.Reservation.Agent == "" && s.Live {
			s.post(run.JobDropped{Job: id})
		}
	}
}

// find returns a task's oldest job of one kind.
func find[Order run.Body](s *scene, task plan.ID) *run.Job {
	for _, id := range slices.Sorted(maps.Keys(s.Jobs)) {
		if _, ok := s.Jobs[id].Order.(Order); ok && s.Jobs[id].Task == task {
			return s.Jobs[id]
		}
	}
	s.Fatalf("%q has no job of the kind %T", task, *new(Order))
	return nil
}

func (s *scene) usage(tokens string) *run.Usage {
	n, err := strconv.ParseInt(tokens, 10, 64)
	s.check(err)
	return &run.Usage{Tokens: n}
}

func (s *scene) check(err error) {
	if err != nil {
		s.Fatal(err)
	}
}
