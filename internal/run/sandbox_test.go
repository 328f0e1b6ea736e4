package run_test

import (
	"fmt"
	"testing"

	"github.com/symphony/symphony/internal/report"
)

func TestRefusalsAreBoundedAndNoTaskTakesAllTheRoom(t *testing.T) {
	s := newScene(t)
	s.do(`rules {"parallel": 12}`)
	for task := range 12 {
		s.do(fmt.Sprintf("task t%d", task))
	}
	s.do("start")
	for task := range 12 {
		for file := range 30 {
			s.do(fmt.Sprintf("refused t%d read /srv/%d/%d", task, task, file))
		}
		if got, want := len(report.StatusOf(s.State, s.now).Refusals), min(20*(task+1), 200); got != want {
			t.Fatalf("after %d tasks the run has %d refusals, want %d", task+1, got, want)
		}
	}
}
