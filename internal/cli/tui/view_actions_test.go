package tui

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// recorder is a Steering that notes its calls. If wait is set, they return only once it is closed.
type recorder struct {
	calls  []any
	result string
	err    error
	wait   chan struct{}
}

func (r *recorder) note(call any) error {
	if r.wait != nil {
		<-r.wait
	}
	r.calls = append(r.calls, call)
	return r.err
}

func (r *recorder) Post(_ context.Context, in run.Input) error { return r.note(in) }
func (r *recorder) Amend(_ context.Context, a run.Amend) error { return r.note(a) }
func (r *recorder) Sync(context.Context) error                 { return r.note("sync") }

func (r *recorder) Merge(context.Context) (string, error) { return "main has moved", r.note("merge") }

func (r *recorder) Take(_ context.Context, task plan.ID) (Folder, error) {
	return Folder{Path: r.result, Notes: []string{"setup failed"}}, r.note("take " + string(task))
}

func (r *recorder) Submit(_ context.Context, task plan.ID, note string, toAgent bool) error {
	return r.note(fmt.Sprintf("submit %s %q %t", task, note, toAgent))
}

func (r *recorder) Diff(_ context.Context, task plan.ID) (string, error) {
	return r.result, r.note("diff " + string(task))
}

func (r *recorder) Preview(_ context.Context, task plan.ID) (Folder, error) {
	return Folder{Path: r.result}, r.note("preview " + string(task))
}

// rig is a view of 80×24 without a terminal.
type rig struct {
	*view
	t        reporter
	steering *recorder
}

type reporter interface {
	Helper()
	Errorf(string, ...any)
}

func newRig(t reporter) *rig {
	steering := new(recorder)
	return &rig{t: t, steering: steering, view: &view{
		Screen: &Screen{held: new(strings.Builder)}, Controls: Controls{Steering: steering, InUse: new(atomic.Bool)},
		ctx: context.Background(), width: 80, height: 24,
	}}
}

// send gives the view a message and, for a key, the result of the call that the key starts.
func (v *rig) send(msg tea.Msg) {
	_, cmd := v.Update(msg)
	if _, pressed := msg.(tea.KeyPressMsg); pressed && cmd != nil {
		v.Update(cmd())
	}
}

// keys types a text, in which a newline is Enter and a tab is Tab.
func (v *rig) keys(text string) {
	for _, r := range text {
		key := letter(r)
		if code, special := map[rune]rune{'\n': tea.KeyEnter, '\t': tea.KeyTab}[r]; special {
			key = tea.KeyPressMsg{Code: code}
		}
		v.send(key)
	}
}

func (v *rig) called(want ...any) {
	v.t.Helper()
	if !reflect.DeepEqual(v.steering.calls, want) {
		v.t.Errorf("got the calls %+v, want %+v", v.steering.calls, want)
	}
}

func (v *rig) shows(texts ...string) {
	v.t.Helper()
	for _, text := range texts {
		if unwanted, negated := strings.CutPrefix(text, "!"); strings.Contains(v.draw(), unwanted) == negated {
			v.t.Errorf("want %q in:\n%s", text, v.draw())
		}
	}
}

func runWith(state run.Status, tasks ...report.TaskStatus) snapshot {
	return snapshot{Status: report.Status{ID: "r", State: state, Live: state == run.RunExecuting, Tasks: tasks}}
}

func runAsking(kind run.QuestionKind, text, evidence string) snapshot {
	s := runWith(run.RunEscalated)
	s.Questions = []run.Question{{ID: "q1", Kind: kind, Text: text, Evidence: evidence}}
	return s
}

var (
	workingRun = runWith(run.RunExecuting, report.TaskStatus{ID: "a", State: run.Working, Attempts: 1})
	doneRun    = runWith(run.RunDone, report.TaskStatus{ID: "a", State: run.Done, Attempts: 1})
	takenRun   = runWith(run.RunEscalated,
		report.TaskStatus{ID: "a", State: report.Taken, TakenBy: "Ada <a@example.com>", Folder: "/folder/a", Question: &run.Question{Kind: run.Taken}},
		report.TaskStatus{ID: "b", State: run.Cancelled, Dropped: true})
)

