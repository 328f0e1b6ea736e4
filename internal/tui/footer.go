package tui

import (
	"fmt"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/symphony/symphony/internal/run"
)

// Watch keeps a picture of the run below all that is printed, until stop is
// called. It does nothing unless the screen is a terminal.
func (s *Screen) Watch(current func() run.Status) (stop func()) {
	if s.size == nil {
		return func() {}
	}
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		defer s.setFooter(nil)
		for tick := time.Tick(250 * time.Millisecond); ; {
			select {
			case <-done:
				return
			case <-tick:
				s.setFooter(s.picture(current()))
			}
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

func (s *Screen) picture(status run.Status) []string {
	width, height := s.size()
	var rows [][]string
	finished := 0
	for _, t := range status.Tasks {
		switch t.State {
		case run.Done, run.Degraded, run.Skipped:
			finished++
		case run.Pending:
		default:
			rows = append(rows, []string{"", s.paint(strong, string(t.ID)), s.paint(toneOf(t.State), string(t.State)), span(t.Seconds), s.paint(faint, brief(t.Reason, width))})
		}
	}
	lines := append([]string{"", fmt.Sprintf("%s  %d of %s done · %s · %s",
		s.paint(busy, stageOf(status)), finished, Count(len(status.Tasks), "task"), span(status.Seconds), cost(status.Account))},
		table(rows[:min(len(rows), height/2)])...)
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width-1, "…") // A wrapped line could not be erased.
	}
	return lines
}
