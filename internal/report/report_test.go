package report_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

const sec = time.Second

type (
	times  = map[string]time.Duration
	inputs = map[time.Duration]run.Input
)

func tasks(lines ...string) (yaml string) {
	for _, line := range lines {
		id, keys, _ := strings.Cut(line, " ")
		if !strings.Contains(keys, "writes") {
			keys = fmt.Sprintf("writes: [%s], %s", id, keys)
		}
		yaml += fmt.Sprintf("- {id: %s, goal: goal, %s}\n", id, keys)
	}
	return yaml
}

var reviewer = []string{"reviewer"}

var takeOverB = inputs{
	2 * sec:  run.Take{Task: "b", By: "Ada <ada@example.com>"},
	3 * sec:  run.FolderOpened{Task: "b", Path: "/folder", Onto: "base"},
	10 * sec: run.Submission{Task: "b", Note: "Mine"},
}

func TestWorkOfAPerson(t *testing.T) {
	w := world{tasks: tasks("a", "b"), took: times{"a.1": 4 * sec, "b.1": 3 * sec}, later: takeOverB, until: 9 * sec}
	waiting := w.play(t)
	status, needs := report.StatusOf(waiting.state, waiting.now), report.Needs(waiting.state)
	if b := status.Tasks[1]; b.State != report.Taken || b.TakenBy != "Ada <ada@example.com>" || b.Folder != "/folder" || b.Author != "" {
		t.Errorf("while it is taken: %+v", b)
	}
	if len(needs) != 1 || len(needs[0].Verbs) > 0 || needs[0].Next != "submit" || needs[0].Folder != "/folder" {
		t.Errorf("needs: %+v", needs)
	}
	if !status.OnlyTakenTasksWait() || !report.Summarize(waiting.state, waiting.now).OnlyTakenTasksWait() {
		t.Errorf("more than the taken task waits: %+v", status)
	}

	w.took["a.1"], w.until = 20*sec, 0
	done := w.play(t)
	status = report.StatusOf(done.state, done.now)
	if b := status.Tasks[1]; b.State != run.Done || b.TakenBy != "" || b.Author != "Ada <ada@example.com>" || b.Account != (run.Account{}) {
		t.Errorf("when it is done: %+v", b)
	}
	if rework := done.report(t).Rework; len(rework) > 0 || report.DescribeDirection(status.Directions[0]) != "told b: Mine" {
		t.Errorf("rework %v, directions %+v", rework, status.Directions)
	}
}

func TestStatusOfWaitingAndStoppedTasks(t *testing.T) {
	w := world{tasks: tasks("a writes: [x]", "b writes: [y], group: g", "c writes: [x, y, z]", "d writes: [z]"), took: times{"a.1": time.Hour, "b.1": time.Hour}, until: 9 * sec}
	describe := func() (lines []string) {
		played := w.play(t)
		for _, task := range report.StatusOf(played.state, played.now).Tasks {
			lines = append(lines, fmt.Sprintln(task.ShownState(), task.Group, task.LeaseHolders, task.Seconds, task.Unreported))
		}
		return lines
	}
	want := []string{"working  [] 9 true\n", "working g [] 9 true\n", "pending  [a b] 0 false\n", "pending  [c] 0 false\n"}
	if got := describe(); !slices.Equal(got, want) {
		t.Errorf("while the run is live: got %q, want %q", got, want)
	}
	w.later = inputs{8 * sec: run.Abandoned{LastSeen: epoch.Add(5 * sec)}}
	want[0], want[1] = "stopped  [] 5 true\n", "stopped g [] 5 true\n"
	if got := describe(); !slices.Equal(got, want) {
		t.Errorf("after its process died: got %q, want %q", got, want)
	}
}

