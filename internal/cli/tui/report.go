package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/report"
)

// Report shows where a run's time and tokens went.
func (s *Screen) Report(r report.Report) {
	stage := describeState(report.Status{State: r.State, Live: r.Live})
	s.print(s.paint(toneOf(r.State).Bold(), fmt.Sprintf("Run %s: %s", r.ID, stage)))
	took := seconds(r.Took)
	if r.Stopped.Seconds() >= 1 {
		took += ", without " + seconds(r.Stopped) + " in which it was not running"
	}
	s.Field("time", took)
	s.Field("cost", costSoFar(r.Account, r.Unreported))
	s.gain(r.Gain)
	s.chain(r)

	var tasks, roles []shareRow
	for _, t := range r.Tasks {
		row := shareRow{string(t.ID), t.Share}
		if t.Dropped {
			row.name += " (dropped)"
		}
		tasks = append(tasks, row)
	}
	for _, own := range r.Own {
		tasks = append(tasks, shareRow{"(" + own.Name + ")", own.Share})
	}
	for _, role := range r.Roles {
		roles = append(roles, shareRow{role.Name, role.Share})
	}
	s.shares("By task", tasks)
	s.shares("By role", roles)

	var rows [][]string
	for _, cause := range slices.Sorted(maps.Keys(r.Rework)) {
		w := r.Rework[cause]
		rows = append(rows, []string{" " + s.paint(plain, string(cause)), english.Count(w.Attempts, "attempt"), seconds(w.Time), cost(w.Account)})
	}
	s.section("Rework, by cause", rows)
	s.oneAgent(r.OneAgent)
}

func (s *Screen) section(heading string, rows [][]string) {
	if len(rows) > 0 {
		s.print("", s.paint(strong, heading))
		s.print(table(rows)...)
	}
}

func (s *Screen) chain(r report.Report) {
	var rows [][]string
	sums := map[report.Activity]report.Duration{}
	for _, step := range r.Chain {
		var after string
		if step.After != "" {
			after = s.paint(attention, "had waited: "+string(step.After))
		}
		sums[step.Activity] += step.Length()
		rows = append(rows, []string{
			" " + s.paint(faint, "at "+seconds(step.Start)), s.paint(strong, cmp.Or(string(step.Task), "(run)")),
			s.paint(plain, step.String()), seconds(step.Length()), after,
		})
	}
	s.section("The chain that decided the duration", rows)
	var parts []string
	for _, activity := range slices.Concat(report.Works, report.Waits) {
		if sum := sums[activity]; sum > 0 {
			parts = append(parts, fmt.Sprintf("%s %.0f%%", activity, 100*sum.Seconds()/r.Took.Seconds()))
		}
	}
	if len(parts) > 0 {
		s.print(" " + s.paint(faint, strings.Join(parts, " · ")))
	}
}

type shareRow struct {
	name string
	report.Share
}

// shares prints a table with a column for each activity that took any row at least 0.05 s.
func (s *Screen) shares(heading string, shares []shareRow) {
	if len(shares) == 0 {
		return
	}
	rows := [][]string{{""}}
	for _, share := range shares {
		rows = append(rows, []string{" " + s.paint(strong, share.name)})
	}
	column := func(name string, cell func(report.Share) string) {
		if !slices.ContainsFunc(shares, func(row shareRow) bool { return cell(row.Share) != "" }) {
			return
		}
		rows[0] = append(rows[0], s.paint(faint, name))
		for i, share := range shares {
			rows[i+1] = append(rows[i+1], cmp.Or(cell(share.Share), s.paint(faint, "-")))
		}
	}
	for _, activity := range slices.Concat(report.Works, report.Waits) {
		column(string(activity), func(share report.Share) string {
			if seconds := share.Time[activity].Seconds(); seconds >= 0.05 {
				return report.FormatSeconds(seconds)
			}
			return ""
		})
	}
	column("cost", func(share report.Share) string { return costSoFar(share.Account, share.Unreported) })
	column("rework", func(share report.Share) string {
		var sum report.Rework
		for _, w := range share.Rework {
			sum = sum.Plus(w)
		}
		if sum.Attempts == 0 {
			return ""
		}
		return seconds(sum.Time) + ", " + cost(sum.Account)
	})
	s.section(heading, rows)
}

// Digest lists minor findings under their files.
func (s *Screen) Digest(d report.Digest) {
	since := d.Since.Local().Format("Jan 02 2006 15:04")
	if len(d.Files) == 0 {
		s.print("No minor findings since " + since + ".")
		return
	}
	s.print("Minor findings since " + since)
	for _, file := range d.Files {
		s.print("", s.paint(strong, cmp.Or(report.OneLine(file.Path, 300), "(no file)")))
		for _, f := range file.Findings {
			var lines, sources []string
			for _, line := range f.Lines {
				lines = append(lines, fmt.Sprint(line))
			}
			for _, source := range f.Sources {
				sources = append(sources, fmt.Sprintf("%s on %s/%s", source.Role, source.Run, cmp.Or(source.Task, "final")))
			}
			message := report.OneLine(f.Message, 1000)
			if len(lines) > 0 {
				message = english.List(lines) + ": " + message
			}
			s.print("  "+message, "    "+s.paint(faint, english.List(sources)))
		}
	}
}

// Entries lists memory entries, each with the id that `symphony memory forget` takes.
func (s *Screen) Entries(entries []memory.Entry, ifNone string) {
	if len(entries) == 0 {
		s.print(ifNone)
	}
	for _, e := range entries {
		head := []string{s.paint(strong, e.ID), s.paint(busy, string(e.Kind)), s.paint(faint, report.OneLine(e.Source(), 300)), report.OneLine(e.Title, 60)}
		s.print(strings.TrimSpace(strings.Join(head, "  ")), "  "+report.OneLine(e.Text, 300))
	}
}

// Forgotten prints which memory entries were removed.
func (s *Screen) Forgotten(entries []memory.Entry) {
	if len(entries) == 0 {
		s.print("That was forgotten already.")
	}
	for _, e := range entries {
		s.Field("forgot", e.ID+"  "+report.OneLine(e.Text, 100))
	}
}
