package review

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/highlight"
)

// The limits on one part of a file's diff. All but the first are in bytes.
const (
	maxPartLines = 2000
	maxPartBytes = 256 << 10
	maxShownLine = 16 << 10
	// margin is how much text on each side of a part is searched for secrets, if the file is too large to search whole.
	margin = 16 << 10
)

// FileRef names a file of a change, by the path that [Reader.Change] gave.
type FileRef struct {
	change.Change
	Path string
}

// FileDiff is a part of one file's diff.
type FileDiff struct {
	Lines []Line `json:"lines"`
	Next  int    `json:"next,omitempty" jsonschema:"The from that gives the following part. It is absent from the last part."`
}

// Line is one line of a diff.
type Line struct {
	Kind   git.LineKind      `json:"kind" jsonschema:"hunk, context, added, removed or note."`
	Old    int               `json:"old,omitempty"`
	New    int               `json:"new,omitempty"`
	Tokens []highlight.Token `json:"tokens" jsonschema:"They hold no line feed, and keep carriage returns."`
}

func note(format string, args ...any) Line {
	return Line{Kind: git.NoteLine, Tokens: []highlight.Token{{Text: fmt.Sprintf(format, args...)}}}
}

// FileDiff returns the part of a file's diff that starts after from lines, with secrets masked. With whole, the
// context is the whole file, which then need not have changed. A binary file is then shown as text, since one NUL byte
// makes a script binary.
func (r Reader) FileDiff(ctx context.Context, ref FileRef, from int, whole bool) (FileDiff, error) {
	file, err := r.findFile(ctx, ref)
	if err != nil {
		return FileDiff{}, err
	}
	diff := FileDiff{Lines: []Line{}}
	if from == 0 {
		diff.Lines = append(diff.Lines, notesOn(file)...)
	}
	if file.Binary && !whole {
		diff.Lines = append(diff.Lines, note("The content of a binary file is not shown"))
		return diff, nil
	}
	p, err := r.readPart(ctx, ref.Change, file, whole, maxPartLines, func(i int, _ git.PatchLine) bool { return i == from })
	if err != nil {
		return FileDiff{}, err
	}
	if p.more {
		diff.Next = from + len(p.lines)
	}
	var lastOld, lastNew int // the last lines that are shown of each side
	for _, line := range p.lines {
		if lastNew = max(lastNew, line.New); line.Kind == git.RemovedLine {
			lastOld = line.Old
		}
	}
	oldTokens, newTokens := highlight.Lines(ctx, file.OldPath, p.oldText, lastOld), highlight.Lines(ctx, file.Path, p.newText, lastNew)
	for _, line := range p.lines {
		side, number := newTokens, line.New
		if line.Kind == git.RemovedLine {
			side, number = oldTokens, line.Old
		}
		text := prefix(line.Text, maxShownLine)
		tokens := []highlight.Token{{Text: text}}
		if text != "" && number > 0 && number <= len(side) && highlight.Spells(side[number-1], text) {
			tokens = side[number-1]
		}
		if diff.Lines = append(diff.Lines, Line{line.Kind, line.Old, line.New, tokens}); text != line.Text {
			diff.Lines = append(diff.Lines, note("The line above is cut after %d KiB. `symphony diff` prints all of it", maxShownLine>>10))
		}
	}
	return diff, nil
}

// notesOn describes what a file's lines cannot show.
func notesOn(f git.ChangedFile) (notes []Line) {
	if f.Old.Kind == git.Submodule {
		notes = append(notes, note("The submodule was at commit %s", f.Old.ID))
	}
	if f.New.Kind == git.Submodule {
		notes = append(notes, note("The submodule is at commit %s", f.New.ID))
	}
	return notes
}

