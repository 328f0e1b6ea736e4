package brief

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/symphony/symphony/internal/change"
)

// Limits on the parts of a brief, in bytes.
const (
	maxName = 512
	maxList = 8 << 10
	maxText = 64 << 10
	// minShare is the shortest useful length to which one text among many is cut.
	minShare = 256
)

// Clip returns text as valid UTF-8, and keeps at most limit bytes of it. It cuts out the middle and marks
// the cut, because a text usually starts with its subject and ends with its result.
func Clip(text string, limit int) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	head, tail := limit/2, len(text)-limit/2
	for !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s\n[… %d bytes cut …]\n%s", text[:head], tail-head, text[tail:])
}

// fence puts text in a code block. The fence is longer than any run of backticks in the text.
func fence(text string) string {
	ticks := backticks(text, 3)
	return ticks + "\n" + strings.TrimSuffix(text, "\n") + "\n" + ticks
}

func backticks(text string, least int) string {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// Quote clips text and puts it in a code block that nothing in the text can close.
func Quote(text string) string { return fence(Clip(text, maxText)) }

// inlineCode formats a name as code within a sentence.
func inlineCode(name string) string {
	name = oneLine(name)
	ticks := backticks(name, 1)
	if len(ticks) > 1 {
		name = " " + name + " "
	}
	return ticks + name + ticks
}

// oneLine clips a name and escapes its control characters, so that a name with a line break does not read as
// two names.
func oneLine(name string) string {
	if name = Clip(name, maxName); strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// onePerLine lists names, such as paths, one on each line, up to maxList bytes.
func onePerLine(names []string) string {
	var text strings.Builder
	for i, name := range names {
		if name = oneLine(name); text.Len()+len(name) > maxList {
			return text.String() + leftOut(len(names)-i)
		}
		text.WriteString(name + "\n")
	}
	return text.String()
}

func leftOut(n int) string { return fmt.Sprintf("[… %d more cut …]", n) }

// A quotation is someone else's text, with Symphony's label for it.
type quotation struct{ label, text string }

// quoteAll quotes the texts that are not blank. They share one size limit.
func quoteAll(all []quotation) string { return quoteWithin(all, maxText) }

func quoteWithin(all []quotation, room int) string {
	all = slices.DeleteFunc(slices.Clone(all), func(q quotation) bool { return strings.TrimSpace(q.text) == "" })
	texts := make([]string, len(all))
	for i, q := range all {
		texts[i] = q.text
	}
	var parts []string
	for i, text := range clipToFit(texts, room) {
		parts = append(parts, all[i].label+":\n"+fence(text))
	}
	if len(parts) < len(all) {
		parts = append(parts, leftOut(len(all)-len(parts)))
	}
	return strings.Join(parts, "\n\n")
}

// quotePatch quotes a diff. The files share the limit, so that one huge file does not push out those after
// it. Names are cut only if they alone exceed the limit.
func quotePatch(diff string, limit int) string {
	return fence(Clip(change.CutPatch(diff, limit), limit))
}

// clipToFit clips texts so that together they fit in room bytes. Short texts stay whole, and the long ones
// split the rest evenly. If there are too many texts, the last ones are dropped.
func clipToFit(texts []string, room int) []string {
	texts = slices.Clone(texts[:min(len(texts), room/minShare)])
	sizes := make([]int, len(texts))
	for i, text := range texts {
		texts[i] = strings.ToValidUTF8(text, "\uFFFD")
		sizes[i] = len(texts[i])
	}
	slices.Sort(sizes)
	for len(sizes) > 1 && sizes[0]*len(sizes) <= room {
		room, sizes = room-sizes[0], sizes[1:]
	}
	for i, text := range texts {
		texts[i] = Clip(text, room/len(sizes))
	}
	return texts
}
