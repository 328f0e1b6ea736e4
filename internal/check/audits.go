package check

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check/audit"
	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc"
)

// Audit runs the ecosystem's audit tool for each lockfile that a change edits, and returns the advisories
// that the change adds. An audit that has no result gives a finding with NotRun set.
//
// Audit calls checkout only when there is something to audit. It has finished with one checkout before it
// asks for the next, so one folder can serve every commit. The checkout does not need the setup commands to
// have run.
func (c *Checker) Audit(ctx context.Context, in Input, checkout func(change.Commit) (proc.Place, error)) ([]Finding, error) {
	if !c.on(config.CheckAudit) {
		return nil, nil
	}
	insp := c.inspect(ctx, in)
	at := func(commit change.Commit) audit.Checkout {
		return func() (proc.Place, error) { return checkout(commit) }
	}
	files := insp.files(func(f git.FileDiff) bool { return len(f.Added) > 0 || f.Truncated && f.Status != git.Deleted })
	audits := audit.For(pathsOf(files))
	for _, a := range audits {
		f := files[slices.IndexFunc(files, func(f git.FileDiff) bool { return f.Path == a.File })]
		var before audit.Checkout
		if f.Status != git.Added {
			before = at(in.Change.Before)
		}
		added, err := a.Added(ctx, before, at(in.Change.After))
		if _, ok := errors.AsType[audit.NotRunError](err); ok {
			insp.report(notRun(config.CheckAudit, a.File, err))
		} else if err != nil {
			return nil, fmt.Errorf("audit %q: %w", a.File, err)
		}
		for _, advisory := range added {
			insp.report(Finding{
				Check: config.CheckAudit, File: a.File, Line: max(1, lineOf(f.Added, advisory.Library)),
				Message: fmt.Sprintf("%s has the advisory %s (%.200s)", advisory.Library, advisory.ID, oneLine(advisory.Summary)),
				Remedy:  "Use a version that fixes it, or another library",
			})
		}
	}
	for _, d := range insp.dependencies() {
		if !slices.ContainsFunc(audits, func(a audit.Audit) bool {
			return a.Ecosystem == d.Ecosystem && slices.Contains(insp.lockFolders(d.Library), path.Dir(a.File))
		}) {
			insp.report(notRun(config.CheckAudit, d.Manifest, errors.New("its dependencies changed and no lockfile did, so their versions are not known")))
		}
	}
	return insp.finish()
}

// lockFolders returns where a library's version can be pinned: beside its
// manifest, or at the root of that package's workspace.
func (insp *inspection) lockFolders(l manifest.Library) []string {
	dirs := []string{path.Dir(l.Manifest)}
	for _, p := range insp.graph().Packages {
		if p.Dir == dirs[0] && p.Ecosystem == l.Ecosystem {
			dirs = append(dirs, p.Root)
		}
	}
	return dirs
}
