package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// draw returns the whole screen. Colour adds nothing that the words and marks do not show.
func (v *view) draw() string {
	if v.width == 0 || v.height == 0 {
		return ""
	}
	var lines []string
	if v.page != nil {
		lines = v.pageLines()
	} else {
		rows := v.rows()
		lines = slices.Concat(v.header(), v.list(rows), []string{v.queue(), v.paneTitle()}, v.paneLines())
		bottom := append(v.outcomeLines(), v.statusLine(rows), v.keys())
		lines = append(lines[:min(len(lines), max(v.height-len(bottom), 0))], bottom...)
	}
	lines = lines[len(lines)-v.height:] // On a tiny terminal, the line of keys is kept longest.
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, v.width, "…")
	}
	return strings.Join(lines, "\n")
}

// room returns the number of lines that the list and the pane share. It leaves out their headings, the
// header, the queue, the status line and the keys.
func (v *view) room() int { return v.height - 7 }

func (v *view) listRoom() int { return max(v.room()/2, 1) }

func (v *view) paneRoom() int {
	return max(v.room()-min(len(v.Tasks)+1, v.listRoom())-len(v.outcomeLines()), 0)
}

func (v *view) header() []string {
	finished := len(tasksIn(v.Status, run.Done)) + len(tasksIn(v.Status, run.Degraded)) + len(tasksIn(v.Status, run.Skipped))
	planned := len(v.Tasks) - len(tasksIn(v.Status, report.Dropped))
	const barWidth = 16
	filled := barWidth * finished / max(planned, 1)
	spend := costSoFar(v.Account, v.Unreported)
	if v.Tokens > 0 {
		spend += fmt.Sprintf(" · %.0f%% of budget", 100*budgetUsed(v.Status))
	}
	if v.Reserved != (run.Usage{}) {
		spend += " · " + report.FormatUsage(v.Reserved) + " reserved"
	}
	return []string{
		v.paint(strong, string(v.ID)) + "  " + v.paintState(v.Status, v.OnlyTakenTasksWait()) + "  " + report.OneLine(v.Goal, v.width),
		v.paint(good, strings.Repeat("█", filled)) + v.paint(faint, strings.Repeat("░", barWidth-filled)) +
			fmt.Sprintf(" %d/%d · %s · %s", finished, planned, report.FormatSeconds(v.Seconds), spend),
	}
}

// budgetUsed is the share that is spent of the tokens or the dollars, whichever is larger.
func budgetUsed(status report.Status) float64 {
	used := float64(status.Tokens) / float64(max(status.Budget.Tokens, 1))
	if status.Budget.USD > 0 {
		used = max(used, status.USD/status.Budget.USD)
	}
	return used
}

func (r row) name() string { return string(cmp.Or(r.ID, "the run")) }

func (v *view) list(rows []row) []string {
	room := min(v.listRoom(), len(rows))
	first := min(max(v.indexIn(rows)-room/2, 0), len(rows)-room)
	heading := []string{"", "TASK", "STATE", "ROLE", "TIME", "TOKENS", ""}
	if room < len(rows) {
		heading[6] = fmt.Sprintf("%d-%d of %d", first+1, first+room, len(rows))
	}
	for i, cell := range heading {
		heading[i] = v.paint(faint, cell)
	}
	cells := [][]string{heading}
	for _, r := range rows[first : first+room] {
		cells = append(cells, v.cells(r))
	}
	return table(cells)
}

func (v *view) cells(r row) []string {
	cursor, flag, name := " ", " ", plain
	if r.ID == v.selected {
		cursor, name = ">", strong
	}
	remark := cmp.Or(r.Reason, r.Goal)
	if r.Wait != nil {
		remark = r.Wait.Text
	}
	if len(r.questions) > 0 {
		flag, remark = v.paint(bad, "!"), r.questions[0].Text
	} else if person := cmp.Or(r.TakenBy, r.Author); person != "" && r.State == report.Taken {
		remark = fmt.Sprintf("by %s: %s", report.PersonName(person), r.Goal)
	} else if person != "" {
		remark = fmt.Sprintf("by %s: %s", report.PersonName(person), remark)
	} else if r.Attempts > 1 && r.unfinished() {
		remark = fmt.Sprintf("attempt %d: %s", r.Attempts, remark)
	}
	var took, spent string
	if hasFigures(r.TaskStatus) || r.ID == theRun {
		took, spent = report.FormatSeconds(r.Seconds), tokens(r.Tokens)
		if r.Estimated.Tokens > 0 { // The header has the word "estimated".
			spent = "~" + spent
		}
	}
	return []string{
		cursor + flag, v.paint(name, report.OneLine(r.name(), max(v.width/4, 8))), v.paint(toneOf(r.State), string(r.State)),
		report.OneLine(roleOf(r.TaskStatus), 12), took, spent, v.paint(faint, report.OneLine(remark, v.width)),
	}
}

// tokens formats a count of tokens. Zero may mean unknown, so it is shown as a dash.
func tokens(n int64) string {
	switch {
	case n == 0:
		return "-"
	case n < 10_000:
		return fmt.Sprint(n)
	case n < 1_000_000:
		return fmt.Sprintf("%dk", n/1000)
	default:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	}
}

func (v *view) queue() string {
	return v.paint(faint, "merge queue: ") + cmp.Or(report.OneLine(english.List(v.Queue), v.width), v.paint(faint, "empty"))
}

func (v *view) paneTitle() string {
	r := v.current()
	title := r.name()
	if v.scroll > 0 {
		title += " (held: End follows again)"
	}
	if r.Goal != "" {
		title += ": " + r.Goal
	}
	return v.rule(title)
}

