package union

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A name such as history.md or bin/changelog is as likely to be an ordinary page or a script. So those names count
// only if they begin with a capital.
var changelogName = regexp.MustCompile(`^(?:` +
	`(?:(?i:change[-_]?log|changes|release[-_]?notes)|HISTORY|History|NEWS|News)(?:[-_.].*)?\.(?i:md|mdx|markdown|rst|txt|adoc|asciidoc|rdoc|org)|` +
	`(?:C(?i:hange[-_]?log|hanges)|R(?i:elease[-_]?notes)|HISTORY|History|NEWS|News)(?:[-_.]v?\d[\d.-]*)?)$`)

// IsChangelog reports whether a file has one of the usual names of a changelog.
func IsChangelog(file string) bool { return changelogName.MatchString(path.Base(file)) }

// section is a heading of a changelog with all that stands under it. The section for a whole inserted block has no
// heading.
type section struct {
	heading string
	// spacing is the blank line that sets the heading apart from the text above it, if it has one.
	spacing string
	// level is 1 for the highest kind of heading.
	level int
	// gap is the blank lines after the heading.
	gap string
	// entries are list items and paragraphs. Each has the blank lines that follow it.
	entries  []string
	children []*section
	// goesOn is true for a block that old entries follow.
	goesOn bool
}

// joinChangelog joins the sections that have the same heading, so that every entry stays under its own headings.
func joinChangelog(in insertion) (string, bool) {
	landed, yours, after := parseSection(in.landed), parseSection(in.yours), parseSection(in.after)
	landed.goesOn = len(after.entries) > 0
	// The last heading of a block also heads the old entries that follow the block.
	headsOldEntries := landed.goesOn && len(landed.children) > 0 && len(yours.children) > 0
	if headsOldEntries && !sameWords(landed.lastHeading(), yours.lastHeading()) || !landed.add(yours) {
		return "", false
	}
	body, _ := cutBlankEnd(landed.String())
	_, landedEnd := cutBlankEnd(in.landed)
	_, yoursEnd := cutBlankEnd(in.yours)
	return in.before + body + cmp.Or(landedEnd, yoursEnd), true
}

var (
	markedHeading = regexp.MustCompile(`^(#{1,6}|={1,6}) +\S`)
	underline     = regexp.MustCompile(`^(={3,}|-{3,}|~{3,}|\^{3,})\s*$`)
	// label is a heading without markup, or in bold.
	label    = regexp.MustCompile(`^(\*\*[^*]+\*\*|(?i:unreleased|added|changed|deprecated|removed|fixed|security)):?\s*$`)
	listItem = regexp.MustCompile(`^\s*([-*+]|\d+\.)\s`)
)

// headingAt returns the heading with which some lines begin, and its level. The level is 0 if there is none.
func headingAt(lines []string) (heading []string, level int) {
	const underlines, labelLevel = "=-~^", 7
	line := lines[0]
	switch marked := markedHeading.FindStringSubmatch(line); {
	case marked != nil:
		return lines[:1], len(marked[1])
	case len(lines) > 1 && underline.MatchString(lines[1]) && !isBlank(line) && indent(line) == 0 && !listItem.MatchString(line):
		return lines[:2], 1 + strings.IndexByte(underlines, lines[1][0])
	case label.MatchString(line) && isUnreleased(line):
		return lines[:1], labelLevel
	case label.MatchString(line):
		return lines[:1], labelLevel + 1
	}
	return nil, 0
}

