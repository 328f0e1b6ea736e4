package delivery

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// evidence holds the facts from which a pull request's body is written.
type evidence struct {
	report.Status
	ticket *Ticket
	// gates holds each gate's last result. output is what the last job that ran gates printed. commands holds
	// each gate's command by name.
	gates    []gateRun
	output   string
	commands map[string]string
	// changed lists the packages with changed files. affected lists the other packages that the change can affect.
	changed, affected []string
	overlaps          []run.OverlapsRun
	template          string
}

type gateRun struct {
	name    string
	outcome run.GateOutcome
	took    time.Duration
	on      change.Commit
}

// gateHistory collects the gates' results from a run's events. The zero value is empty.
type gateHistory struct {
	byJob map[run.JobID][]run.GateRan
	// jobs lists the jobs that ran the gates on each commit and ended, oldest first.
	jobs map[change.Commit][]run.JobID
	// baselines holds each baseline job's commit, which only the job's first event names.
	baselines map[run.JobID]change.Commit
}

func (h *gateHistory) add(event run.Event) {
	if h.byJob == nil {
		*h = gateHistory{map[run.JobID][]run.GateRan{}, map[change.Commit][]run.JobID{}, map[run.JobID]change.Commit{}}
	}
	switch b := event.Body.(type) {
	case run.GateRan:
		h.byJob[b.Job] = append(h.byJob[b.Job], b)
	case run.BaselineStarted:
		h.baselines[run.JobID(event.Seq)] = b.Commit
	case run.BaselineEnded:
		h.jobs[h.baselines[b.Job]] = append(h.jobs[h.baselines[b.Job]], b.Job)
	case run.VerifyEnded:
		h.jobs[b.Commit] = append(h.jobs[b.Commit], b.Job)
	}
}

// lastRuns returns each gate's last result on the landed commits, which are given oldest first. It also
// returns the last job that really ran a gate, since a cached result has no output to show.
func (h *gateHistory) lastRuns(landed []change.Commit) (gates []gateRun, lastJob run.JobID) {
	for _, commit := range landed {
		for _, job := range h.jobs[commit] {
			for _, ran := range h.byJob[job] {
				gates = slices.DeleteFunc(gates, func(g gateRun) bool { return g.name == ran.Gate })
				gates = append(gates, gateRun{ran.Gate, ran.Outcome, ran.Took, commit})
				if ran.Outcome != run.GateCached {
					lastJob = job
				}
			}
		}
	}
	return gates, lastJob
}

// splitPackages returns the names of the packages that hold a changed file, and the names of the
// rest. Where packages are nested, a file belongs to the innermost one.
func splitPackages(packages []codemap.Package, files []string) (changed, affected []string) {
	isPackage, hasChange := map[string]bool{}, map[string]bool{}
	for _, p := range packages {
		isPackage[p.Dir] = true
	}
	for _, file := range files {
		dir := path.Dir(file)
		for !isPackage[dir] && dir != "." {
			dir = path.Dir(dir)
		}
		hasChange[dir] = true
	}
	for _, p := range packages {
		if hasChange[p.Dir] {
			changed = append(changed, p.Name)
		} else {
			affected = append(affected, p.Name)
		}
	}
	return changed, affected
}

// templateFile returns the pull request template among a repository's files, or "". It searches the
// same folders as GitHub, in the same order.
func templateFile(files []string) string {
	for _, dir := range []string{".github", ".", "docs"} {
		for _, file := range files {
			if name := strings.ToLower(file); name == path.Join(dir, "pull_request_template.md") || name == path.Join(dir, "pull_request_template.txt") {
				return file
			}
		}
	}
	return ""
}
