package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
)

// maxEvidence limits each side of a clash, and the patch of a checkpoint, in bytes.
const maxEvidence = 8 << 10

// liveSnapshot is an agent's work at one moment, with the work of the other tasks that change the same files.
type liveSnapshot struct {
	// digest covers the agent's own files. It differs from work.Digest if secrets were removed from work.
	digest    string
	work      run.Work
	competing map[plan.ID]run.Work
}

// takeLiveSnapshots posts a snapshot of the agent's files at intervals, until stop is called, so that the
// rules find clashes early. A snapshot that fails is skipped, because landing does not rely on snapshots.
func (a *attempt) takeLiveSnapshots(ctx context.Context) (stop func()) {
	ctx = slow.Ignore(ctx)
	var last liveSnapshot
	return a.every(ctx, time.Duration(a.Settings.Arbiter.Every), func() { last = a.takeLiveSnapshot(ctx, last) })
}

// takeLiveSnapshot posts a snapshot if the agent's work or any competing work has changed since the last snapshot. If
// two attempts take snapshots at the same moment, each finds the overlap only in its next snapshot.
func (a *attempt) takeLiveSnapshot(ctx context.Context, last liveSnapshot) liveSnapshot {
	base := a.start.Tree.Before
	after, err := a.checkout.LiveSnapshot(ctx, base)
	if err != nil {
		return last
	}
	edit := change.Change{Before: base, After: after}
	diff, err := a.Repo.Diff(ctx, edit)
	if err != nil {
		return last
	}
	now := liveSnapshot{digest: diff.Digest, work: last.work}
	if now.digest != last.digest {
		if now.work, err = a.describeRedacted(ctx, edit, diff); err != nil {
			return last
		}
	}
	a.view(func(s *run.State) { now.competing = s.CompetingWork(s.Task(a.Task), now.work.Files) })
	same := func(x, y run.Work) bool { return x.Digest == y.Digest }
	if !same(now.work, last.work) || !maps.EqualFunc(now.competing, last.competing, same) {
		a.post(run.SnapshotTaken{Job: a.ID, Work: now.work, Overlaps: a.findOverlaps(ctx, now.work, now.competing)})
	}
	return now
}

// describeRedacted describes a live snapshot. If the snapshot will be pushed, it removes the secrets first.
func (a *attempt) describeRedacted(ctx context.Context, edit change.Change, diff git.Diff) (work run.Work, err error) {
	after, removed, err := a.Exchange.Redact(ctx, a.log, edit)
	switch {
	case err != nil:
	case len(removed) > 0:
		work, _, err = a.Describe(ctx, change.Change{Before: edit.Before, After: after})
	default:
		work, err = a.describeDiff(ctx, edit, diff)
	}
	work.Leftovers = a.start.leftovers() // If this machine is lost, the snapshot becomes the attempt's work.
	work.RemovedSecrets = slices.Concat(work.RemovedSecrets, removed)
	return work, err
}

// findOverlaps merges work with each competing task's work, as a test, and returns the conflicts that would need
// an agent.
func (a *attempt) findOverlaps(ctx context.Context, work run.Work, competing map[plan.ID]run.Work) (found []run.Overlap) {
	for _, id := range slices.Sorted(maps.Keys(competing)) {
		theirs := competing[id]
		if a.Exchange.Fetch(ctx, a.log.ID, theirs.Before, theirs.After) != nil {
			continue
		}
		merged, _ := a.apply(ctx, theirs.After, work.Change)
		paths, _ := describeConflicts(merged.Conflicts)
		paths = slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(theirs.Files, path) })
		if len(paths) == 0 {
			continue
		}
		theirPatch, _ := a.Repo.Patch(ctx, theirs.Change, paths, maxEvidence)
		ourPatch, _ := a.Repo.Patch(ctx, work.Change, paths, maxEvidence)
		evidence := fmt.Sprintf("%s has:\n%s\n%s has:\n%s", id, theirPatch, a.Task, ourPatch)
		found = append(found, run.Overlap{Task: id, Paths: paths, Evidence: a.Checker.Mask(evidence)})
	}
	return found
}
