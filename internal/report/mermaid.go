package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// Flowchart draws a plan in Mermaid: its tasks, their groups and their dependencies.
func Flowchart(p plan.Plan) string {
	// Nodes are numbered, since an id may be one of Mermaid's keywords.
	nodes := map[plan.ID]int{}
	members := map[string][]int{}
	var groups []string
	var chart strings.Builder
	chart.WriteString("flowchart LR\n")
	for i, t := range p.Tasks {
		fmt.Fprintf(&chart, "  t%d[\"%s · %s<br>%s\"]\n", i, label(string(t.ID)), label(t.Role), label(t.Goal))
		if t.Group != "" && members[t.Group] == nil {
			groups = append(groups, t.Group)
		}
		nodes[t.ID], members[t.Group] = i, append(members[t.Group], i)
	}
	for i, group := range groups {
		fmt.Fprintf(&chart, "  subgraph g%d[\"group %s\"]\n", i, label(group))
		for _, node := range members[group] {
			fmt.Fprintf(&chart, "    t%d\n", node)
		}
		chart.WriteString("  end\n")
	}
	for i, t := range p.Tasks {
		for _, id := range t.DependsOn {
			fmt.Fprintf(&chart, "  t%d --> t%d\n", nodes[id], i)
		}
	}
	return chart.String()
}

// Gantt draws the run's timelines in Mermaid. Work on the chain is marked
// critical, and waits are grey. A wait for a dependency is left blank.
func (r Report) Gantt() string {
	var chart strings.Builder
	chart.WriteString("gantt\n  dateFormat YYYY-MM-DD HH:mm:ss.SSS\n  axisFormat %H:%M:%S\n  todayMarker off\n")
	clock := func(d Duration) string {
		return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(d)).Format("2006-01-02 15:04:05.000")
	}
	for _, t := range append([]Task{{Spans: r.Spans}}, r.Tasks...) {
		spans := slices.DeleteFunc(slices.Clone(t.Spans), func(s Span) bool { return s.Activity == Dependency })
		name := cmp.Or(string(t.ID), TheRun)
		if t.Dropped {
			name += " (dropped)"
		}
		if len(spans) > 0 {
			fmt.Fprintf(&chart, "  section %s\n", label(name))
		}
		for _, s := range spans {
			var tags string
			if slices.Contains(Waits, s.Activity) {
				tags = "done, "
			}
			if slices.ContainsFunc(r.Chain, func(step Step) bool { return step.Task == t.ID && step.Start < s.End && s.Start < step.End }) {
				tags += "crit, "
			}
			fmt.Fprintf(&chart, "  %s :%s%s, %s\n", label(s.String()), tags, clock(s.Start), clock(s.End))
		}
	}
	return chart.String()
}

// label returns the start of a text. It escapes every character that Mermaid, Markdown or HTML might read as
// markup.
func label(text string) string {
	const longest = 60
	letters := []rune(strings.Join(strings.Fields(english.Shorten(text, maxOneLine)), " "))
	if len(letters) > longest {
		letters = append(letters[:longest-1], '…')
	}
	var safe strings.Builder
	for _, r := range letters {
		switch {
		case !unicode.IsPrint(r):
		case unicode.IsLetter(r), unicode.IsDigit(r), r == ' ', r == '-':
			safe.WriteRune(r)
		default:
			fmt.Fprintf(&safe, "#%d;", r)
		}
	}
	// Mermaid takes any line with "direction LR" in it for that statement.
	return strings.ReplaceAll(safe.String(), "direction ", "direction#32;")
}
