// Package tui shows runs to people: live on a terminal, plain in a pipe.
package tui

import (
	"io"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/report"
)

// Screen prints to a terminal, a pipe or a file. It is safe for concurrent use.
type Screen struct {
	out              *os.File
	environ          []string
	terminal, colour bool

	mu   sync.Mutex
	held *strings.Builder // what was printed while the view covers the screen
}

// NewScreen returns the screen for a terminal, a pipe or a file.
func NewScreen(f *os.File, environ []string) *Screen {
	kind, _ := proc.LookupEnv("TERM", environ)
	noColour, _ := proc.LookupEnv("NO_COLOR", environ)
	terminal := term.IsTerminal(int(f.Fd())) && kind != "dumb"
	return &Screen{out: f, environ: environ, terminal: terminal, colour: terminal && noColour == ""}
}

// OnTerminal reports whether the screen is a terminal of any kind.
func (s *Screen) OnTerminal() bool { return term.IsTerminal(int(s.out.Fd())) }

func (s *Screen) print(lines ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	out := io.Writer(s.out)
	if s.held != nil {
		out = s.held
	}
	for _, line := range lines {
		_, _ = io.WriteString(out, line+"\n") // A run goes on even if nobody reads its output.
	}
}

// hold buffers everything that is printed, until release is called.
func (s *Screen) hold() (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = new(strings.Builder)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, _ = s.out.WriteString(s.held.String())
		s.held = nil
	}
}

type tone = ansi.Style

var (
	plain     = tone{}
	good      = tone{}.ForegroundColor(ansi.Green)
	bad       = tone{}.ForegroundColor(ansi.Red)
	attention = tone{}.ForegroundColor(ansi.Yellow)
	busy      = tone{}.ForegroundColor(ansi.Cyan)
	faint     = tone{}.Faint()
	strong    = tone{}.Bold()
)

var styles = map[report.Tone]tone{
	report.Plain: plain, report.Faint: faint, report.Busy: busy, report.Good: good, report.Attention: attention, report.Bad: bad,
}

// paint returns text in a style, after [report.Inert] has made it safe for a terminal.
func (s *Screen) paint(t tone, text string) string {
	if text = report.Inert(text); s.colour && len(t) > 0 {
		return t.Styled(text)
	}
	return text
}

const labelWidth = 10

// Field prints a label and its value.
func (s *Screen) Field(label, value string) { s.field(faint, label, value) }

// Note prints something that a person should not miss.
func (s *Screen) Note(text string) { s.field(attention, "note", text) }

func (s *Screen) field(t tone, label, value string) {
	s.print(s.paint(t, pad(label, labelWidth)) + strings.ReplaceAll(report.Inert(value), "\n", "\n"+pad("", labelWidth)))
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 1))
}

// table aligns painted cells, which tabwriter would measure wrongly.
func table(rows [][]string) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			if widths[i] > 0 {
				lines[n] += pad(cell, widths[i]+2)
			}
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}

// Table prints rows of text under a heading.
func (s *Screen) Table(heading []string, rows [][]string) {
	painted := [][]string{}
	for i, row := range append([][]string{heading}, rows...) {
		cells := make([]string, len(row))
		for j, cell := range row {
			if cells[j] = report.Inert(cell); i == 0 {
				cells[j] = s.paint(faint, cell)
			}
		}
		painted = append(painted, cells)
	}
	s.print(table(painted)...)
}
