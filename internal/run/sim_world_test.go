package run_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// world models everything outside the rules: git, agents, gates, a person and a clock.
type world struct {
	*rand.Rand
	repo
	records

	now   time.Time
	calm  bool
	theme theme
	risks map[string]float64 // how much likelier than usual each trouble is in this run

	rules    run.Rules
	plan     plan.Plan
	written  bool               // the plan is the person's, not the planner's
	outage   bool               // the test gate fails on every tree, until a person fixes it
	troubles map[string]trouble // the latest of each agent
	// Agents and gates take up to this long for a step.
	agentPace, gatePace time.Duration

	state    *run.State
	replayed *run.State  // folded by Apply alone, from the stored form of each event
	log      []run.Event // read back from that form
	jobs     []*job      // those whose outcome the rules have not had
	stale    []run.Input // what jobs that are gone once said
	granted  bool        // the allocator's permission is unused
	// unattended says that the latest input came while the run had no owner.
	unattended bool

	journal strings.Builder
	reached map[string]bool
	broken  string
}

// maxSteps is far more than any run needs once it is calm.
const maxSteps = 5000

func simulate(seed uint64) (w *world) {
	w = newWorld(seed)
	defer func() {
		switch r := recover().(type) {
		case nil:
		case violation:
			w.broken = fmt.Sprintf("%s (after event %d)", r, len(w.log))
		default:
			w.broken = fmt.Sprintf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	w.must(run.Created{ID: "sim", Goal: w.goal, Base: w.branch, Confirm: w.risk("confirm", 0.1)})
	troubled := w.IntN(250)
	for step := 0; w.state.End.Status != run.RunDone || !w.calm && w.risk("reopen", 0.3); step++ {
		w.calm = step > troubled
		w.require(step < maxSteps, "progress: the run does not end done, although all is well")
		if w.state.Live {
			w.step()
		} else {
			w.resume()
		}
	}
	w.compareWithReplay("replay")
	return w
}

// step lets the next thing happen to a live run.
func (w *world) step() {
	tick := w.state.NextTick()
	w.require(tick.After(w.state.Now), "progress: the next tick is in the past")
	j, usage := w.nextJob(), w.state.SharedUsage(w.now)
	switch {
	case w.risk("kill", 0.015) || j != nil && j.phase == reporting && w.risk("kill before a report", 0.03):
		w.kill()
	case w.risk("sleep", 0.01):
		w.sleep()
	case w.risk("meddle", 0.03):
		w.meddle()
	case w.risk("steer", 0.02):
		w.steer()
	case w.risk("sync", 0.01):
		w.sync()
	case w.risk("push", 0.005):
		w.push()
	case w.risk("the base moves", 0.02):
		w.moveBase()
	case w.risk("an input from outside", 0.01):
		w.hearFromOutside()
	case w.risk("answer at once", 0.2) && w.answer():
	case len(w.stale) > 0 && w.risk("late input", 0.03):
		late := pick(w, w.stale)
		_, err := w.post(late)
		w.require(errors.Is(err, run.ErrLate), "one owner: a late %T was heard", late)
		w.reach("a late input is refused", true)
	case usage.Eligible && w.risk("the day's budget", 0.02):
		w.must(run.SlotsRefused{Reason: "spent"})
	case w.rules.Hosted && !usage.Eligible && w.chance(0.3):
		w.must(run.SlotsAllowed{})
	case usage.Overdue:
		w.must(run.SlotAwaited{})
	case usage.Request != nil && (j == nil || w.chance(0.5)):
		w.must(run.SlotGranted{})
	case j != nil && j.due.Before(tick):
		w.passTo(j.due)
		w.advance(j)
	default:
		w.require(j != nil || tick.Sub(w.now) <= time.Hour, "progress: the run is live, with nothing to wait for")
		w.passTo(tick)
		w.must(run.Tick{})
		w.require(!w.state.Live || w.state.NextTick().After(w.now), "progress: a tick stays due")
	}
}

func (w *world) passTo(t time.Time) {
	if t.After(w.now) {
		if w.state.Live {
			w.countTime(t.Sub(w.now))
		}
		w.now = t
	}
}

// kill is kill -9. Only the log, the repository and the jobs' journals are left.
func (w *world) kill() {
	w.compareWithReplay("replay")
	w.reach("killed while halting", w.state.Halt != nil)
	w.reach("killed while a task works ahead", w.worksAhead())
	for _, j := range w.jobs {
		j.die(w)
	}
	w.state = run.NewState()
	for _, e := range w.log {
		w.state.Apply(e)
	}
	lastSeen := w.now
	w.now = w.now.Add(time.Hour)
	w.must(run.Abandoned{LastSeen: lastSeen})
}

// post is the one way to the rules.
func (w *world) post(in run.Input) (run.Decision, error) {
	w.unattended = !w.state.Live
	decision, err := run.Decide(w.state, in, w.now)
	fmt.Fprintf(&w.journal, "%T\n", in)
	if err != nil {
		fmt.Fprintf(&w.journal, "\trefused: %v\n", err)
		var refusal run.Refusal
		w.require(errors.As(err, &refusal) || errors.Is(err, run.ErrLate), "refusal: %v is of no known kind", err)
		w.reach("a wait is refused as a cycle", strings.Contains(err.Error(), "would never end"))
		w.compareWithReplay("refusal")
		return decision, err
	}
	w.noteInput(in, decision.Events)
	w.noteSnapshot(in)
	events := w.store(decision.Events)
	w.auditRevisions(in, events)
	if p := writtenPlan(in); p != nil {
		w.lastWritten = toJSON(p)
	}
	for _, e := range events {
		w.audit(e)
	}
	for _, id := range decision.Jobs {
		w.enqueue(id)
	}
	w.auditQuestions(in, events)
	w.auditProviderFailure(events)
	w.auditAmendedRun()
	w.auditTakeovers()
	w.auditRest(events)
	return decision, nil
}

func (w *world) must(in run.Input) {
	_, err := w.post(in)
	w.require(err == nil, "refusal: %T was refused: %v", in, err)
}

// store takes events through their stored form, as another process would see them.
func (w *world) store(events []run.Event) []run.Event {
	for _, e := range events {
		var stored run.Event
		data, err := e.MarshalJSON()
		if err == nil {
			err = stored.UnmarshalJSON(data)
		}
		w.require(err == nil && stored.Seq == int64(len(w.log))+1, "replay: event %d cannot be stored: %v", e.Seq, err)
		w.journal.WriteString("\t" + string(data) + "\n")
		w.log = append(w.log, stored)
		w.replayed.Apply(stored)
		w.reach(stored.Type(), true)
	}
	return w.log[len(w.log)-len(events):]
}

func (w *world) compareWithReplay(promise string) {
	w.require(reflect.DeepEqual(w.state, w.replayed), "%s: the state differs from its log's", promise)
}

type violation string

func (w *world) require(holds bool, format string, args ...any) {
	if !holds {
		panic(violation(fmt.Sprintf(format, args...)))
	}
}

func (w *world) reach(situation string, reached bool) {
	if reached {
		w.reached[situation] = true
	}
}

func (w *world) chance(p float64) bool { return w.Float64() < p }

// risk is a chance of trouble. Each run never gets some kinds and often gets
// others, which reaches deeper than an even mix would.
func (w *world) risk(kind string, p float64) bool {
	factor, drawn := w.risks[kind]
	if !drawn {
		if factor = pick(w, []float64{0, 0, 1, 1, 3}); w.theme.risks != nil && w.chance(0.8) {
			factor = 0
		}
		w.risks[kind] = factor
	}
	return !w.calm && w.chance(p*factor)
}

func pick[T any](w *world, from []T) T { return from[w.IntN(len(from))] }

// some returns each element with the given chance.
func some[T any](w *world, p float64, from ...T) []T {
	kept := slices.DeleteFunc(slices.Clone(from), func(T) bool { return !w.chance(p) })
	return append([]T(nil), kept...)
}
