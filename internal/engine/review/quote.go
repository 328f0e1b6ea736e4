package review

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
)

// Side is one of the two versions of a changed file.
type Side string

// The sides.
const (
	OldSide Side = "old"
	NewSide Side = "new"
)

// maxQuote is how many bytes of a line a comment quotes.
const maxQuote = 1 << 10

// Quote describes the line that a person comments on: its place, and then its text with secrets masked.
func (r Reader) Quote(ctx context.Context, ref FileRef, side Side, number int) (string, error) {
	file, err := r.findFile(ctx, ref)
	if err != nil {
		return "", err
	}
	p, err := r.readPart(ctx, ref.Change, file, true, 1, func(_ int, line git.PatchLine) bool {
		return number > 0 && (side == OldSide && line.Old == number || side == NewSide && line.New == number)
	})
	if err != nil {
		return "", err
	}
	if len(p.lines) == 0 {
		return "", notFound("the %s side of %.200q has no line %d", side, ref.Path, number)
	}
	line := p.lines[0]
	place := fmt.Sprintf("%s, line %d", oneLine(ref.Path), line.New)
	if line.Kind == git.RemovedLine {
		place = fmt.Sprintf("%s, line %d before the change, which removes it", oneLine(shownPath(file.OldPath)), line.Old)
	}
	return place + ":\n" + strings.TrimSuffix(english.Shorten(line.Text, maxQuote), "\r"), nil
}

func oneLine(path string) string {
	if strings.ContainsFunc(path, unicode.IsControl) {
		return strconv.Quote(path)
	}
	return path
}
