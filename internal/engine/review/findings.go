package review

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
)

// place returns the findings with the paths and lines that they have in the commit after.
func (r Reader) place(ctx context.Context, findings []Finding, after change.Commit, files []git.ChangedFile) ([]Finding, error) {
	renamed := map[string]string{}
	for _, f := range files {
		renamed[f.OldPath] = f.Path
	}
	placed, moves := append([]Finding{}, findings...), make([]move, len(findings))
	for i, f := range findings {
		path, changed := renamed[f.File]
		if !changed {
			path = f.File
		}
		placed[i].File, moves[i] = shownPath(path), move{git.FileAt{Commit: f.madeOn, Path: f.File}, git.FileAt{Commit: after, Path: path}, f.Line}
	}
	lines, err := r.Cache.placements.get(sha256.Sum256(fmt.Appendf(nil, "%#v", moves)), maxChanges, func() ([]int, error) { return r.moveLines(ctx, moves) })
	for i, line := range lines {
		placed[i].Line = line
	}
	return placed, err
}

// move asks where a line of one version of a file is in another version.
type move struct {
	from, to git.FileAt
	line     int
}

// moveLines answers each move with a line's number, or with zero if the line is not there.
func (r Reader) moveLines(ctx context.Context, moves []move) ([]int, error) {
	var commits []change.Commit
	var files []git.FileAt
	for _, m := range moves {
		if m.line > 0 {
			commits, files = append(commits, m.from.Commit), append(files, m.from, m.to)
		}
	}
	_ = r.Fetch(ctx, slices.Compact(commits)...) // A finding whose commit is missing is shown without its line.
	blobs, err := r.Repo.FindBlobs(ctx, files)
	if err != nil {
		return nil, err
	}
	lines := make([]int, len(moves))
	for i, m := range moves {
		switch line := (blobLine{blobs[m.from], blobs[m.to], m.line}); {
		case m.line == 0 || line.from == "" || line.to == "":
		case line.from == line.to:
			lines[i] = m.line
		default:
			if lines[i], err = r.Cache.lines.get(line, maxLines, func() (int, error) { return r.follow(ctx, line) }); err != nil {
				return nil, err
			}
		}
	}
	return lines, nil
}

// blobLine is a [move] between two blobs.
type blobLine struct {
	from, to string
	number   int
}

// follow returns zero if the line was changed or removed.
func (r Reader) follow(ctx context.Context, l blobLine) (int, error) {
	for line, err := range r.Repo.PatchLines(ctx, l.from, l.to, true) {
		if err != nil || line.Old == l.number {
			return line.New, err
		}
	}
	return 0, nil
}