// prefix returns at most limit bytes of a text, and splits no character.
func prefix(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// findFile also finds a file that the change leaves as it is, because a finding may be about such a file.
func (r Reader) findFile(ctx context.Context, ref FileRef) (git.ChangedFile, error) {
	files, err := r.files(ctx, ref.Change)
	if err != nil {
		return git.ChangedFile{}, err
	}
	if i := slices.IndexFunc(files, func(f git.ChangedFile) bool { return shownPath(f.Path) == ref.Path }); i >= 0 {
		return files[i], nil
	}
	at := git.FileAt{Commit: ref.After, Path: ref.Path}
	blobs, err := r.Repo.FindBlobs(ctx, []git.FileAt{at})
	if err == nil && blobs[at] == "" {
		err = notFound("the change from %s to %s has no file %.200q", ref.Before.Short(), ref.After.Short(), ref.Path)
	}
	same := git.FileVersion{Kind: git.RegularFile, ID: blobs[at]}
	return git.ChangedFile{Path: ref.Path, OldPath: ref.Path, Old: same, New: same}, err
}

// part is some consecutive lines of a file's diff.
type part struct {
	lines []git.PatchLine
	// more is true if lines follow.
	more bool
	// oldText and newText are the two sides of the file. They are empty if the file is huge.
	oldText, newText string
}

// readPart returns at most count lines, from the first line for which starts is true. All its texts are masked, and
// are valid UTF-8.
func (r Reader) readPart(ctx context.Context, c change.Change, f git.ChangedFile, whole bool, count int, starts func(int, git.PatchLine) bool) (part, error) {
	if err := r.learnSecrets(ctx, c); err != nil {
		return part{}, err
	}
	p, searched, err := cutPart(r.Repo.PatchLines(ctx, f.Old.Blob(), f.New.Blob(), whole), count, starts)
	if err != nil {
		return part{}, err
	}
	blobs := slices.DeleteFunc([]string{f.Old.Blob(), f.New.Blob()}, func(id string) bool { return id == "" })
	texts := map[string]string{}
	if err := r.Repo.ReadBlobs(ctx, blobs, highlight.MaxFile, func(i int, b git.Blob) {
		if !b.Truncated {
			texts[blobs[i]] = string(b.Content)
		}
	}); err != nil {
		return part{}, err
	}
	p.oldText, p.newText = texts[f.Old.Blob()], texts[f.New.Blob()]
	mask := lineMasker(slices.Concat(r.Checker.SecretsIn(searched), r.Checker.SecretsIn(p.oldText), r.Checker.SecretsIn(p.newText)))
	clean := func(text string) string { return strings.ToValidUTF8(mask.Replace(text), "\uFFFD") }
	p.oldText, p.newText = clean(p.oldText), clean(p.newText)
	for i, line := range p.lines {
		p.lines[i].Text = clean(line.Text)
	}
	return p, nil
}

// learnSecrets has the checker learn the secrets of a whole change, since one file may repeat a secret that only
// another file shows to be one.
func (r Reader) learnSecrets(ctx context.Context, c change.Change) error {
	_, err := r.Cache.learned.get(c, maxChanges, func() (struct{}, error) { return struct{}{}, r.LearnSecrets(ctx, c) })
	return err
}

// cutPart also returns the part's text with a margin on each side, so that a secret is found across the part's ends.
func cutPart(lines iter.Seq2[git.PatchLine, error], count int, starts func(int, git.PatchLine) bool) (p part, withMargins string, _ error) {
	var text []byte
	var skipped, size, beyond int
	for line, err := range lines {
		if err != nil {
			return part{}, "", err
		}
		switch {
		case p.lines == nil && !starts(skipped, line):
			if skipped++; len(text) > 2*margin {
				text = append(text[:0], text[len(text)-margin:]...)
			}
		case len(p.lines) < count && size < maxPartBytes:
			p.lines, size = append(p.lines, line), size+len(line.Text)
		default:
			p.more, beyond = true, beyond+len(line.Text)+1
		}
		if text = append(append(text, line.Text...), '\n'); beyond > margin {
			break
		}
	}
	return p, string(text), nil
}

// shortestPiece keeps a short line of a long secret, such as a brace, from being masked all over a file.
const shortestPiece = 8

// lineMasker masks each line of a secret on its own, so that every line of a file keeps its number.
func lineMasker(secrets []string) *strings.Replacer {
	var pieces []string
	for _, text := range secrets {
		for line := range strings.Lines(text) {
			if piece := strings.TrimSpace(line); piece == text || len(piece) >= shortestPiece {
				pieces = append(pieces, piece)
			}
		}
	}
	slices.SortFunc(pieces, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) // One may contain another.
	var pairs []string
	for _, piece := range slices.Compact(pieces) {
		pairs = append(pairs, piece, secret.Masked)
	}
	return strings.NewReplacer(pairs...)
}
