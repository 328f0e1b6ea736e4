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

// Code that runs in a gate can write anything into the caches, and still pass. So a
// workspace for gates records whose code ran when. A tree gets only what was written for
// the user's own commits, and for commits in its own history. What a candidate wrote
// therefore ends with it unless it lands, and with its run unless the user merges that.

// buildRecord is the record of what is in the folders that outlast a gate.
type buildRecord struct {
	// Sums says, for each build tool, what its results were made from.
	Sums map[string]string
	// Periods are in order of time. The commit of each descends from those before it.
	Periods []period
}

// A period is a time in which only one commit's code ran.
type period struct {
	// Commit is "" for the user's own commits, whose results serve any tree.
	Commit change.Commit
	Until  FileTime
	// Step is the step of set-up that ran, counted from 1, or 0 if gates ran.
	Step int
	// Failed marks a step whose results serve no tree. No period follows it.
	Failed bool
}

// baseLifetime is how long the results for one of the user's commits are expected to be of use.
const baseLifetime = 7 * 24 * time.Hour

func (w *Workspace) loadBuilds() {
	w.builds = buildRecord{} // If the record cannot be read, nothing is kept.
	if stored, _ := load[buildRecord](w.inRoot(buildsName)); stored != nil {
		w.builds = *stored
	}
}

// storeBuilds writes the record. The next checkout removes all that is newer than the record.
func (w *Workspace) storeBuilds() error {
	return errors.Join(store(w.inRoot(buildsName), w.builds), awaitTick(w.inRoot(buildsName)))
}

// KeepBuilds notes that a gate has passed, so that what build tools have stored
// until now may serve this commit's descendants.
func (w *Workspace) KeepBuilds() error { return w.endPeriod(period{Commit: w.head}) }

// TrustBuilds lets what has been kept serve any later tree. Call it only on a commit that no agent wrote.
func (w *Workspace) TrustBuilds() error {
	if err := w.removeNewBuilds(); err != nil {
		return err
	}
	// Go touches each entry that it uses, if its date is an hour old. The entry would then count as a candidate's.
	for _, dir := range w.fallbackGoResults() {
		_ = walk(dir, func(name string, e fs.DirEntry) error { // An entry that keeps its date is only built again.
			if info, err := e.Info(); err == nil && e.Type().IsRegular() && info.ModTime().Before(time.Now()) {
				_ = os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(baseLifetime))
			}
			return nil
		})
	}
	w.builds.Periods = nil
	return w.endPeriod(period{})
}

// fallbackGoResults returns the folders of Go's build cache that hold results, where there are no layers.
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

// removeNewBuilds removes what was written since the record was, and writes the record again.
func (w *Workspace) removeNewBuilds() error {
	// Each command begins by reading the clock. If none has since the last pass, these large folders need no walk.
	if passed := lastChange(w.inRoot(buildsName)); lastChange(w.inRoot(clockName)) >= passed {
		if err := removeSince(passed, w.buildFolders()...); err != nil {
			return err
		}
	}
	return w.storeBuilds()
}

// removeForeignBuilds removes what was written for commits that are not in the history of
// this one. It is told how many steps of set-up still stand, and returns how many do afterwards.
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
	// Set-up may also leave files in the folders that gates may not.
	folders := append(w.buildFolders(), w.inRoot(privateTempName), w.inRoot(generalCacheName))
	for _, cache := range w.caches {
		folders = append(folders, w.abs(cache))
	}
	err := removeSince(since, folders...)
	if err == nil && !w.layered { // Their folders may have gone too, and a command could not make them.
		err = w.makeFallbackCaches()
	}
	if err != nil {
		return 0, err
	}
	return validSteps, w.storeBuilds()
}

// inheritedPeriods returns the periods whose results may serve head, and how many
// of the steps of set-up that stood until now still stand without the others.
func inheritedPeriods(periods []period, head change.Commit, validSteps int, isAncestor func(change.Commit) bool) ([]period, int) {
	n := len(periods)
	usable := func(p period) bool { return !p.Failed && (p.Commit == "" || p.Commit == head || isAncestor(p.Commit)) }
	for n > 0 && !usable(periods[n-1]) {
		n--
	}
	kept, rest := slices.Clone(periods[:n]), periods[n:]
	// A step that still stands, and has not run since, has run the very code that head would have it run.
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

// LostBuilds reports whether Prepare had to remove all that compilers had built here. That
// will happen again and again, unless gates pass here on one of the user's own commits.
func (w *Workspace) LostBuilds() bool { return w.lostBuilds }
