package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
)

// Code that runs in a gate can write anything into the caches, and still pass. So a workspace for gates
// records which commit's code ran when. A commit gets only the cache entries that were written for the
// user's own commits, or for commits in its own history. A candidate's entries are therefore removed unless
// the candidate lands, and a run's entries are removed unless the user merges the run.

// buildRecord records where the content of the build caches came from.
type buildRecord struct {
	// Sums has, for each build tool, a digest of the inputs whose changes the tool may overlook.
	Sums map[string]string
	// Periods are in order of time. Each period's commit descends from the commits of the earlier periods.
	Periods []period
}

// A period is a time in which only one commit's code ran.
type period struct {
	// Commit is "" for the user's own commits, whose results any commit may reuse.
	Commit change.Commit
	Until  FileTime
	// Step is the setup step that ran, counted from 1, or 0 if gates ran.
	Step int
	// Failed marks a failed step, whose results no commit may reuse. No period follows a failed step.
	Failed bool
}

// baseLifetime is how long the results for one of the user's commits are expected to stay useful.
const baseLifetime = 7 * 24 * time.Hour

func (w *Workspace) loadBuilds() {
	w.builds = buildRecord{} // If the record cannot be read, nothing is kept.
	if stored, _ := load[buildRecord](w.inRoot(buildsName)); stored != nil {
		w.builds = *stored
	}
}

// storeBuilds writes the record. The next checkout removes all cache entries that are newer than the record.
func (w *Workspace) storeBuilds() error {
	return errors.Join(store(w.inRoot(buildsName), w.builds), awaitTick(w.inRoot(buildsName)))
}

// KeepBuilds records that a gate has passed. The descendants of this commit may then reuse what build tools
// have cached so far.
func (w *Workspace) KeepBuilds() error { return w.endPeriod(period{Commit: w.head}) }

// TrustBuilds lets any later commit reuse the builds that have been kept. Call it only on a commit that no
// agent wrote.
func (w *Workspace) TrustBuilds() error {
	if err := w.removeNewBuilds(); err != nil {
		return err
	}
	// Go touches each entry that it uses if the entry is over an hour old. The entry would then count as a
	// candidate's, so each entry gets a date in the future.
	for _, dir := range w.fallbackGoResults() {
		_ = walk(dir, func(name string, e fs.DirEntry) error { // After an error, an entry is only built again.
			if info, err := e.Info(); err == nil && e.Type().IsRegular() && info.ModTime().Before(time.Now()) {
				_ = os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(baseLifetime))
			}
			return nil
		})
	}
	w.builds.Periods = nil
	return w.endPeriod(period{})
}

// fallbackGoResults returns the folders that hold results in the fallback for Go's build cache.
func (w *Workspace) fallbackGoResults() []string {
	dir := w.fallbackCache(goBuildCache)
	folders := matching(dir, "??")
	for i, name := range folders {
		folders[i] = filepath.Join(dir, name)
	}
	return folders
}

func (w *Workspace) endPeriod(p period) (err error) {
	if !w.forGates() {
		return nil
	}
	if p.Until, err = w.Now(); err != nil {
		return err
	}
	periods := w.builds.Periods
	if last := len(periods) - 1; last >= 0 && periods[last].Commit == p.Commit && periods[last].Step == p.Step {
		w.builds.Periods = periods[:last]
	}
	w.builds.Periods = append(w.builds.Periods, p)
	return w.storeBuilds()
}

// removeNewBuilds removes the cache entries that are newer than the record, and writes the record again.
func (w *Workspace) removeNewBuilds() error {
	// Each gate first touches the clock file. If none has run since the last record, these large folders need no
	// walk. A reviewer's commands leave no such sign.
	if passed := lastChange(w.inRoot(buildsName)); w.Purpose == ForReviewers || lastChange(w.inRoot(clockName)) >= passed {
		if err := removeSince(passed, w.buildFolders()...); err != nil {
			return err
		}
	}
	return w.storeBuilds()
}

// removeForeignBuilds removes what was cached for commits that are not in the history of w.head. It takes
// the number of valid setup steps, and returns how many are still valid afterwards.
func (w *Workspace) removeForeignBuilds(ctx context.Context, validSteps int) (int, error) {
	before := len(w.builds.Periods)
	periods, validSteps := inheritedPeriods(w.builds.Periods, w.head, validSteps, func(c change.Commit) bool {
		is, _ := w.pool.repo.IsAncestor(ctx, c, w.head) // A commit that git has pruned is no ancestor.
		return is
	})
	if w.lostBuilds = false; ctx.Err() != nil {
		return 0, ctx.Err()
	}
	var since FileTime
	if w.builds.Periods = periods; len(periods) > 0 {
		if since = periods[len(periods)-1].Until; len(periods) == before {
			return validSteps, nil
		}
	}
	warm := slices.ContainsFunc(periods, func(p period) bool { return p.Step == 0 && time.Since(time.Unix(0, int64(p.Until))) < baseLifetime })
	// Go's layer does not count, since the base's results are in the shared layer beneath it.
	w.lostBuilds = !warm && slices.ContainsFunc(append(w.cargoTargets(), w.fallbackGoResults()...), func(dir string) bool { return changedSince(dir, since) })
	// Setup may also leave files in folders where the files of gates are not kept.
	folders := append(w.buildFolders(), w.inRoot(privateTempName), w.inRoot(generalCacheName))
	for _, cache := range w.caches {
		folders = append(folders, w.abs(cache))
	}
	err := removeSince(since, folders...)
	if err == nil && !w.layered { // The fallback caches may have been removed too, and a sandboxed command cannot create them.
		err = w.makeFallbackCaches()
	}
	if err != nil {
		return 0, err
	}
	return validSteps, w.storeBuilds()
}

// inheritedPeriods returns the periods whose results head may reuse. It also returns how many of the valid
// setup steps stay valid once the other periods are removed.
func inheritedPeriods(periods []period, head change.Commit, validSteps int, isAncestor func(change.Commit) bool) ([]period, int) {
	n := len(periods)
	usable := func(p period) bool { return !p.Failed && (p.Commit == "" || p.Commit == head || isAncestor(p.Commit)) }
	for n > 0 && !usable(periods[n-1]) {
		n--
	}
	kept, rest := slices.Clone(periods[:n]), periods[n:]
	// A valid step that has not run again since ran exactly the code that it would run for head. Its period
	// is kept.
	for ; len(rest) > 0 && rest[0].Step > 0 && rest[0].Step <= validSteps; rest = rest[1:] {
		if slices.ContainsFunc(rest[1:], func(later period) bool { return later.Step == rest[0].Step }) {
			break
		}
		kept = append(kept, period{Commit: head, Until: rest[0].Until, Step: rest[0].Step})
	}
	for _, p := range rest {
		if p.Step > 0 {
			validSteps = min(validSteps, p.Step-1)
		}
	}
	if len(kept) == 0 {
		return nil, 0
	}
	return kept, validSteps
}

// LostBuilds reports whether Prepare had to remove everything that compilers had built in the workspace.
// That will happen for each candidate, until gates pass in this workspace on one of the user's own commits.
func (w *Workspace) LostBuilds() bool { return w.lostBuilds }
