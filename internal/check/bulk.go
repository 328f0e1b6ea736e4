package check

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
)

// The limits that settings can replace.
const (
	defaultFileMB       = 5
	defaultDeletedFiles = 20
	defaultDeletedLines = 2000
)

// markers leaves out "=======", which also underlines headings.
func (e *exam) markers() {
	for _, f := range e.Diff.Files {
		for _, l := range f.Added {
			mark, _, _ := strings.Cut(l.Text, " ")
			if (mark == "<<<<<<<" || mark == ">>>>>>>" || mark == "|||||||" && len(l.Text) > len(mark) || git.HasMarker([]byte(l.Text))) && !e.removed()[strings.TrimSpace(l.Text)] {
				e.report(Finding{
					Check: config.CheckMarker, File: f.Path, Line: l.Number,
					Message: "a conflict marker is left", Remedy: "Merge the two sides, and remove the markers",
				})
				break
			}
		}
	}
}

// largeFiles reports the files that grow past the limit.
func (e *exam) largeFiles() {
	megabytes := cmp.Or(e.settings.MaxFileMB, defaultFileMB)
	limit := int(megabytes * (1 << 20))
	suspects := e.files(func(f git.FileDiff) bool {
		size := 0
		for _, l := range f.Added {
			size += len(l.Text) + 1
		}
		return f.Status != git.Deleted && !isLockfile(f.Path) && (f.Binary || f.Truncated || size > limit)
	})
	if len(suspects) == 0 {
		return
	}
	is, was := e.over(limit, e.Change), e.over(limit, change.Change{Before: e.Change.After, After: e.Change.Before})
	moved := map[string]bool{}
	for _, id := range was {
		moved[id] = true
	}
	for _, f := range suspects {
		if is[f.Path] != "" && was[f.Path] == "" && !moved[is[f.Path]] {
			e.report(Finding{
				Check: config.CheckLargeFile, File: f.Path, Message: fmt.Sprintf("the file is larger than %v MB", megabytes),
				Remedy: "Delete it, and have git ignore it if a command makes it",
			})
		}
	}
}

// over returns the ids, by path, of the changed files that end up past a size.
func (e *exam) over(limit int, change change.Change) map[string]string {
	entries, err := e.Repo.ChangedEntries(e.ctx, change)
	e.fail(err)
	var paths, ids []string
	for _, entry := range entries {
		if entry.ID != "" && !entry.Submodule {
			paths, ids = append(paths, entry.Path), append(ids, entry.ID)
		}
	}
	large := map[string]string{}
	e.fail(e.Repo.ReadBlobs(e.ctx, ids, limit, func(i int, b git.Blob) {
		if b.Truncated {
			large[paths[i]] = ids[i]
		}
	}))
	return large
}

// massDeletion counts what is gone for good: not what moved, nor what tools write.
func (e *exam) massDeletion() {
	maxFiles, maxLines := cmp.Or(e.settings.MaxDeletedFiles, defaultDeletedFiles), cmp.Or(e.settings.MaxDeletedLines, defaultDeletedLines)
	written := e.files(func(f git.FileDiff) bool { return !byTools(f.Path) })
	var deleted []git.FileDiff
	lines, newNames := 0, map[string]bool{}
	for _, f := range written {
		lines += len(f.Removed) - len(f.Added)
		switch f.Status {
		case git.Deleted:
			deleted = append(deleted, f)
		case git.Added:
			newNames[path.Base(f.Path)] = true
		default:
		}
	}
	var gone []string
	if len(deleted) > maxFiles {
		added := e.after.lineSet(written)
		for _, f := range deleted {
			if !newNames[path.Base(f.Path)] && !mostlyIn(f.Removed, added) {
				gone = append(gone, f.Path)
			}
		}
	}
	f := Finding{Check: config.CheckMassDeletion, Remedy: "Restore what the task does not need gone"}
	switch {
	case len(gone) > maxFiles:
		f.Message = fmt.Sprintf("%d files are deleted, and the limit is %d: %s", len(gone), maxFiles, english.List(gone))
	case lines > maxLines:
		f.Message = fmt.Sprintf("%d more lines are removed than added, and the limit is %d", lines, maxLines)
	default:
		return
	}
	e.report(f)
}

// mostlyIn reports whether more than half of some lines, by length, are in a set.
func mostlyIn(lines []git.Line, set map[string]bool) bool {
	balance := 0
	for _, l := range lines {
		if text := strings.TrimSpace(l.Text); set[text] {
			balance += len(text)
		} else {
			balance -= len(text)
		}
	}
	return balance > 0
}
