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

// The default limits, which the settings can replace.
const (
	defaultFileMB       = 5
	defaultDeletedFiles = 20
	defaultDeletedLines = 2000
)

// largeFiles reports the files that grow past the limit.
func (insp *inspection) largeFiles() {
	megabytes := cmp.Or(insp.settings.MaxFileMB, defaultFileMB)
	limit := int(megabytes * (1 << 20))
	suspects := insp.files(func(f git.FileDiff) bool {
		size := 0
		for _, l := range f.Added {
			size += len(l.Text) + 1
		}
		return f.Status != git.Deleted && !isLockfile(f.Path) && (f.Binary || f.Truncated || size > limit)
	})
	if len(suspects) == 0 {
		return
	}
	is, was := insp.blobsLargerThan(limit, insp.Change), insp.blobsLargerThan(limit, change.Change{Before: insp.Change.After, After: insp.Change.Before})
	moved := map[string]bool{}
	for _, id := range was {
		moved[id] = true
	}
	for _, f := range suspects {
		if is[f.Path] != "" && was[f.Path] == "" && !moved[is[f.Path]] {
			insp.report(Finding{
				Check: config.CheckLargeFile, File: f.Path, Message: fmt.Sprintf("the file is larger than %v MB", megabytes),
				Remedy: "Delete it, and have git ignore it if a command makes it",
			})
		}
	}
}

// blobsLargerThan maps the path of each changed file that is larger than limit after the change to its blob
// id.
func (insp *inspection) blobsLargerThan(limit int, change change.Change) map[string]string {
	entries, err := insp.Repo.ChangedEntries(insp.ctx, change)
	insp.fail(err)
	var paths, ids []string
	for _, entry := range entries {
		if entry.ID != "" && !entry.Submodule {
			paths, ids = append(paths, entry.Path), append(ids, entry.ID)
		}
	}
	large := map[string]string{}
	insp.fail(insp.Repo.ReadBlobs(insp.ctx, ids, limit, func(i int, b git.Blob) {
		if b.Truncated {
			large[paths[i]] = ids[i]
		}
	}))
	return large
}

// massDeletion reports a change that deletes too many files or lines. Moved code and generated files do not
// count.
func (insp *inspection) massDeletion() {
	maxFiles, maxLines := cmp.Or(insp.settings.MaxDeletedFiles, defaultDeletedFiles), cmp.Or(insp.settings.MaxDeletedLines, defaultDeletedLines)
	written := insp.files(func(f git.FileDiff) bool { return !MadeByTools(f.Path) })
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
		added := insp.after.lineSet(written)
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
	insp.report(f)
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
