package run_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// BenchmarkDecide reports the cost of an event in a run of 100 tasks and in one
// of 1,000, and their ratio. In a backlog, every agent finishes before any gate
// does, so nearly the whole plan holds its leases in the queue. With one file,
// every task waits in line for the same lease.
func BenchmarkDecide(b *testing.B) {
	for _, shape := range []string{"independent", "chain", "backlog", "one file"} {
		b.Run(shape, func(b *testing.B) {
			var small, large cost
			for b.Loop() {
				for range 10 {
					small.add(b, shape, 100)
				}
				large.add(b, shape, 1000)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(small.perEvent(), "ns/event@100")
			b.ReportMetric(large.perEvent(), "ns/event@1000")
			b.ReportMetric(large.perEvent()/small.perEvent(), "ratio")
		})
	}
}

type cost struct {
	took   time.Duration
	events int64
}

func (c cost) perEvent() float64 { return float64(c.took) / float64(c.events) }

// add drives one run from its first event to its last.
func (c *cost) add(b *testing.B, shape string, size int) {
	var p plan.Plan
	for i := range size {
		task := plan.Task{ID: plan.ID(fmt.Sprint("t", i)), Role: plan.DefaultRole, Writes: glob.Set{fmt.Sprintf("src/t%d/**", i)}}
		if shape == "chain" && i > 0 {
			task.DependsOn = []plan.ID{p.Tasks[i-1].ID}
		}
		if shape == "one file" {
			task.Writes = glob.Set{"src/**"}
		}
		p.Tasks = append(p.Tasks, task)
	}
	s, began := run.NewState(), time.Now()
	var first, second []run.JobID
	post := func(in run.Input) {
		decision, err := run.Decide(s, in, epoch)
		if err != nil {
			b.Fatal(err)
		}
		s.NextTick() // as the engine does
		for _, id := range decision.Jobs {
			if is[run.AttemptStarted](s.Jobs[id].Order) == (shape == "backlog") {
				first = append(first, id)
			} else {
				second = append(second, id)
			}
		}
	}
	post(run.Created{ID: "bench", Base: "base"})
	rules := newScene(b).rules
	rules.Speculate = true
	post(run.Opened{Rules: rules, Plan: &p})
	for s.Live {
		next := &first
		if len(first) == 0 {
			next = &second
		}
		j := s.Jobs[(*next)[0]]
		*next = (*next)[1:]
		post(success(j))
	}
	if s.Status() != run.RunDone {
		b.Fatalf("the run is %s", s.Status())
	}
	c.took, c.events = c.took+time.Since(began), c.events+s.Seq
}

func success(j *run.Job) run.Input {
	commit, files := change.Commit(j.Task), []string{"src/" + string(j.Task) + "/main.go"}
	switch j.Order.(type) {
	case run.AttemptStarted:
		return run.AttemptEnded{Job: j.ID, Turn: run.Turn{Ending: run.Finished}, Work: run.Work{Files: files, Digest: string(commit)}}
	case run.VerifyStarted:
		return run.VerifyEnded{Job: j.ID, Commit: commit, Files: files}
	case run.LandStarted:
		return run.Landed{Job: j.ID, Commit: commit}
	}
	return run.BaselineEnded{Job: j.ID}
}