func TestKeysSteer(t *testing.T) {
	proposal := runAsking(run.ConfirmAmendment, "the amended plan waits", "add c: More\ndrop b: Less")
	questions := runAsking(run.PlannerAsks, "the planner asks:\n1. Which?\n2. Why?\n3. When?", "")
	asks := runWith(run.RunExecuting, report.TaskStatus{ID: "a", State: report.Escalated, Question: &run.Question{ID: "q2", Kind: run.AgentAsks}})
	paused := asks
	paused.Pauses = []report.Pause{{Agent: "claude"}}
	for name, c := range map[string]struct {
		run   snapshot
		keys  string
		calls []any
		shows []string
	}{
		"amend":            {workingRun, "eAnswer 200\n", []any{run.Amend{Text: "Answer 200"}}, []string{">   the run", "the amendment is recorded"}},
		"amend, confirmed": {doneRun, "e\tMore\n", []any{run.Amend{Text: "More", Confirm: true}}, nil},
		"approve a proposal": {
			proposal, "a",
			[]any{run.Answer{Verb: run.Approve, Question: "q1"}},
			[]string{"│ add c: More\n│ drop b: Less\n"},
		},
		"reject a proposal": {proposal, "xKeep b\n", []any{run.Answer{Verb: run.Reject, Question: "q1", Note: "Keep b"}}, nil},
		"answer the planner": {
			questions, "aThis\n\nNow\n",
			[]any{run.Answer{Verb: run.Approve, Question: "q1", Note: "1. This\n3. Now"}},
			[]string{"1. Which?\n2. Why?\n3. When?", "a answer"},
		},
		"a key that bounces answers once": {proposal, "aa", []any{run.Answer{Verb: run.Approve, Question: "q1"}}, nil},
		"reply":                           {asks, "mBlue\n", []any{run.Answer{Verb: run.Reply, Question: "q2", Task: "a", Note: "Blue"}}, []string{"m reply"}},
		"mail beside a question":          {asks, "m\tHurry\n", []any{run.SendMail{To: "a", Text: "Hurry"}}, nil},
		"try now":                         {paused, "kr", []any{run.Probe{}}, nil},
		"take":                            {workingRun, "ty", []any{"take a"}, []string{"setup failed\na is yours, in\n/result\n", "y copy path"}},
		"take is not a slip":              {workingRun, "tn", nil, nil},
		"a taken task":                    {takenRun, "", nil, []string{"r  waiting for your work", "0/1", "by Ada", "dropped", "\n/folder/a\n", "u submit", "!needs you", "!escalated"}},
		"submit":                          {takenRun, "u\n", []any{`submit a "" false`}, nil},
		"submit to the agent":             {takenRun, "u\tGo on\n", []any{`submit a "Go on" true`}, nil},
		"nothing to submit":               {workingRun, "u\n", nil, nil},
		"preview":                         {workingRun, "kp", []any{"preview "}, []string{"\n/result\n"}},
		"sync":                            {workingRun, "by", []any{"sync"}, nil},
		"merge":                           {doneRun, "My", []any{"merge"}, []string{"main has moved"}},
		"merge is not a slip":             {doneRun, "M\n", nil, nil},
		"help":                            {workingRun, "?", nil, []string{"e amend", "M merge", "leave the view", "!…", "!lines 1-"}},
	} {
		t.Run(name, func(t *testing.T) {
			v := newRig(t)
			v.steering.result = "/result"
			v.show(c.run)
			v.keys(c.keys)
			v.called(c.calls...)
			v.shows(c.shows...)
		})
	}
}

func TestLongPathHasAShortCommand(t *testing.T) {
	v := newRig(t)
	v.show(runWith(run.RunExecuting, report.TaskStatus{ID: "a", State: report.Taken, Folder: strings.Repeat("/long", 20)}))
	v.shows(`cd "$(symphony take r a)"`)
}

func TestDiffScrolls(t *testing.T) {
	v := newRig(t)
	v.steering.result = "diff --git a/x b/x\n@@ -0,0 +1,30 @@\n" + strings.Repeat("+x\n", 30) + "diff --git a/y b/y\n@@ -0,0 +1,30 @@\n" + strings.Repeat("+y\n", 29) + "+last\n"
	v.show(workingRun)
	v.keys("d")
	v.shows("diff of a, lines 1-22 of 64", "!+y")
	v.keys("\t")
	v.shows("─\ndiff --git a/y", "!+last")
	v.keys("  ")
	v.shows("lines 43-64 of 64", "+last")
	v.keys("q")
	v.shows("q leave")
	v.called("diff a")
}

func TestSlowRequestLeavesTheViewInUse(t *testing.T) {
	v := newRig(t)
	v.steering.wait, v.steering.result = make(chan struct{}), "/result"
	v.show(workingRun)
	_, cmd := v.Update(letter('p'))
	v.keys("k")
	v.shows("preparing a preview of a…", ">   the run")
	during := v.InUse.Load()
	close(v.steering.wait)
	v.Update(cmd())
	v.shows("\n/result\n", "!preparing")
	if !during || v.InUse.Load() || !strings.Contains(v.held.String(), "/result") {
		t.Errorf("in use: %t, then %t; printed %q", during, v.InUse.Load(), v.held)
	}
}

func TestRefusalIsShownWholeAndKeepsTheText(t *testing.T) {
	v := newRig(t)
	v.steering.err = errors.New(strings.Repeat("no, ", 30) + "try later")
	v.show(workingRun)
	v.keys("e\tAnswer 200\n")
	v.shows("try later")
	v.steering.err = nil
	v.keys("e")
	v.shows("Amend: Answer 200█", "Tab [x]")
	v.keys("\n")

	refused := workingRun
	refused.Amendments = []report.Amendment{{Number: 1, Outcome: run.AmendmentRefused, Reason: "no usable plan"}}
	v.show(refused)
	v.shows("amendment 1 is refused, and changes nothing: no usable plan")
}

func TestMergeWaitsUntilTheRunIsDone(t *testing.T) {
	for state, calls := range map[run.Status][]any{run.RunExecuting: nil, run.RunFailed: nil, run.RunDone: {"merge"}} {
		v := newRig(t)
		v.show(workingRun)
		v.keys("My")
		v.send(snapshot{Status: runWith(state, workingRun.Tasks...).Status, pane: pane{of: "a"}})
		v.working.Wait()
		v.called(calls...)
		if told := strings.Contains(v.held.String(), "not merged"); told != (state == run.RunFailed) {
			t.Errorf("%s: printed %q", state, v.held)
		}
	}
}