// rule returns a line across the screen, with a title.
func (v *view) rule(title string) string {
	title = report.OneLine(title, max(v.width-6, 1))
	return v.paint(faint, "── ") + v.paint(strong, title) + v.paint(faint, " "+strings.Repeat("─", max(v.width-4-ansi.StringWidth(title), 0)))
}

func (v *view) paneLines() []string {
	room := v.paneRoom()
	lines := make([]string, room)
	copy(lines, v.paneTail(room+v.scroll))
	return lines
}

// paneTail returns the pane's last n lines: the transcript, and then any questions. It wraps only those
// lines, because a transcript is long.
func (v *view) paneTail(n int) []string {
	var text []line
	if v.pane.of == v.selected {
		text = slices.Clip(v.pane.lines)
	}
	if v.selected == theRun {
		for _, pause := range v.Pauses {
			text = append(text, line{attention, pause.Describe(time.Local)})
			for words := range strings.Lines(pause.Detail) {
				text = append(text, line{plain, "│ " + words})
			}
		}
	}
	r := v.current()
	for _, q := range r.questions {
		if q.Kind == run.ConfirmPlan {
			q.Evidence = v.plan
		}
		for evidence := range strings.Lines(q.Evidence) {
			text = append(text, line{plain, "│ " + evidence})
		}
		if room := v.paneRoom(); strings.Count(q.Evidence, "\n") >= room-1 { // The pane shows only the end of the evidence.
			failures := report.Failures(q)
			for _, failure := range failures[:min(len(failures), room/2)] {
				text = append(text, line{attention, "failing: " + failure})
			}
		}
		for question := range strings.Lines("needs you: " + q.Text) {
			text = append(text, line{bad.Bold(), question})
		}
	}
	if r.State == report.Taken && r.Folder != "" && r.Folder != v.outcome.folder {
		text = append(text, line{busy, "work in this folder, and then submit it:"}, line{plain, r.Folder})
		if hint := v.cdHint(r.Folder); hint != "" {
			text = append(text, line{plain, hint})
		}
	}
	var tail []string
	for i := len(text) - 1; i >= 0 && len(tail) < n; i-- {
		for _, part := range slices.Backward(strings.Split(ansi.Wrap(printable(text[i].text), v.width, ""), "\n")) {
			tail = append(tail, v.paint(text[i].tone, part))
		}
	}
	tail = tail[:min(len(tail), n)]
	slices.Reverse(tail)
	return tail
}

// outcomeLines returns the part of the last key's result that needs lines of its own: an error, or a folder.
// A path has nothing beside it, so that it can be selected.
func (v *view) outcomeLines() (lines []string) {
	o, colour := v.outcome, good
	if o.failed {
		colour = bad
	} else if o.folder == "" {
		return nil
	}
	text := strings.Split(ansi.Wrap(printable(o.text), v.width, ""), "\n")
	if most := max(v.height/3, 1); len(text) > most {
		text = append(text[:most], "… (the rest is printed when you leave)")
	}
	for _, part := range text {
		lines = append(lines, v.paint(colour, part))
	}
	if o.folder != "" {
		lines = append(lines, strings.Split(ansi.Hardwrap(printable(o.folder), v.width, true), "\n")...)
	}
	if hint := v.cdHint(o.folder); hint != "" {
		lines = append(lines, printable(hint))
	}
	return lines
}

// cdHint returns a short command that enters the folder of a taken task, if its path is too long for one line.
func (v *view) cdHint(folder string) string {
	i := slices.IndexFunc(v.Tasks, func(t report.TaskStatus) bool { return t.Folder == folder })
	if i < 0 || ansi.StringWidth(folder) <= v.width {
		return ""
	}
	return fmt.Sprintf(`or: cd "$(symphony take %s %s)"`, v.ID, v.Tasks[i].ID)
}

// statusLine returns the prompt, the result of the last key, or what to do next.
func (v *view) statusLine(rows []row) string {
	var waiting []string
	for _, r := range rows {
		if len(r.questions) > 0 {
			waiting = append(waiting, r.name())
		}
	}
	switch {
	case v.prompt != nil && v.prompt.submit != nil:
		text := v.prompt.label + " " + strings.NewReplacer("\n", "↵", "\t", " ").Replace(v.prompt.text) + "█"
		return ansi.TruncateLeft(text, ansi.StringWidth(text)-v.width+1, "")
	case v.prompt != nil:
		return v.paint(attention, v.prompt.label)
	}
	var parts []string
	if doing := v.underWay(); doing != "" {
		parts = append(parts, v.paint(busy, doing))
	}
	if o := v.outcome; o.text != "" && !o.failed && o.folder == "" {
		parts = append(parts, v.paint(good, report.OneLine(o.text, v.width)))
	}
	if v.canGoOn() {
		parts = append(parts, v.paint(attention, "to go on: symphony run --id "+string(v.ID)))
	}
	if len(waiting) > 0 {
		parts = append(parts, v.paint(bad.Bold(), fmt.Sprintf("waiting for you (%d): %s", len(waiting), english.List(waiting))))
	}
	if v.mergeWanted {
		parts = append(parts, v.paint(busy, "to be merged once done"))
	}
	if taken := tasksIn(v.Status, report.Taken); len(taken) > 0 {
		parts = append(parts, v.paint(busy, "taken: "+english.List(taken)))
	}
	for _, pause := range v.Pauses {
		parts = append(parts, v.paint(attention, pause.Describe(time.Local)))
	}
	return strings.Join(parts, " · ")
}