func isUnreleased(heading string) bool {
	return strings.Contains(strings.ToLower(heading), "unreleased")
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func parseSection(text string) *section {
	all, open, inCode := lines(text), []*section{{}}, false
	for rest := all; len(rest) > 0; {
		if heading, level := headingAt(rest); level > 0 && !inCode {
			for open[len(open)-1].level >= level {
				open = open[:len(open)-1]
			}
			parent, child := open[len(open)-1], &section{heading: strings.Join(heading, ""), level: level}
			if i := len(all) - len(rest); i > 0 && isBlank(all[i-1]) {
				child.spacing = all[i-1]
			} else if i == 0 && len(rest) > len(heading) && isBlank(rest[len(heading)]) {
				child.spacing = rest[len(heading)]
			}
			parent.children, open, rest = append(parent.children, child), append(open, child), rest[len(heading):]
			continue
		}
		isFence := strings.HasPrefix(strings.TrimSpace(rest[0]), "```")
		open[len(open)-1].addLine(rest[0], inCode || isFence)
		inCode, rest = inCode != isFence, rest[1:]
	}
	return open[0]
}

func (s *section) addLine(line string, isCode bool) {
	last := len(s.entries) - 1
	switch {
	case last < 0 && isBlank(line):
		s.gap += line
	case last < 0 || !isCode && beginsEntry(line, s.entries[last]):
		s.entries = append(s.entries, line)
	default:
		s.entries[last] += line
	}
}

func beginsEntry(line, previous string) bool {
	_, blank := cutBlankEnd(previous)
	return !isBlank(line) && indent(line) <= indent(previous) && (blank != "" || listItem.MatchString(line))
}

// cutBlankEnd cuts the blank lines off the end of a text.
func cutBlankEnd(text string) (body, blank string) {
	all := lines(text)
	end := len(all)
	for end > 0 && isBlank(all[end-1]) {
		end--
	}
	return strings.Join(all[:end], ""), strings.Join(all[end:], "")
}

// add adds the entries and subsections of another section with the same heading. It returns false if that needs
// judgement.
func (s *section) add(other *section) bool {
	if !s.addEntries(other) {
		return false
	}
	own := s.children
	for _, child := range other.children {
		if i := slices.IndexFunc(own, func(c *section) bool { return sameWords(c.heading, child.heading) }); i < 0 {
			s.children = append(s.children, child)
		} else if !own[i].add(child) {
			return false
		}
	}
	// A heading must not follow a higher one that it did not stand under. What is unreleased stands above the releases.
	if len(own) > 0 && len(s.children) > len(own) {
		rank := func(c *section) int {
			if isUnreleased(c.heading) {
				return 2*c.level + 1
			}
			return 2 * c.level
		}
		slices.SortStableFunc(s.children, func(a, b *section) int { return rank(b) - rank(a) })
	}
	return true
}

// addEntries returns false if the other section's first entry would read as a part of this section's last entry.
func (s *section) addEntries(other *section) bool {
	added := s.newEntries(other.entries)
	if len(added) == 0 {
		return true
	}
	if len(s.entries) == 0 {
		s.gap, s.entries = other.gap, added
		return true
	}
	last := &s.entries[len(s.entries)-1]
	body, blank := cutBlankEnd(*last)
	isList := listItem.MatchString(body) && listItem.MatchString(added[0])
	switch {
	case indent(added[0]) > indent(body):
		return false
	case isList && !s.goesOn:
		// The blank lines only ended the list, so they move to its new end.
		end, itsBlank := cutBlankEnd(added[len(added)-1])
		*last, added[len(added)-1] = body, end+cmp.Or(blank, itsBlank)
	case blank == "":
		*last += other.gap
	}
	s.entries = append(s.entries, added...)
	return true
}

// newEntries leaves out the list items that the section has already, and an introduction that both begin with.
func (s *section) newEntries(entries []string) []string {
	same := 0
	for same < min(len(entries), len(s.entries)) && sameWords(entries[same], s.entries[same]) {
		same++
	}
	return slices.DeleteFunc(entries[same:], func(entry string) bool {
		return listItem.MatchString(entry) && slices.ContainsFunc(s.entries, func(own string) bool { return sameWords(own, entry) })
	})
}

func (s *section) lastHeading() string {
	if len(s.children) == 0 {
		return s.heading
	}
	return s.heading + s.children[len(s.children)-1].lastHeading()
}

func (s *section) String() string {
	text := s.heading + s.gap + strings.Join(s.entries, "")
	for _, child := range s.children {
		if _, blank := cutBlankEnd(text); blank == "" && text != "" {
			text += child.spacing
		}
		text += child.String()
	}
	return text
}
