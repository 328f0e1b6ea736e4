package report_test

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// world plays a run through the real rules, on a clock of its own. A job is named
// "a.1" for a's first attempt, "a.1 gates", "a.1 review", "a.1 landing", "plan", "base" or "final".
type world struct {
	tasks     string // YAML
	parallel  int
	planner   bool
	reviewers []string
	// speculate lets tasks work ahead, and final adds a final review.
	speculate, final bool
	// hosted makes the run ask for each slot. The host has hostSlots, if that is set. It grants a free slot after
	// grantTakes, or else after a second.
	hosted     bool
	hostSlots  int
	grantTakes time.Duration
	// callGates names the attempts whose agents spend their second and third seconds in run_gates. Those gates are
	// named "a.1 run_gates".
	callGates []string
	// premature names the attempts that cannot work ahead.
	premature []string
	// took is how long a job takes. Others take a second, or with a seed, up to ten.
	took map[string]time.Duration
	seed uint64
	// slowed takes a nanosecond longer.
	slowed string
	// fails names attempts that end in an error, red gates, failed checks, and reviews with a finding.
	fails []string
	// away names the attempts that a provider turns away, and brokenOff those that it ends half-way.
	away, brokenOff []string
	// later are inputs at times from the start. A run that has stopped is opened again after each.
	later map[time.Duration]run.Input
	// until, if set, ends the log early.
	until time.Duration

	state  *run.State
	rules  run.Rules
	events []run.Event
	due    []arrival
	now    time.Time
}

type arrival struct {
	at    time.Time
	job   run.JobID
	input run.Input
}

type failer interface{ Fatal(args ...any) }

func (w world) play(t failer) *world {
	w.state, w.now = run.NewState(), epoch
	w.rules = run.Rules{
		Parallel: cmp.Or(w.parallel, 5), ParallelGates: 3, Roles: map[string]run.Role{}, TaskReviewers: w.reviewers,
		Budget: run.Budget{Usage: run.Usage{Tokens: 1e9}, Time: document.Duration(1000 * time.Hour)}, Unmetered: []string{"script"},
	}
	w.rules.Speculate, w.rules.Toolchain.Gates = w.speculate, []gatespec.Gate{{Name: "test", Run: "test"}}
	w.rules.Hosted = w.hosted
	if w.final {
		w.rules.FinalReviewers = []string{"reviewer"}
	}
	for _, role := range []string{"developer", "qa", "planner", "reviewer"} {
		w.rules.Roles[role] = run.Role{Agent: "script"}
	}
	opened := run.Opened{Rules: w.rules}
	if !w.planner {
		p, err := plan.FromAnswer(w.plan(), w.rules.Vocabulary())
		if err != nil {
			t.Fatal(err)
		}
		opened.Plan = &p
	}
	w.due = []arrival{{epoch, 0, run.Created{ID: "r", Goal: "goal", Base: "base"}}, {epoch, 0, opened}}
	for after, input := range w.later {
		w.due = append(w.due, arrival{epoch.Add(after), 0, input})
	}
	for len(w.due) > 0 || w.state.Live {
		slices.SortStableFunc(w.due, func(a, b arrival) int { return a.at.Compare(b.at) })
		next := arrival{at: w.state.NextTick(), input: run.Tick{}}
		if len(w.due) > 0 && (!w.state.Live || !w.due[0].at.After(next.at)) {
			next, w.due = w.due[0], w.due[1:]
		}
		if w.now = next.at; w.until > 0 && w.now.Sub(epoch) > w.until {
			w.now = epoch.Add(w.until)
			break
		}
		if wait, ok := next.input.(run.JobWaiting); ok { // It is about the latest attempt of b.
			wait.Job = w.state.Task("b").Latest().Job
			next.input = wait
		}
		if _, grant := next.input.(run.SlotGranted); grant && w.hostSlots > 0 && len(w.state.OpenTurns()) >= w.hostSlots {
			continue
		}
		w.post(t, next.input)
		if _, answer := next.input.(run.Answer); answer && !w.state.Live {
			w.post(t, run.Opened{Rules: w.rules})
		}
	}
	return &w
}

func (w *world) plan() string { return "```yaml\ntasks:\n" + w.tasks + "\n```" }

func (w *world) post(t failer, in run.Input) {
	turns := len(w.state.OpenTurns())
	decision, err := run.Decide(w.state, in, w.now)
	grant := arrival{w.now.Add(cmp.Or(w.grantTakes, time.Second)), 0, run.SlotGranted{}}
	if w.hostSlots > 0 && len(w.state.OpenTurns()) < turns {
		w.due = append(w.due, grant)
	}
	if err != nil && !errors.Is(err, run.ErrLate) {
		t.Fatal(err)
	}
	w.events = append(w.events, decision.Events...)
	for _, id := range decision.Jobs {
		w.start(w.state.Jobs[id])
	}
	for _, e := range decision.Events {
		switch b := e.Body.(type) {
		case run.JobStopping:
			w.due = slices.DeleteFunc(w.due, func(a arrival) bool { return a.job == b.Job })
			w.due = append(w.due, arrival{w.now.Add(w.time(fmt.Sprint(e.Task, " stop")) / 10), b.Job, run.JobDropped{Job: b.Job}})
		case run.SlotRequested:
			w.due = append(w.due, grant)
		case run.Abandoned:
			w.due = slices.DeleteFunc(w.due, func(a arrival) bool { return a.job != 0 })
		}
	}
}

