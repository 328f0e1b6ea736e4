package report_test

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
)

func TestFlowchart(t *testing.T) {
	got := report.Flowchart(plan.Plan{Tasks: []plan.Task{
		{ID: "end", Role: "api", Goal: "Say \"hi\"]\n<b>", Group: "back"},
		{ID: "登录", Role: "ui", Goal: "Set direction TB", DependsOn: []plan.ID{"end"}},
	}})
	want := `flowchart LR
  t0["end · api<br>Say #34;hi#34;#93; #60;b#62;"]
  t1["登录 · ui<br>Set direction#32;TB"]
  subgraph g0["group back"]
    t0
  end
  t0 --> t1
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAnyGoalStaysText(t *testing.T) {
	shape := regexp.MustCompile(`\Aflowchart LR\n  t0\["a · b<br>([^[:punct:][:cntrl:]]|-|#\d+;)*"\]\n\z`)
	rapid.Check(t, func(t *rapid.T) {
		if chart := report.Flowchart(plan.Plan{Tasks: []plan.Task{{ID: "a", Role: "b", Goal: rapid.String().Draw(t, "goal")}}}); !shape.MatchString(chart) {
			t.Fatal(chart)
		}
	})
}

func TestGantt(t *testing.T) {
	got := world{tasks: tasks("a_1", "b"), parallel: 1, took: times{"base": sec / 2, "b.1": 3 * sec}}.play(t).report(t).Gantt()
	want := `gantt
  dateFormat YYYY-MM-DD HH:mm:ss.SSS
  axisFormat %H:%M:%S
  todayMarker off
  section the run
  gates :2000-01-01 00:00:00.000, 2000-01-01 00:00:00.500
  section a#95;1
  agent :crit, 2000-01-01 00:00:00.000, 2000-01-01 00:00:01.000
  gates :2000-01-01 00:00:01.000, 2000-01-01 00:00:02.000
  landing :2000-01-01 00:00:02.000, 2000-01-01 00:00:03.000
  section b
  slot :done, 2000-01-01 00:00:00.000, 2000-01-01 00:00:01.000
  agent :crit, 2000-01-01 00:00:01.000, 2000-01-01 00:00:04.000
  gates :crit, 2000-01-01 00:00:04.000, 2000-01-01 00:00:05.000
  landing :crit, 2000-01-01 00:00:05.000, 2000-01-01 00:00:06.000
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
