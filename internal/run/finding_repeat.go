package run

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// These are the overlaps of wording from which a finding repeats another. The further apart two findings point, the
// more alike they must read. They were chosen on the pairs in testdata/repeats.pairs. A wrong match hides a defect,
// and a miss has further guards, so they lean towards a miss.
const (
	overlapAtSamePlace = 0.45
	overlapInSameFile  = 0.5
	overlapElsewhere   = 0.55
	// overlapWithSameDemand applies wherever both findings ask for the same number.
	overlapWithSameDemand = 0.25
	// overlapOnSubject is enough for two texts to be about the same thing, whether or not they agree.
	overlapOnSubject = 0.2

	// nearLines is how far a line may have moved, and still be the same place.
	nearLines = 6
)

// SaysSameAs reports whether two findings are about the same defect, as far as their words and places show.
func (f Finding) SaysSameAs(other Finding) bool {
	sameFile := f.File == other.File
	if !sameFile && !f.mayDescribeAnyFile() && !other.mayDescribeAnyFile() {
		return false // The same mistake in another source file is another defect.
	}
	if plainMessage(f.Message) == plainMessage(other.Message) {
		return true
	}
	a, b := wordingOf(f.Message), wordingOf(other.Message)
	demand := a.sharedDemand(b)
	inA, inB := a.mentionsNamesOf(b), b.mentionsNamesOf(a)
	near := sameFile && (f.Line == 0 || other.Line == 0 || max(f.Line-other.Line, other.Line-f.Line) <= nearLines)
	needed := overlapElsewhere
	switch {
	case len(a.demands) > 0 && len(b.demands) > 0 && demand == "": // They ask for different numbers.
		return false
	case len(a.names) > 0 && len(b.names) > 0 && inA+inB == 0: // They name different things.
		return false
	case sameFile && !near && inA < len(b.names) && inB < len(a.names): // Each has a place and a name of its own.
		return false
	case len(demand) > 1: // A single digit is too common to count.
		needed = overlapWithSameDemand
	case near:
		needed = overlapAtSamePlace
	case sameFile:
		needed = overlapInSameFile
	}
	return a.overlap(b) >= needed
}

// asksSameAs reports whether two findings leave no doubt that they want the same: they have the same message, or
// ask for the same number.
func (f Finding) asksSameAs(other Finding) bool {
	return plainMessage(f.Message) == plainMessage(other.Message) || wordingOf(f.Message).sharedDemand(wordingOf(other.Message)) != ""
}

// Demands returns the numbers that the finding asks for, such as 204 in "must answer 204".
func (f Finding) Demands() []string { return wordingOf(f.Message).demands }

// SharesSubjectWith reports whether a text is about the same thing as the finding. It may say the opposite.
func (f Finding) SharesSubjectWith(text string) bool {
	return wordingOf(f.Message).overlap(wordingOf(text)) >= overlapOnSubject
}

var testOrDoc = regexp.MustCompile(`(?i)(^|[/._-])(tests?|specs?|docs?|readme|changelog|openapi)([/._-]|$)|(?-i:Tests?\.)`)

// mayDescribeAnyFile reports whether a finding names no file, or a test or a document, which describe other files.
func (f Finding) mayDescribeAnyFile() bool {
	return f.File == "" || testOrDoc.MatchString(f.File) || slices.Contains([]string{".md", ".mdx", ".rst", ".adoc"}, path.Ext(f.File))
}

// plainMessage leaves out a message's case, spacing and last full stop.
func plainMessage(message string) string {
	return strings.TrimRight(strings.ToLower(strings.Join(strings.Fields(message), " ")), ".!")
}
