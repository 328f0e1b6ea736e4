package report_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func TestOneAgent(t *testing.T) {
	// The figures are one agent's seconds and tokens, and the run's seconds.
	for name, c := range map[string]struct {
		world
		want string
	}{
		"tasks side by side": {
			world{tasks: tasks("a", "b"), planner: true, reviewers: reviewer, final: true, took: times{"a.1": 20 * sec, "b.1": 30 * sec, "final": 4 * sec}},
			"56 214 38: this run was faster: it took 32% less time, and spent 7% more tokens",
		},
		"a chain, whose longest review stands for the one": {
			world{tasks: tasks("a", "b dependsOn: [a]"), reviewers: reviewer, took: times{"a.1 review": 2 * sec}},
			"5 207 9: this run was slower: it took 80% longer, and spent 3% more tokens",
		},
		"a red gate is mended by one agent too, but run_gates is not its time": {
			world{tasks: tasks("b"), fails: []string{"b.1 gates"}, callGates: []string{"b.2"}, took: times{"b.2": 5 * sec}},
			"5 200 9: this run was slower: it took 80% longer",
		},
		"a stale read is not": {
			world{tasks: tasks("a", "b reads: [a]"), took: times{"b.1": 5 * sec, "b.2": 3 * sec}},
			"7 200 10: this run was slower: it took 43% longer, and spent 50% more tokens",
		},
		"an outage counts on neither side": {
			world{tasks: tasks("b"), away: []string{"b.1", "b.2"}, took: times{"base": 1}},
			"2 100 3: this run was slower: it took 50% longer",
		},
		"a wait for a person counts while other work goes on": {
			world{tasks: tasks("a", "b acceptance: [{manual: look}]"), took: times{"a.1": 20 * sec}, later: inputs{3600 * sec: run.Answer{Verb: run.Approve, Task: "b"}}},
			"22 200 24: this run was slower: it took 9% longer",
		},
	} {
		one := c.play(t).report(t).OneAgent
		if got := fmt.Sprintf("%.0f %d %.0f: %s", one.Time.Seconds(), one.Tokens, one.RunTime.Seconds(), one.Verdict); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
	if one := (world{tasks: tasks("a", "b dependsOn: [a]"), until: 4 * sec}).play(t).report(t).OneAgent; one != nil {
		t.Errorf("an unfinished run is compared: %+v", one)
	}
}

func TestWaste(t *testing.T) {
	red := []string{"a.1 gates"}
	for name, c := range map[string]struct {
		world
		want string
	}{
		"nothing goes wrong": {world{tasks: tasks("a", "b dependsOn: [a]"), reviewers: reviewer, final: true}, "nothing"},
		"a repair beneath keeps the attempt, and costs its gates": {
			world{tasks: tasks("a", "b dependsOn: [a]"), fails: red, took: times{"a.1 gates": 9 * sec, "b.1 gates": 2 * sec}},
			"0 attempts, 0 reviews, 0s, 0 tokens, 2s of gates",
		},
		"a repair beneath changes what was read": {
			world{tasks: tasks("a", "b dependsOn: [a], reads: [a]"), reviewers: reviewer, fails: red, took: times{"a.1 gates": 9 * sec, "b.1": 3 * sec}},
			"1 attempts, 1 reviews, 4s, 107 tokens, 1s of gates",
		},
		"the work beneath never lands": {
			world{tasks: tasks("a retries: 0, onFailure: fail", "b dependsOn: [a]"), fails: red, took: times{"a.1 gates": 9 * sec, "b.1": 3 * sec}},
			"1 attempts, 0 reviews, 3s, 100 tokens, 1s of gates",
		},
		"a red gate stops a review": {
			world{tasks: tasks("a"), reviewers: reviewer, fails: red, took: times{"a.1 gates": 2 * sec, "a.1 review": 9 * sec}},
			"0 attempts, 1 reviews, 2.1s, 0 tokens, 0s of gates",
		},
		"a final review is outdated": {
			world{tasks: tasks("a"), final: true, fails: red, took: times{"a.1 gates": 9 * sec, "final": 3 * sec}},
			"0 attempts, 1 reviews, 3s, 7 tokens, 0s of gates",
		},
	} {
		c.speculate = true
		got := "nothing"
		if w := c.play(t).report(t).Wasted; w != nil {
			got = fmt.Sprintf("%d attempts, %d reviews, %vs, %d tokens, %vs of gates", w.Attempts, w.Reviews, w.Time.Seconds(), w.Tokens, w.Gates.Seconds())
		}
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestStatusSaysWhatATaskIsAheadOf(t *testing.T) {
	w := world{tasks: tasks("a", "b dependsOn: [a]"), speculate: true, took: times{"a.1 gates": 9 * sec, "b.1": 3 * sec}}
	for until, want := range map[time.Duration]string{2 * sec: "works ahead, on the unlanded work of a", 6 * sec: "it lands after a, whose work it builds on", 20 * sec: ""} {
		w.until = until
		played := w.play(t)
		if b := report.StatusOf(played.state, played.now).Tasks[1]; b.Reason != want || slices.Equal(b.Ahead, []plan.ID{"a"}) != (want != "") {
			t.Errorf("after %v, b is ahead of %v: %q", w.until, b.Ahead, b.Reason)
		}
	}
}

func TestChainOfAHostedRunFollowsWorkThatATaskIsAheadOf(t *testing.T) {
	w := world{tasks: tasks("a", "b dependsOn: [a]"), speculate: true, hosted: true, took: times{"base": 3 * sec, "a.1": 20 * sec, "a.1 gates": 5 * sec, "b.1": 20 * sec}}
	var got []string
	for _, step := range w.play(t).report(t).Chain {
		got = append(got, fmt.Sprint(step.Task, " ", step.Activity))
	}
	if want := []string{"a slot", "a agent", "b slot", "b agent", "b gates", "b landing"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
