package delivery

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/report/commit"
	"github.com/symphony/symphony/internal/run"
)

// evidence is what a pull request's body is written from.
type evidence struct {
	report.Status
	ticket *Ticket
	// gates holds the last run of each gate, and output what that of the last job printed.
	gates    []gateRun
	output   string
	commands map[string]string
	// changed are the packages that have changed files, and affected those that depend on them.
	changed, affected []string
	overlaps          []run.RunOverlap
	template          string
}

type gateRun struct {
	name    string
	outcome run.GateOutcome
	took    time.Duration
	on      change.Commit
}

func (l *reconciliation) pullSpec(ctx context.Context) (PullSpec, error) {
	e := evidence{Status: l.run.Status, ticket: l.ticket, overlaps: l.run.Overlaps, commands: map[string]string{}}
	for _, gather := range []func(context.Context, *evidence) error{l.gateRuns, l.impact, l.template} {
		if err := gather(ctx, &e); err != nil {
			return PullSpec{}, err
		}
	}
	commits, err := l.Repo.Log(ctx, 200, e.Head, e.Base)
	var subjects []string
	for _, c := range commits {
		subjects = append(subjects, firstLine(c.Message))
	}
	return PullSpec{
		Branch: l.Branch, Base: l.Base, Marker: l.marker("pull"), Draft: needsDraft(e.Status),
		Title: l.mask(inert(commit.Title(l.mask(e.Goal), subjects))), Body: l.mask(e.body()),
	}, err
}

// gateRuns reads the log, since no agent's word is evidence. Only runs on commits that landed count.
func (l *reconciliation) gateRuns(ctx context.Context, e *evidence) error {
	log := l.Store.Log(l.Run)
	var landed []change.Commit
	err := log.View(ctx, func(s *run.State) {
		for _, g := range s.GateSet.Gates {
			e.commands[g.Name] = g.Run
		}
		for _, landing := range s.Landings {
			landed = append(landed, landing.After)
		}
	})
	if err != nil {
		return err
	}
	byJob, byCommit := map[run.JobID][]run.GateRan{}, map[change.Commit][]run.GateRan{}
	baselines := map[run.JobID]change.Commit{}
	for event, err := range log.Events(ctx, 0, false) {
		if err != nil {
			return err
		}
		switch b := event.Body.(type) {
		case run.GateRan:
			byJob[b.Job] = append(byJob[b.Job], b)
		case run.BaselineStarted:
			baselines[run.JobID(event.Seq)] = b.Commit
		case run.BaselineEnded:
			byCommit[baselines[b.Job]] = append(byCommit[baselines[b.Job]], byJob[b.Job]...)
		case run.VerifyEnded:
			byCommit[b.Commit] = append(byCommit[b.Commit], byJob[b.Job]...)
		}
	}
	var shown run.JobID
	for _, c := range landed {
		for _, ran := range byCommit[c] {
			e.gates = slices.DeleteFunc(e.gates, func(g gateRun) bool { return g.name == ran.Gate })
			if e.gates = append(e.gates, gateRun{ran.Gate, ran.Outcome, ran.Took, c}); ran.Outcome != run.GateCached {
				shown = ran.Job
			}
		}
	}
	if transcript, err := log.Open(ctx, log.Files().Transcript(shown)); err == nil {
		defer transcript.Close()
		e.output = gate.Excerpt(transcript)
	}
	return nil
}

func (l *reconciliation) impact(ctx context.Context, e *evidence) error {
	files, err := l.Repo.Changed(ctx, change.Change{Before: e.Base, After: e.Head})
	if err != nil || len(files) == 0 {
		return err
	}
	scope, err := l.Machine.Scope(ctx, e.Head, files)
	for _, p := range scope.Packages {
		if slices.ContainsFunc(files, func(file string) bool { return p.Dir == "." || strings.HasPrefix(file, p.Dir+"/") }) {
			e.changed = append(e.changed, p.Name)
		} else {
			e.affected = append(e.affected, p.Name)
		}
	}
	return err
}

// template looks where GitHub does. It reads the base, which no agent has written.
func (l *reconciliation) template(ctx context.Context, e *evidence) error {
	files, err := l.Repo.Files(ctx, e.Base)
	for _, dir := range []string{".github", ".", "docs"} {
		for _, file := range files {
			if name := strings.ToLower(file); name == path.Join(dir, "pull_request_template.md") || name == path.Join(dir, "pull_request_template.txt") {
				text, err := l.Repo.ReadFile(ctx, e.Base, file)
				e.template = strings.ReplaceAll(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n", "\n")
				return err
			}
		}
	}
	return err
}
