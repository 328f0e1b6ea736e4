package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/union"
)

// maxKeepBoth is the size in bytes of the largest file in which both sides are kept.
const maxKeepBoth = 8 << 20

// sides are the entries of a conflicted path in the base, the landed code and the change. A missing entry has no ID.
type sides [3]Entry

// keepBoth returns the new texts of the conflicted files that package union can settle, by path.
func (m *treeMerge) keepBoth(ctx context.Context, shared glob.Set) (map[string]string, error) {
	texts := map[string]string{}
	for _, c := range m.conflicts {
		s := m.sides[c.Path]
		file := union.File{Path: c.Path, Shared: shared.Match(c.Path), Created: s[0].ID == ""}
		// Only plain text gets markers. Git also reports two new files with different modes as a conflict of content.
		if !c.Marked || m.notOnlyContent[c.Path] || file.Created && s[1].Mode != s[2].Mode || !file.MayKeepBoth() {
			continue
		}
		text, ok, err := m.keepBothIn(ctx, file, s)
		if err != nil {
			return nil, fmt.Errorf("merge the insertions in %q: %w", c.Path, err)
		}
		if ok {
			texts[c.Path] = text
		}
	}
	return texts, nil
}

func (m *treeMerge) keepBothIn(ctx context.Context, file union.File, s sides) (text string, ok bool, err error) {
	if plain, err := m.mergesAsText(ctx, file.Path); err != nil || !plain {
		return "", false, err
	}
	ids, texts, readable := []string{s[1].ID, s[2].ID}, []*string{&file.Landed, &file.Yours, &file.Base}, true
	if !file.Created {
		ids = append(ids, s[0].ID)
	}
	err = m.repo.ReadBlobs(ctx, ids, maxKeepBoth, func(i int, b Blob) {
		*texts[i], readable = string(b.Content), readable && !b.Truncated && !b.Missing && !slices.Contains(b.Content, 0)
	})
	if err != nil || !readable {
		return "", false, err
	}
	hunks, err := m.hunks(ctx, file.WholeLines())
	if err != nil || len(hunks) < 2 {
		return "", false, err
	}
	text, ok = file.KeepBoth(hunks)
	return text, ok, nil
}

// mergesAsText reports whether a file has neither a merge driver, whose verdict stands, nor a filter, whose output
// may not be joined.
func (m *treeMerge) mergesAsText(ctx context.Context, path string) (bool, error) {
	out, err := m.git.list(ctx, "check-attr", "-z", "merge", "filter", "--", path)
	if err != nil {
		return false, err
	}
	for triple := range slices.Chunk(out, 3) { // A path, an attribute and its value.
		if !slices.Contains([]string{"unspecified", "set", "unset", "text"}, triple[len(triple)-1]) {
			return false, nil
		}
	}
	return true, nil
}

// hunks merges three texts. It asks for the style diff3, because the other styles move the lines on which both sides
// agree, such as a closing brace, out of a conflict, and so keep only one copy of them.
func (m *treeMerge) hunks(ctx context.Context, v union.Versions) ([]union.Hunk, error) {
	size := 32 // No line of the texts may look like a marker.
	for all := v.Base + v.Landed + v.Yours; strings.ContainsFunc("<|=>", func(r rune) bool { return strings.Contains(all, strings.Repeat(string(r), size)) }); {
		size *= 2
	}
	// These names cannot clash with a folder that holds attributes, because git tracks no folder called .git.
	if err := writeFiles(m.folder.Path, map[string]string{".git/landed": v.Landed, ".git/base": v.Base, ".git/yours": v.Yours}); err != nil {
		return nil, err
	}
	out, err := m.git.output(ctx, "merge-file", "--stdout", "--diff3", fmt.Sprint("--marker-size=", size), ".git/landed", ".git/base", ".git/yours")
	// The exit status is the number of conflicts, up to 127.
	if e, ok := errors.AsType[*exitError](err); err != nil && (!ok || e.exit.Code < 1 || e.exit.Code > 127) {
		return nil, err
	}
	// cut returns the text up to the next marker, and skips the marker's line.
	cut := func(mark string) (text string, found bool) {
		text, out, found = strings.Cut(out, strings.Repeat(mark, size))
		_, out, _ = strings.Cut(out, "\n")
		return text, found
	}
	var hunks []union.Hunk
	for {
		clean, found := cut("<")
		if !found {
			return append(hunks, union.Hunk{Clean: clean}), nil
		}
		landed, _ := cut("|")
		base, _ := cut("=")
		yours, _ := cut(">")
		hunks = append(hunks, union.Hunk{Clean: clean, Conflict: union.Versions{Base: base, Landed: landed, Yours: yours}})
	}
}