func TestJobsNameTheirAttemptAndOutcome(t *testing.T) {
	w := world{tasks: tasks("b retries: 5"), reviewers: reviewer, fails: []string{"b.1", "b.2 checks", "b.3 review", "b.4 gates"}, away: []string{"b.5"}}
	var labeller report.JobLabeller
	var outcomes report.Outcomes
	jobs, ended := map[run.JobID]report.JobLabel{}, map[run.JobID]report.Outcome{}
	for _, e := range w.play(t).events {
		for _, label := range labeller.Record(e) {
			jobs[run.JobID(e.Seq)] = label
		}
		if id, outcome := outcomes.Record(e); outcome != "" {
			ended[id] = outcome
		}
	}
	var got strings.Builder
	for _, id := range slices.Sorted(maps.Keys(jobs)) {
		fmt.Fprintln(&got, jobs[id].Attempt, ended[id], jobs[id].Title)
	}
	const want = `0 passed gates, on base
1 failed attempt 1, by agent script
2 failed attempt 2, by agent script
3 passed attempt 3, by agent script
3 failed reviewer, round 1
4 passed attempt 4, by agent script
4 passed reviewer, round 2
4 failed gates, on top of base, for attempt 4
5 stopped attempt 5, by agent script
5 passed attempt 5, by agent script
5 passed reviewer, round 3
5 passed gates, on top of base, for attempt 5
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestSmallAmountsDoNotReadAsNothing(t *testing.T) {
	for usd, want := range map[float64]string{0.004: "$0.004", 0.00001234: "$0.000012", 0.00999: "$0.01", 0.014: "$0.01", 12.5: "$12.50"} {
		if got := report.FormatUsage(run.Usage{USD: usd}); got != want {
			t.Errorf("%v is %s, want %s", usd, got, want)
		}
	}
}

func TestChainAndTimelines(t *testing.T) {
	const manual = "acceptance: [{manual: look}]"
	approve := run.Answer{Verb: run.Approve, Task: "b"}
	for name, c := range map[string]struct {
		world
		chain, ofB string
	}{
		"the later of two dependencies": {
			world{tasks: tasks("a", "c", "b dependsOn: [a, c]"), took: times{"a.1": 2 * sec, "c.1": 9 * sec}},
			"c agent 9, c gates 1, c landing 1, (dependency) b agent 1, b gates 1, b landing 1",
			"dependency on a 4, dependency on c 7, agent 1, gates 1, landing 1",
		},
		"a lease": {
			world{tasks: tasks("a writes: [x]", "b writes: [x]"), took: times{"a.1": 5 * sec}},
			"a agent 5, a gates 1, a landing 1, (lease) b agent 1, b gates 1, b landing 1",
			"lease on a 7, agent 1, gates 1, landing 1",
		},
		"three tasks on one lease, under a host": {
			world{tasks: tasks("a writes: [x]", "b writes: [x]", "c writes: [x]"), hosted: true, grantTakes: sec / 20, took: times{"b.1": 10 * sec}},
			"a agent 1.05, a gates 1, a landing 1, (lease) b agent 10.05, b gates 1, b landing 1, (lease) c agent 1.05, c gates 1, c landing 1",
			"slot 0.05, lease on a 3, slot 0.05, agent 10, gates 1, landing 1",
		},
		"a host whose slots other runs have": {
			world{tasks: tasks("b"), planner: true, hosted: true, grantTakes: 5 * sec, took: times{}, until: 9 * sec},
			"slot 5, planning 1, b slot 3", "slot 3",
		},
		"a person who skips a task that waits": {
			world{tasks: tasks("a", "c dependsOn: [a]", "b dependsOn: [c]"), took: times{"a.1": 5 * sec, "b.1": 9 * sec}, later: inputs{2 * sec: run.Answer{Verb: run.Skip, Task: "c"}}},
			"a agent 2, (dependency) b agent 9, b gates 1, b landing 1", "dependency on c 2, agent 9, gates 1, landing 1",
		},
		"a group whose gates fail": {
			world{tasks: tasks("a group: g", "b group: g"), took: times{}, fails: []string{"a.1 gates"}, until: 2*sec + sec/2},
			"a agent 1, a gates (failed) 1, a attempt 2 after gate 0.5", "agent 1, gates (failed) 1, attempt 2 after gate 0.5",
		},
		"checks that a person's work fails": {
			world{tasks: tasks("a", "b"), took: times{"a.1": 20 * sec, "b.1": 3 * sec}, later: takeOverB, fails: []string{"b.1 checks"}, until: 14 * sec},
			"a agent 14", "agent 2.1, person 7.9, checks (failed) 3, person 1",
		},
		"run_gates that fail": {
			world{tasks: tasks("b"), took: times{"b.1": 5 * sec}, callGates: []string{"b.1"}, fails: []string{"b.1 run_gates"}},
			"b agent 1, b gates (failed) 2, b agent 2, b gates 1, b landing 1", "agent 1, gates (failed) 2, agent 2, gates 1, landing 1",
		},
		"a slot, which is free while the gates run": {
			world{tasks: tasks("a", "b"), parallel: 1, took: times{"a.1": 5 * sec, "b.1": 3 * sec}},
			"a agent 5, (slot) b agent 3, b gates 1, b landing 1",
			"slot 5, agent 3, gates 1, landing 1",
		},
		"the gates of one ahead in the queue": {
			world{tasks: tasks("a", "b"), took: times{"a.1": 2 * sec, "a.1 gates": 10 * sec, "b.1": 4 * sec}},
			"a agent 2, a gates 10, a landing 1, (queue) b landing 1",
			"agent 4, gates 1, queue 8, landing 1",
		},
		"the gates on the base": {
			world{tasks: tasks("b"), took: times{"base": 20 * sec}},
			"gates 20, (queue) b landing 1",
			"agent 1, gates 1, queue 18, landing 1",
		},
		"a group": {
			world{tasks: tasks("a group: g", "b group: g"), took: times{"a.1": 6 * sec}},
			"a agent 6, a gates 1, a landing 1",
			"agent 1, group on a 5, gates 1, landing 1",
		},
		"a planner, an error, a finding and a red gate": {
			world{
				tasks: tasks("b"), planner: true, reviewers: []string{"reviewer"}, took: times{"plan": 3 * sec},
				fails: []string{"b.1", "b.2 review", "b.3 gates"},
			},
			"planning 3, b agent 1, b backoff 1, b attempt 2 after error 1, b review (failed) 1, b attempt 3 after findings 1, b review 1, b gates (failed) 1, " +
				"b attempt 4 after gate 1, b review 1, b gates 1, b landing 1",
			"agent 1, backoff 1, attempt 2 after error 1, review (failed) 1, attempt 3 after findings 1, review 1, gates (failed) 1, attempt 4 after gate 1, review 1, gates 1, landing 1",
		},
		"a person, while the run is live": {
			world{tasks: tasks("a", "b "+manual), took: times{"a.1": 20 * sec, "b.1": 2 * sec, "b.1 gates": 30 * sec}, later: inputs{10 * sec: approve}},
			"b agent 2, b person 8, b gates 30, b landing 1, (queue) a landing 1",
			"agent 2, person 8, gates 30, landing 1",
		},
		"a person, a day after the run stopped": {
			world{tasks: tasks("b " + manual), took: times{"b.1": 2 * sec}, later: inputs{24 * time.Hour: approve}},
			"b agent 2, b gates 1, b landing 1",
			"agent 2, gates 1, landing 1",
		},
		"an outage, with two probes that are turned away": {
			world{tasks: tasks("b"), away: []string{"b.1", "b.2", "b.3"}, took: times{}},
			"b provider 19, b agent 1, b gates 1, b landing 1", "provider 19, agent 1, gates 1, landing 1",
		},
		"an agent that waits for its provider during its turn": {
			world{tasks: tasks("b"), took: times{"b.1": 10 * sec}, later: inputs{
				2 * sec: run.JobWaiting{Wait: run.Wait{On: run.OnProvider}}, 5 * sec: run.JobWaiting{},
			}},
			"b agent 2, b provider 3, b agent 5, b gates 1, b landing 1", "agent 2, provider 3, agent 5, gates 1, landing 1",
		},
		"sleep": {
			world{tasks: tasks("b"), took: times{"b.1": time.Hour + 5*sec}, later: inputs{time.Hour + 2*sec: run.Slept{For: time.Hour}}},
			"b agent 5, b gates 1, b landing 1", "agent 5, gates 1, landing 1",
		},
		"an amendment, which holds up a task until the planner has answered": {
			world{tasks: tasks("a", "b"), parallel: 1, took: times{"a.1": 3 * sec, "b.1": 4 * sec, "plan": 5 * sec}, later: inputs{2 * sec: run.Amend{Text: "more"}}},
			"a agent 2, planning 5, (replan) b agent 4, b gates 1, b landing 1", "slot 2, replan 5, agent 4, gates 1, landing 1",
		},
		"a person's own work": {
			world{tasks: tasks("a", "b"), took: times{"a.1": 20 * sec, "b.1": 3 * sec}, later: takeOverB},
			"a agent 20, a gates 1, a landing 1", "agent 2.1, person 7.9, checks 3, gates 1, landing 1",
		},
		"run_gates": {
			world{tasks: tasks("b"), took: times{"b.1": 5 * sec}, callGates: []string{"b.1"}},
			"b agent 1, b gates 2, b agent 2, b gates 1, b landing 1", "agent 1, gates 2, agent 2, gates 1, landing 1",
		},
		"gates that outlast the review beside them": {
			world{tasks: tasks("b"), speculate: true, reviewers: reviewer, took: times{"b.1 gates": 3 * sec}},
			"b agent 1, b gates 3, b landing 1", "agent 1, review and gates 1, gates 2, landing 1",
		},
		"a review that outlasts the gates beside it": {
			world{tasks: tasks("b"), speculate: true, reviewers: reviewer, took: times{"b.1 review": 3 * sec}},
			"b agent 1, b review 3, b landing 1", "agent 1, review and gates 1, review 2, landing 1",
		},
		"working ahead, and landing after the slow gates beneath": {
			world{tasks: tasks("a", "b dependsOn: [a]"), speculate: true, took: times{"a.1 gates": 5 * sec}},
			"a agent 1, a gates 5, a landing 1, (queue) b landing 1", "dependency on a 1, agent 1, gates 1, queue on a 4, landing 1",
		},
		"working ahead of work that is repaired": {
			world{tasks: tasks("a", "b dependsOn: [a]"), speculate: true, took: times{"a.1 gates": 5 * sec, "a.2": 2 * sec, "a.2 gates": 4 * sec}, fails: []string{"a.1 gates"}},
			"a agent 1, a gates (failed) 5, a attempt 2 after gate 2, a gates 4, a landing 1, (queue) b landing 1",
			"dependency on a 1, agent 1, gates 1, queue on a 3, dependency on a 2, queue on a 0.4, gates 1, queue on a 3.6, landing 1",
		},
		"an early start that fails": {
			world{tasks: tasks("a", "b dependsOn: [a]"), speculate: true, took: times{"a.1 gates": 5 * sec}, premature: []string{"b.1"}},
			"a agent 1, a gates 5, a landing 1, (dependency) b agent 1, b gates 1, b landing 1", "dependency on a 7, agent 1, gates 1, landing 1",
		},
		"a final review that starts once the last commit is built": {
			world{tasks: tasks("b"), speculate: true, final: true, reviewers: reviewer, took: times{"b.1 gates": 2 * sec, "final": 9 * sec}},
			"b agent 1, b gates 0.2, review 9", "agent 1, review and gates 1, gates 1, landing 1",
		},
		"a cancel": {
			world{tasks: tasks("b"), took: times{"b.1": time.Hour}, later: inputs{5 * sec: run.Cancel{}}},
			"b agent 5.1", "agent 5.1",
		},
		"a process that died": {
			world{tasks: tasks("b"), took: times{"b.1": 2 * time.Hour}, later: inputs{time.Hour: run.Abandoned{LastSeen: epoch.Add(5 * sec)}}},
			"b agent 5", "agent 5",
		},
		"a run that goes on": {
			world{tasks: tasks("a", "b dependsOn: [a]"), took: times{"b.1": time.Hour}, until: 10 * sec},
			"a agent 1, a gates 1, a landing 1, (dependency) b agent 7", "dependency on a 3, agent 7",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.took["base"] == 0 {
				c.took["base"] = sec / 2
			}
			r := c.play(t).report(t)
			if got := chainOf(r); got != c.chain {
				t.Errorf("the chain is\n%s\nwant\n%s", got, c.chain)
			}
			if got := spansOf(r, "b"); got != c.ofB {
				t.Errorf("b's timeline is\n%s\nwant\n%s", got, c.ofB)
			}
		})
	}
}

func TestSharesByTaskRoleAndCause(t *testing.T) {
	r := world{
		tasks: tasks("a role: qa", "b"), reviewers: []string{"reviewer"}, fails: []string{"b.1 review", "b.2 gates"},
		took: times{"b.1": 10 * sec, "b.2": 20 * sec, "b.3": 30 * sec},
	}.play(t).report(t)
	tokens := func(n int64) run.Account { return run.Account{Cost: run.Cost{Usage: run.Usage{Tokens: n}}} }
	rework := map[run.Cause]report.Rework{
		run.Findings: {Attempts: 1, Time: report.Duration(20 * sec), Account: tokens(100)},
		run.RedGate:  {Attempts: 1, Time: report.Duration(30 * sec), Account: tokens(100)},
	}
	for whose, got := range map[string]report.Share{"the run": r.Share, "b": r.Tasks[1].Share, "developer": r.Roles[0].Share} {
		if !maps.Equal(got.Rework, rework) {
			t.Errorf("the rework of %s is %v", whose, got.Rework)
		}
	}
	var roles []string
	for _, role := range r.Roles {
		roles = append(roles, fmt.Sprint(role.Name, " ", role.Tokens, role.Time[report.Agent].Seconds(), role.Time[report.Review].Seconds(), role.Time[report.Gates].Seconds()))
	}
	if want := []string{"developer 300 60 0 2", "qa 100 1 0 1", "reviewer 28 0 4 0"}; !slices.Equal(roles, want) {
		t.Errorf("the roles are %q, want %q", roles, want)
	}
}

func TestOutagesAreNeitherReworkNorAgentTime(t *testing.T) {
	played := world{tasks: tasks("b"), brokenOff: []string{"b.1"}, away: []string{"b.2", "b.4"}, fails: []string{"b.3 gates"}}.play(t)
	r := played.report(t)
	if rework := r.Rework[run.RedGate]; len(r.Rework) != 1 || rework.Attempts != 1 || rework.Time != report.Duration(sec) {
		t.Errorf("the rework is %v, want one second for the gate", r.Rework)
	}
	if got := fmt.Sprint(r.Tasks[0].Attempts, r.Time[report.Agent].Seconds(), r.Roles[0].Time[report.Agent].Seconds()); got != "3 3 3" {
		t.Errorf("the attempts, and the agent time of the run and of the role, are %s: %s", got, spansOf(r, "b"))
	}
}

func TestAProbeThatIsTurnedAwayCostsOneLine(t *testing.T) {
	var lines []string
	for _, e := range (world{tasks: tasks("b"), away: []string{"b.1", "b.2", "b.3"}}).play(t).events {
		if text, _, _ := strings.Cut(report.DescribeEvent(e).Text, ","); text != "" {
			lines = append(lines, text)
		}
	}
	const paused = "agent script is paused"
	if want := []string{"started", paused, paused, paused, "agent script goes on", "in the merge queue", "test passed in 1.0s", "landed"}; !slices.Equal(lines[1:], want) {
		t.Errorf("after the plan, the lines begin with %q, want %q", lines[1:], want)
	}
}

func anyWorld(t *rapid.T) world {
	w := world{seed: rapid.Uint64Min(1).Draw(t, "seed"), parallel: rapid.IntRange(1, 4).Draw(t, "parallel"), planner: rapid.Bool().Draw(t, "planner")}
	if rapid.Bool().Draw(t, "review") {
		w.reviewers = []string{"reviewer"}
	}
	w.speculate, w.final = rapid.Bool().Draw(t, "speculate"), rapid.Bool().Draw(t, "final")
	for i := range rapid.IntRange(1, 7).Draw(t, "tasks") {
		line := fmt.Sprintf("t%d writes: [f%d], onFailure: degrade", i, rapid.IntRange(0, 5).Draw(t, "file"))
		if on := rapid.IntRange(-3, i-1).Draw(t, "dependency"); on >= 0 {
			line += fmt.Sprintf(", dependsOn: [t%d]", on)
		}
		w.tasks += tasks(line)
		for attempt := range 2 {
			w.fails = append(w.fails, fmt.Sprintf("t%d.%d%s", i, attempt+1, rapid.SampledFrom([]string{" never", " never", "", " gates", " review"}).Draw(t, "fault")))
		}
	}
	return w
}

// checkChain checks the chain of a run that shares nothing with other runs. It must cover the run's time, and have
// only work and the waits that no work causes.
func checkChain(t failer, r report.Report) {
	var at report.Duration
	for _, step := range r.Chain {
		if step.Start != at || step.End <= at || slices.Contains(report.Waits, step.Activity) && step.Activity != report.Backoff {
			t.Fatal("the chain breaks at ", at.Seconds(), ": ", chainOf(r))
		}
		at = step.End
	}
	if at != r.Took {
		t.Fatal("the chain ends at ", at, " of ", r.Took)
	}
}

func TestReportAddsUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t)
		w.until = time.Duration(rapid.IntRange(0, 100).Draw(t, "until")) * sec
		played := w.play(t)
		r, status := played.report(t), report.StatusOf(played.state, played.now)
		if checkChain(t, r); r.Took.Seconds() != status.Seconds || r.Account != status.Account || r.Unreported != status.Unreported {
			t.Fatalf("the report has %v and %+v; the status has %v and %v", r.Took, r.Share, status.Seconds, status.Account)
		}
		sum := report.Share{Time: map[report.Activity]report.Duration{}}
		add := func(part report.Share) {
			sum.Account, sum.Unreported = sum.Plus(part.Account), sum.Unreported || part.Unreported
			for activity, took := range part.Time {
				sum.Time[activity] += took
			}
		}
		for _, own := range r.Own {
			add(own.Share)
		}
		for _, task := range r.Tasks {
			add(task.Share)
		}
		if sum.Rework = r.Rework; !reflect.DeepEqual(sum, r.Share) {
			t.Fatalf("the tasks and the run's own work add up to %+v, not %+v", sum, r.Share)
		}
		if planner := slices.IndexFunc(r.Own, func(own report.Role) bool { return own.Name == "planner" }); (planner >= 0) != w.planner {
			t.Fatalf("the run's own work is %+v", r.Own)
		}
		for i, task := range r.Tasks {
			want := status.Tasks[i]
			if off := task.Time[report.Agent].Seconds() - want.Seconds; off*off > 1e-12 || task.Account != want.Account || task.Unreported != want.Unreported || task.Time[report.Budget] > 0 {
				t.Fatalf("%s has %v and %v; the status has %v and %v", task.ID, task.Time, task.Account, want.Seconds, want.Account)
			}
			for n := 1; n < len(task.Spans); n++ {
				if task.Spans[n].Start != task.Spans[n-1].End {
					t.Fatalf("%s has a gap: %s", task.ID, spansOf(r, task.ID))
				}
			}
		}
		if gain, err := report.GainOf(logOf(played.events...), played.now); err != nil || !reflect.DeepEqual(gain, r.Gain) {
			t.Fatalf("the gain alone is %+v, %v; the report has %+v", gain, err, r.Gain)
		}
		if r.Wasted != nil && (!w.speculate || r.Wasted.Tokens > r.Tokens) || r.OneAgent != nil && (r.OneAgent.Tokens > r.Tokens || r.OneAgent.RunTime > r.Took) {
			t.Fatalf("of %v and %v, %+v is wasted, and one agent needs %+v", r.Took, r.Account, r.Wasted, r.OneAgent)
		}
		for _, role := range r.Roles {
			if role.Account != status.Roles[role.Name] {
				t.Fatalf("%s has spent %v, want %v", role.Name, role.Account, status.Roles[role.Name])
			}
		}
	})
}

// The chain is what decides the duration: to slow an attempt delays the run if and only if it is on it.
func TestOnlyTheChainDelaysTheRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t)
		if w.hosted = rapid.Bool().Draw(t, "hosted"); w.hosted {
			w.hostSlots, w.grantTakes = rapid.IntRange(1, 4).Draw(t, "host's slots"), 3*time.Nanosecond
		}
		r := w.play(t).report(t)
		checkChain(t, r)
		task := r.Tasks[rapid.IntRange(0, len(r.Tasks)-1).Draw(t, "task")]
		attempt := rapid.IntRange(1, task.Attempts).Draw(t, "attempt")
		w.slowed = fmt.Sprintf("%s.%d", task.ID, attempt)
		onChain := slices.ContainsFunc(r.Chain, func(s report.Step) bool { return s.Task == task.ID && s.Attempt == attempt })
		if delayed := w.play(t).report(t).Took > r.Took; delayed != onChain {
			t.Fatalf("slowing %s delays the run: %t; the chain is %s", w.slowed, delayed, chainOf(r))
		}
	})
}

func TestReportsOnTheWayChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t)
		played, tracker := w.play(t), report.NewTracker()
		for _, e := range played.events {
			tracker.Record(e)
			tracker.Report(e.Time.Add(time.Minute))
		}
		if got, want := tracker.Report(played.now), played.report(t); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestUsualIsTheMedianOfDoneTasks(t *testing.T) {
	task := func(role string, state run.Phase, attempts int, seconds float64) report.TaskStatus {
		return report.TaskStatus{Role: role, State: state, Attempts: attempts, Seconds: seconds}
	}
	got := report.TypicalDurations(
		report.Status{Tasks: []report.TaskStatus{task("api", run.Done, 1, 10), task("api", run.Done, 1, 900), task("db", run.Failed, 1, 5), task("qa", run.Done, 1, 0)}},
		report.Status{Tasks: []report.TaskStatus{task("api", run.Done, 3, 60), task("ui", run.Done, 1, 2), task("ui", run.Done, 1, 4), task("ui", run.Done, 0, 0)}},
	)
	want := map[string]document.Duration{"api": document.Duration(20 * sec), "ui": document.Duration(3 * sec), "qa": document.Duration(time.Millisecond)}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func BenchmarkOf(b *testing.B) {
	for _, n := range []int{100, 1000} {
		b.Run(fmt.Sprint(n, " tasks"), func(b *testing.B) {
			w := world{seed: 1}
			for i := range n {
				w.tasks += tasks(fmt.Sprint("t", i))
			}
			played := w.play(b)
			for b.Loop() {
				played.report(b)
			}
		})
	}
}
