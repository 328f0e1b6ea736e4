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
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// Heading prints a run's goal, base, set-up and gates before it starts or resumes.
func (s *Screen) Heading(created run.Created, chain gatespec.Toolchain, resumed bool) {
	verb := "run"
	if resumed {
		verb = "resume"
	}
	s.Field(verb, fmt.Sprintf("%s: %s", created.ID, report.OneLine(created.Goal, 200)))
	s.Field("base", fmt.Sprintf("%s at %s", created.BaseName, created.Base.Short()))
	for _, step := range chain.Setup {
		s.Field("setup", report.OneLine(step.Run, 100))
	}
	for _, g := range chain.Gates {
		s.Field("gate", g.Name+": "+report.OneLine(g.Run, 100))
	}
}

// Trace prints any event, as it is stored.
func (s *Screen) Trace(e run.Event) {
	data, _ := json.Marshal(e.Body) // It came out of JSON.
	s.print(fmt.Sprintf("%s %s %s%s", s.paint(faint, fmt.Sprintf("%4d %s", e.Seq, e.Time.Local().Format("15:04:05.000"))),
		s.paint(strong, pad(e.Type(), 18)), report.Inert(pad(string(e.Task), 12)), report.OneLine(string(data), 300)))
}

// evidenceLines is how much of a failure is shown as it happens.
const evidenceLines = 6

// Progress prints an event, if people would care about it.
func (s *Screen) Progress(e run.Event) {
	d := report.DescribeEvent(e)
	if d.Text == "" {
		return
	}
	lines := []string{s.paint(faint, e.Time.Local().Format(time.TimeOnly)) + "  " + s.paint(strong, pad(string(cmp.Or(e.Task, "·")), 12)) + s.paint(styles[d.Tone], report.OneLine(d.Text, 400))}
	s.print(append(lines, s.quote(d.Evidence, evidenceLines, 22)...)...)
}

// quote returns the last lines of some evidence, indented and marked as a quotation.
func (s *Screen) quote(text string, most, indent int) []string {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	lines := strings.Split(text, "\n")
	if len(lines) > most {
		lines = append([]string{"…"}, lines[len(lines)-most:]...)
	}
	for i, line := range lines {
		lines[i] = pad("", indent) + s.paint(faint, "│ "+report.OneLine(line, 240))
	}
	return lines
}

// Plan prints a plan in a form that can be saved and run.
func (s *Screen) Plan(p plan.Plan) {
	chain := plan.LongestChain(p.Tasks, plan.Task.ExpectedDuration)
	s.print(report.Inert(strings.TrimSpace(string(p.YAML()))), s.paint(faint, fmt.Sprintf("# %s; longest chain: %s", english.Count(len(p.Tasks), "task"), report.FormatChain(chain))))
}
