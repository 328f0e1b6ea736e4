package engine

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
)

// startOfMerge lays the other line of history beneath a merge's agent, conflicts and all.
func (j *job) startOfMerge(ctx context.Context, order run.AttemptStarted) (start, error) {
	merged, err := j.merge(ctx, order.Onto, order.Merge.Theirs)
	if err != nil {
		return start{}, err
	}
	order.Onto, order.Merge = merged.Commit, nil
	s, err := j.startOf(ctx, order)
	for _, c := range merged.Conflicts {
		if c.Marked {
			s.Marked = append(s.Marked, c.Path)
		}
		if order.Carry == nil || !slices.Contains(order.Carry.Files, c.Path) {
			s.Conflicts = append(s.Conflicts, c)
		}
	}
	return s, err
}

// markersLeft finds the markers of a merge, which are in no diff for the checks to see.
func markersLeft(ctx context.Context, repo *git.Repo, after change.Commit, files []string) (flaws []string, err error) {
	for _, file := range files {
		text, err := repo.ReadFile(ctx, after, file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if git.HasMarker(text) {
			flaws = append(flaws, file+": it still has conflict markers")
		}
	}
	return flaws, nil
}