func (w *world) time(name string) time.Duration {
	took := cmp.Or(w.took[name], time.Second)
	if w.seed > 0 {
		hash := fnv.New64()
		fmt.Fprint(hash, name, w.seed, name)
		took = time.Duration(1+hash.Sum64()%1e7) * time.Microsecond
	}
	if name == w.slowed {
		took++
	}
	return took
}

func (w *world) start(j *run.Job) {
	var attempt string
	if t := w.state.Task(j.Task); t != nil {
		attempt = fmt.Sprintf("%s.%d", t.ID, t.AttemptCount())
	}
	end := func(name string, in run.Input) { w.due = append(w.due, arrival{w.now.Add(w.time(name)), j.ID, in}) }
	switch order := j.Order.(type) {
	case run.BaselineStarted:
		end("base", run.BaselineEnded{Job: j.ID})
	case run.AttemptStarted:
		if slices.Contains(w.premature, attempt) && len(order.Ahead) > 0 {
			end(attempt+" start", run.EarlyStartFailed{Job: j.ID})
			return
		}
		if slices.Contains(w.callGates, attempt) {
			w.due = append(w.due, arrival{w.now.Add(time.Second), j.ID, run.GatesCalled{Job: j.ID}}, arrival{w.now.Add(3 * time.Second), j.ID, run.GatesReturned{Job: j.ID}})
		}
		if slices.Contains(w.fails, attempt+" run_gates") {
			w.due = append(w.due, arrival{w.now.Add(2 * time.Second), j.ID, run.GateRan{Job: j.ID, Gate: "test", Outcome: run.GateFailed, ByAgent: true}})
		}
		turn := run.Turn{Ending: run.Finished, Cost: &run.Cost{Usage: run.Usage{Tokens: 100}}}
		if slices.Contains(w.fails, attempt) {
			turn.Ending = run.Errored
		}
		files := append([]string{}, w.state.Task(j.Task).Writes...)
		if slices.Contains(w.away, attempt) {
			turn, files = run.Turn{Ending: run.Away}, nil
		} else if slices.Contains(w.brokenOff, attempt) {
			turn.Ending = run.Away
		}
		work := run.Work{Change: change.Change{Before: order.Onto, After: change.Commit(attempt)}, Files: files, Digest: attempt}
		if slices.Contains(w.fails, attempt+" checks") {
			work.CheckFailures = []string{"a secret is added"}
		}
		end(attempt, run.AttemptEnded{Job: j.ID, Turn: turn, Work: work})
	case run.RoleAsked:
		name, answer := attempt+" review", `{"findings": []}`
		switch {
		case order.Verdict.Kind == run.FromPlanner:
			name, answer = "plan", w.plan()
		case j.Task == "":
			name = "final"
		case slices.Contains(w.fails, name):
			answer = `{"findings": [{"severity": "must-fix", "message": "wrong"}]}`
		}
		end(name, run.RoleAnswered{Job: j.ID, Turn: run.Turn{Ending: run.Finished, Output: answer, Cost: &run.Cost{Usage: run.Usage{Tokens: 7}}}})
	case run.VerifyStarted:
		name := attempt + " gates"
		ended := run.VerifyEnded{Job: j.ID, Commit: order.Onto + change.Commit("+"+attempt), Files: w.state.Task(j.Task).Files()}
		if slices.Contains(w.fails, name) {
			ended.Setback = &run.Setback{Cause: run.RedGate, Summary: "red"}
		} else {
			end(name, run.GateRan{Job: j.ID, Gate: "test", Outcome: run.GatePassed, Took: w.time(name)})
		}
		w.due = append(w.due, arrival{w.now.Add(w.time(name) / 10), j.ID, run.CandidateBuilt{Job: j.ID, Commit: ended.Commit}})
		end(name, ended)
	case run.LandStarted:
		end(attempt+" landing", run.Landed{Job: j.ID, Commit: order.After})
	}
}

func (w *world) report(t failer) report.Report {
	r, err := report.Of(logOf(w.events...), w.now)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func logOf(events ...run.Event) report.Log {
	return func(yield func(run.Event, error) bool) {
		for _, e := range events {
			if !yield(e, nil) {
				return
			}
		}
	}
}

func chainOf(r report.Report) string {
	var steps []string
	for _, s := range r.Chain {
		text := strings.TrimSpace(fmt.Sprintf("%s %s %v", s.Task, s, s.Length().Seconds()))
		if s.After != "" {
			text = fmt.Sprintf("(%s) %s", s.After, text)
		}
		steps = append(steps, text)
	}
	return strings.Join(steps, ", ")
}

func spansOf(r report.Report, id plan.ID) string {
	var spans []string
	for _, s := range r.Tasks[slices.IndexFunc(r.Tasks, func(t report.Task) bool { return t.ID == id })].Spans {
		spans = append(spans, fmt.Sprintf("%s %v", s, s.Length().Seconds()))
	}
	return strings.Join(spans, ", ")
}
