package brief

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Bounds on the parts of a brief, in bytes.
const (
	maxName = 512
	maxList = 8 << 10
	maxText = 64 << 10
	// minShare is the least of one text that is worth showing beside many others.
	minShare = 256
)

// Clip returns text as valid UTF-8, with at most limit bytes of it. It keeps
// both ends, where a text says what it is and what came of it, and marks the cut.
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

// fence puts text between two lines of more backticks than it has in a row.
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

// Quote returns text as a bounded block that nothing within it can close.
func Quote(text string) string { return fence(Clip(text, maxText)) }

// code quotes a name within a sentence.
func code(name string) string {
	name = oneLine(name)
	ticks := backticks(name, 1)
	if len(ticks) > 1 {
		name = " " + name + " "
	}
	return ticks + name + ticks
}

// oneLine keeps a name that holds a line break from reading as two.
func oneLine(name string) string {
	if name = Clip(name, maxName); strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// lines puts names, such as paths, one to a line.
func lines(names []string) string {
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

// A quotation is someone's text, and our words for what it is.
type quotation struct{ label, text string }

// quoteAll quotes the texts that are not blank, within one bound for them all.
func quoteAll(all []quotation) string { return quoteWithin(all, maxText) }

func quoteWithin(all []quotation, room int) string {
	all = slices.DeleteFunc(slices.Clone(all), func(q quotation) bool { return strings.TrimSpace(q.text) == "" })
	texts := make([]string, len(all))
	for i, q := range all {
		texts[i] = q.text
	}
	var parts []string
	for i, text := range share(texts, room) {
		parts = append(parts, all[i].label+":\n"+fence(text))
	}
	if len(parts) < len(all) {
		parts = append(parts, leftOut(len(all)-len(parts)))
	}
	return strings.Join(parts, "\n\n")
}

// patch quotes a diff. A huge file in it does not push out those after it.
func patch(diff string, limit int) string {
	if len(diff) <= limit {
		return fence(Clip(diff, limit))
	}
	const nextFile = "\ndiff --git "
	files := strings.Split(diff, nextFile)
	kept := share(files, limit)
	text := strings.Join(kept, nextFile)
	if len(kept) < len(files) {
		text += "\n" + leftOut(len(files)-len(kept))
	}
	return fence(text)
}

// share clips texts to fit a bound together. Short ones stay whole, and the long
// ones split the rest evenly. If they are too many, the last are dropped.
func share(texts []string, room int) []string {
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
