package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/symphony/symphony/internal/report"
)

// page is a text that covers the whole view until the person goes back: a diff, or the help.
type page struct {
	title string
	lines []line
	// rows are the lines as they were last wrapped, to a width of wrappedTo. top is the first row on the screen.
	rows      []line
	wrappedTo int
	top       int
	// stopLoading, if set, gives up waiting for the lines.
	stopLoading context.CancelFunc
}

// loaded carries the lines of a page.
type loaded struct {
	page  *page
	lines []line
}

// showDiff opens a page at once, and fills it when the diff is ready.
func (v *view) showDiff(r row) tea.Cmd {
	ctx, stop := context.WithCancel(v.ctx)
	p, result := &page{title: "diff of " + r.name(), lines: []line{{faint, "reading…"}}, stopLoading: stop}, make(chan loaded, 1)
	v.page = p
	v.working.Go(func() {
		defer stop()
		if patch, err := v.Steering.Diff(ctx, r.ID); err != nil {
			result <- loaded{p, []line{{bad, err.Error()}}}
		} else {
			result <- loaded{p, patchLines(patch)}
		}
	})
	return func() tea.Msg { return <-result }
}

const fileHeading = "diff --git "

func patchLines(patch string) (lines []line) {
	if patch == "" {
		return []line{{faint, "Nothing has changed yet."}}
	}
	inHunk := false
	for text := range strings.Lines(patch) {
		colour := plain
		switch {
		case strings.HasPrefix(text, fileHeading):
			colour, inHunk = strong, false
		case strings.HasPrefix(text, "@@"):
			colour, inHunk = busy, true
		case !inHunk:
			colour = faint
		case text[0] == '+':
			colour = good
		case text[0] == '-':
			colour = bad
		}
		lines = append(lines, line{colour, text})
	}
	return lines
}

func (v *view) closePage() {
	if v.page != nil && v.page.stopLoading != nil {
		v.page.stopLoading()
	}
	v.page = nil
}

// pageRoom is the screen's height without the title and the keys.
func (v *view) pageRoom() int { return max(v.height-2, 0) }

// fit wraps the page to a width, unless it has that width already, and keeps its top within the rows.
func (p *page) fit(width, room int) {
	if p.wrappedTo != width {
		p.rows, p.wrappedTo = nil, width
		for _, l := range p.lines {
			for part := range strings.SplitSeq(ansi.Hardwrap(printable(l.text), width, true), "\n") {
				p.rows = append(p.rows, line{l.tone, part})
			}
		}
	}
	p.top = max(min(p.top, len(p.rows)-room), 0)
}

// turnPage acts on a key while a page is open.
func (v *view) turnPage(key string) {
	p, room := v.page, v.pageRoom()
	switch key {
	case "q", "esc":
		v.closePage()
	case "up", "k":
		p.top--
	case "down", "j", "enter":
		p.top++
	case "pgup":
		p.top -= max(room-1, 1)
	case "pgdown", "space":
		p.top += max(room-1, 1)
	case "home":
		p.top = 0
	case "end":
		p.top = len(p.rows)
	case "tab":
		below := p.rows[min(p.top+1, len(p.rows)):]
		p.top += 1 + slices.IndexFunc(below, func(l line) bool { return strings.HasPrefix(l.text, fileHeading) })
	}
	p.fit(v.width, room)
}

func (v *view) pageLines() []string {
	p, room := v.page, v.pageRoom()
	p.fit(v.width, room)
	body := make([]string, room)
	shown := p.rows[p.top:min(p.top+room, len(p.rows))]
	for i, l := range shown {
		body[i] = v.paint(l.tone, l.text)
	}
	title, keys := p.title, "q back"
	if len(shown) < len(p.rows) {
		title += fmt.Sprintf(", lines %d-%d of %d", p.top+1, p.top+len(shown), len(p.rows))
		keys += "  ↑↓ PgUp PgDn Home End scroll"
		if p.stopLoading != nil {
			keys += "  Tab next file"
		}
	}
	return slices.Concat([]string{v.rule(title)}, body, []string{v.paint(faint, keys)})
}

// printable returns a line of untrusted text as it can be drawn.
func printable(text string) string {
	return strings.ReplaceAll(strings.TrimRight(report.Inert(text), " \t\n"), "\t", "    ")
}
