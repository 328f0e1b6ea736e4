package tui

import (
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/report"
)

// gain sets a run against one agent, and says what working ahead has wasted.
func (s *Screen) gain(g report.Gain) {
	if one := g.OneAgent; one != nil {
		estimate := seconds(one.Time)
		if one.Tokens > 0 {
			estimate += " and " + report.FormatUsage(one.Usage)
		}
		s.Field("one agent", fmt.Sprintf("an estimated %s, against %s of work here\n%s", estimate, seconds(one.RunTime), one.Verdict))
	}
	if w := g.Wasted; w != nil {
		s.Field("wasted", "by working ahead: "+describeWaste(*w))
	}
}

func describeWaste(w report.Waste) string {
	var turns, parts []string
	if w.Attempts > 0 {
		turns = append(turns, english.Count(w.Attempts, "attempt"))
	}
	if w.Reviews > 0 {
		turns = append(turns, english.Count(w.Reviews, "review"))
	}
	if len(turns) > 0 {
		text := seconds(w.Time) + " in " + strings.Join(turns, " and ")
		if w.Tokens > 0 || w.USD > 0 {
			text += ", costing " + cost(w.Account)
		}
		parts = append(parts, text)
	}
	if w.Gates > 0 {
		parts = append(parts, seconds(w.Gates)+" of gates")
	}
	return strings.Join(parts, "; ")
}

// oneAgent shows what the estimate for one agent is made of.
func (s *Screen) oneAgent(one *report.OneAgent) {
	if one == nil {
		return
	}
	var rows [][]string
	for _, part := range []struct {
		activity report.Activity
		name     string
	}{{report.Planning, "the same planning"}, {report.Agent, "the tasks in turn"}, {report.Review, "one review"}, {report.Gates, "one run of the gates"}} {
		if took := one.Parts[part.activity]; took > 0 {
			rows = append(rows, []string{" " + s.paint(plain, part.name), seconds(took)})
		}
	}
	s.section("The estimate for one agent", rows)
}

func seconds(d report.Duration) string { return report.FormatSeconds(d.Seconds()) }
