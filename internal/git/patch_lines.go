package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// PatchLine is one line of a file's unified diff.
type PatchLine struct {
	Kind LineKind
	// Old and New are the line's numbers, or zero on a side that lacks the line.
	Old, New int
	// Text has no mark and no line feed. It holds only the first 64 KiB of a longer line.
	Text string
}

// LineKind says what a line of a diff is.
type LineKind string

// The kinds of line.
const (
	HunkLine    LineKind = "hunk"
	ContextLine LineKind = "context"
	AddedLine   LineKind = "added"
	RemovedLine LineKind = "removed"
	NoteLine    LineKind = "note"
)

const noFinalNewline = "No newline at end of file"

// PatchLines streams the diff between two blobs of any size, as text. An empty id stands for a missing file. With
// whole, every unchanged line is context. Git is given no path, so no attribute or diff driver can alter the lines.
func (r *Repo) PatchLines(ctx context.Context, before, after string, whole bool) iter.Seq2[PatchLine, error] {
	return func(yield func(PatchLine, error) bool) {
		var source io.ReadCloser
		var p patchReader
		switch {
		case before == after && (!whole || after == ""):
			return
		case before == after:
			p.everyLine = ContextLine
		case before == "":
			p.everyLine = AddedLine
		case after == "":
			p.everyLine = RemovedLine
		}
		if p.everyLine != "" {
			source = r.OpenBlob(ctx, cmp.Or(after, before))
		} else {
			source = r.openBlobDiff(ctx, before, after, whole)
		}
		defer source.Close()
		in := bufio.NewReaderSize(source, maxLineBytes)
		for {
			text, ended, err := readLineStart(in)
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(PatchLine{}, err)
				}
				return
			}
			if line := p.read(text); line.Kind != "" && !yield(line, nil) {
				return
			}
			if !ended {
				yield(PatchLine{Kind: NoteLine, Text: noFinalNewline}, nil)
				return
			}
		}
	}
}

func (r *Repo) openBlobDiff(ctx context.Context, before, after string, whole bool) io.ReadCloser {
	unified := "--unified=3"
	if whole {
		unified = "--unified=1000000000"
	}
	from, to := io.Pipe()
	go func() {
		args := slices.Concat([]string{"diff", "--text", unified}, plainDiff, []string{"--end-of-options", before, after, "--"})
		_, err := r.git.set("diff.suppressBlankEmpty=false").stream(ctx, to, args...)
		to.CloseWithError(err)
	}()
	return from
}

// readLineStart reads a line, and returns as much of it as fits in the reader's buffer. ended is false if the line
// has no line feed.
func readLineStart(in *bufio.Reader) (text string, ended bool, err error) {
	start, err := in.ReadSlice('\n')
	text = strings.TrimSuffix(string(start), "\n")
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = in.ReadSlice('\n')
	}
	if errors.Is(err, io.EOF) && text != "" {
		return text, false, nil
	}
	return text, true, err
}

// patchReader numbers the lines of one file's patch.
type patchReader struct {
	// everyLine is set if the input is a file, all of whose lines are of this kind.
	everyLine LineKind
	inHunk    bool
	// lastOld and lastNew are the numbers of the latest lines on each side.
	lastOld, lastNew int
}

var kindOfMark = map[byte]LineKind{' ': ContextLine, '+': AddedLine, '-': RemovedLine}

// read returns a line of no kind for a line of the patch's header.
func (p *patchReader) read(text string) PatchLine {
	switch {
	case p.everyLine != "":
		return p.number(p.everyLine, text)
	case strings.HasPrefix(text, "@@ "):
		// Git adds the start of an earlier line. That may end inside a secret, which could then not be masked.
		ranges, _, _ := strings.Cut(text[len("@@ "):], " @@")
		oldRange, newRange, _ := strings.Cut(ranges, " ")
		_, _ = fmt.Sscanf(oldRange, "-%d", &p.lastOld)
		_, _ = fmt.Sscanf(newRange, "+%d", &p.lastNew)
		p.inHunk, p.lastOld, p.lastNew = true, p.lastOld-1, p.lastNew-1
		return PatchLine{Kind: HunkLine, Text: "@@ " + ranges + " @@"}
	case !p.inHunk || text == "":
		return PatchLine{}
	case text[0] == '\\':
		return PatchLine{Kind: NoteLine, Text: noFinalNewline}
	}
	return p.number(kindOfMark[text[0]], text[1:])
}

func (p *patchReader) number(kind LineKind, text string) PatchLine {
	line := PatchLine{Kind: kind, Text: text}
	if kind != AddedLine {
		p.lastOld++
		line.Old = p.lastOld
	}
	if kind != RemovedLine {
		p.lastNew++
		line.New = p.lastNew
	}
	return line
}
