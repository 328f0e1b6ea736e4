package delivery

import (
	"context"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/report/commit"
	"github.com/symphony/symphony/internal/run"
)

// pullSpec gathers the evidence, and returns the title and body that the pull request should have now.
func (rc *reconciliation) pullSpec(ctx context.Context) (PullSpec, error) {
	e := evidence{Status: rc.run.Status, ticket: rc.ticket, overlaps: rc.run.Overlaps, commands: map[string]string{}}
	for _, gather := range []func(context.Context, *evidence) error{rc.readGateRuns, rc.readImpact, rc.readTemplate} {
		if err := gather(ctx, &e); err != nil {
			return PullSpec{}, err
		}
	}
	commits, err := rc.Repo.Log(ctx, 200, e.Head, e.Base)
	var subjects []string
	for _, c := range commits {
		subjects = append(subjects, firstLine(c.Message))
	}
	return PullSpec{
		Branch: rc.Branch, Base: rc.Base, Marker: rc.marker("pull"), Draft: needsDraft(e.Status),
		Title: rc.mask(sanitize(commit.Title(rc.mask(e.Goal), subjects))), Body: rc.mask(e.body()),
	}, err
}

// readGateRuns fills in the gates' results from the run's log, since what an agent claims is no evidence.
// Only results on commits that landed count.
func (rc *reconciliation) readGateRuns(ctx context.Context, e *evidence) error {
	log := rc.Store.Log(rc.Run)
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
	var history gateHistory
	for event, err := range log.Events(ctx, 0, false) {
		if err != nil {
			return err
		}
		history.add(event)
	}
	var shown run.JobID
	e.gates, shown = history.lastRuns(landed)
	if transcript, err := log.Open(ctx, log.Files().Transcript(shown)); err == nil {
		defer transcript.Close()
		e.output = gate.Excerpt(transcript)
	}
	return nil
}

func (rc *reconciliation) readImpact(ctx context.Context, e *evidence) error {
	files, err := rc.Repo.Changed(ctx, change.Change{Before: e.Base, After: e.Head})
	if err != nil || len(files) == 0 {
		return err
	}
	scope, err := rc.Machine.Scope(ctx, e.Head, files)
	e.changed, e.affected = splitPackages(scope.Packages, files)
	return err
}

// readTemplate fills in the repository's pull request template. It reads the base commit, so that no agent
// can change the template.
func (rc *reconciliation) readTemplate(ctx context.Context, e *evidence) error {
	files, err := rc.Repo.Files(ctx, e.Base)
	file := templateFile(files)
	if file == "" {
		return err
	}
	text, err := rc.Repo.ReadFile(ctx, e.Base, file)
	e.template = strings.ReplaceAll(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n", "\n")
	return err
}
