package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// maxEvidence bounds each side of a clash, and a checkpoint's patch, in bytes.
const maxEvidence = 8 << 10

// observe shows the arbiter a working agent's files from time to time, until
// stop is called. A look that fails is left out: landing does not rely on them.
func (j *job) observe(ctx context.Context, c *checkout) (stop func()) {
	watching, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		var last sight
		for {
			select {
			case <-watching.Done():
				return
			case <-time.After(time.Duration(j.Settings.Arbiter.Every)):
				last = j.glimpse(ctx, c, last)
			}
		}
	})
	return func() {
		cancel()
		watcher.Wait()
	}
}

// A sight is an agent's work, and that of the others who change the same files.
type sight struct {
	// digest is that of the agent's own files, which work may have without their secrets.
	digest string
	work   run.Work
	rivals map[plan.ID]run.Work
}

// glimpse looks again, and tells the arbiter if either side has changed. Of two
// that look at the same moment, neither sees the other until its next look.
func (j *job) glimpse(ctx context.Context, c *checkout, last sight) sight {
	after, err := c.LiveSnapshot(ctx, c.tree.Before)
	if err != nil {
		return last
	}
	edit := change.Change{Before: c.tree.Before, After: after}
	diff, err := j.Repo.Diff(ctx, edit)
	now := sight{digest: diff.Digest, work: last.work}
	if err == nil && now.digest != last.digest {
		now.work, err = j.describeGlimpse(ctx, c, edit, diff)
	}
	if err != nil {
		return last
	}
	j.view(ctx, func(s *run.State) { now.rivals = s.CompetingWork(s.Task(j.Task), now.work.Files) })
	if same := func(a, b run.Work) bool { return a.Digest == b.Digest }; !same(now.work, last.work) || !maps.EqualFunc(now.rivals, last.rivals, same) {
		j.post(ctx, run.SnapshotTaken{Job: j.ID, Work: now.work, Overlaps: j.overlaps(ctx, now.work, now.rivals)})
	}
	return now
}

func (j *job) describeGlimpse(ctx context.Context, c *checkout, edit change.Change, diff git.Diff) (work run.Work, err error) {
	after, withheld, err := j.Exchange.Redact(ctx, j.log.Log, edit)
	if err == nil && len(withheld) > 0 {
		work, _, err = j.Describe(ctx, change.Change{Before: edit.Before, After: after})
	} else if err == nil {
		work, err = j.describeDiff(ctx, edit, diff)
	}
	work.Leftovers = c.loose
	work.RemovedSecrets = slices.Concat(work.RemovedSecrets, withheld)
	return work, err
}

func (j *job) snapshot(ctx context.Context, c *checkout) (run.Work, error) {
	after, err := c.Snapshot(ctx, c.tree.Before)
	if err != nil {
		return run.Work{}, err
	}
	work, _, err := j.Describe(ctx, change.Change{Before: c.tree.Before, After: after})
	return work, err
}

// overlaps tries to merge work with that of each task that changes one of its files.
func (j *job) overlaps(ctx context.Context, work run.Work, others map[plan.ID]run.Work) (found []run.Overlap) {
	for _, id := range slices.Sorted(maps.Keys(others)) {
		theirs := others[id]
		if j.Exchange.Fetch(ctx, j.log.ID, theirs.Before, theirs.After) != nil {
			continue
		}
		merged, _ := j.Repo.Apply(ctx, theirs.After, work.Change)
		paths, _ := describeConflicts(merged.Conflicts)
		if paths = slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(theirs.Files, path) }); len(paths) == 0 {
			continue
		}
		one, _ := j.Repo.Patch(ctx, theirs.Change, paths, maxEvidence)
		other, _ := j.Repo.Patch(ctx, work.Change, paths, maxEvidence)
		found = append(found, run.Overlap{Task: id, Paths: paths, Evidence: j.Checker.Mask(fmt.Sprintf("%s has:\n%s\n%s has:\n%s", id, one, j.Task, other))})
	}
	return found
}

// checkpoint returns the input that hands in a part of an agent's work. A part
// that fails the checks is refused: that spares a review, and shows nobody a secret.
func (j *job) checkpoint(ctx context.Context, c *checkout) (run.Input, error) {
	after, err := c.Snapshot(ctx, c.tree.Before)
	if err != nil {
		return nil, err
	}
	work, diff, err := j.Describe(ctx, change.Change{Before: c.tree.Before, After: after})
	if err != nil {
		return nil, err
	}
	findings, err := j.Checker.Run(ctx, j.examination(ctx, j.Task, work.Change, diff))
	if err != nil {
		return nil, err
	}
	if findings = slices.DeleteFunc(findings, func(f check.Finding) bool { return !f.Blocks() || f.NeedsApproval }); len(findings) > 0 {
		return nil, run.Refusal("this part does not pass the built-in checks, so it is not handed in:\n" + check.Lines(findings))
	}
	var since change.Commit
	j.view(ctx, func(s *run.State) {
		if last := s.Task(j.Task).Latest().Checkpoint; last != nil {
			since = last.After
		}
	})
	patch, err := j.Repo.Patch(ctx, change.Change{Before: cmp.Or(since, work.Before), After: work.After}, nil, maxEvidence)
	work.Leftovers = c.loose
	return run.Checkpointed{Job: j.ID, Work: work, Patch: j.Checker.Mask(patch)}, err
}
