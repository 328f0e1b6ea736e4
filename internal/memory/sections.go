package memory

import (
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"
)

// passage is a section of a doc, or a comment.
type passage struct {
	title string
	line  int // the number of the first line, from 1
	lines []string
}

// chunks splits the passage into parts that fit an entry, and yields each with its line number. It splits
// between paragraphs where it can.
func (p passage) chunks() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		rest, line := strings.Join(p.lines, "\n"), p.line
		for strings.TrimSpace(rest) != "" {
			text := strings.TrimLeft(rest, " \t\n")
			line += strings.Count(rest[:len(rest)-len(text)], "\n")
			end := chunkEnd(text)
			if !yield(line, strings.TrimSpace(text[:end])) {
				return
			}
			rest, line = text[end:], line+strings.Count(text[:end], "\n")
		}
	}
}

func chunkEnd(text string) int {
	if len(text) <= maxText {
		return len(text)
	}
	for _, gap := range []string{"\n\n", "\n", " "} {
		if end := strings.LastIndex(text[:maxText], gap); end > maxText/3 {
			return end
		}
	}
	return len(strings.ToValidUTF8(text[:maxText], ""))
}

func isDoc(file string) bool {
	switch extension(file) {
	case ".md", ".mdx", ".markdown", ".rst", ".adoc", ".asciidoc":
		return true
	case ".txt", "": // Outside READMEs and doc folders, these are mostly data and build files.
		return strings.HasPrefix(path.Base(file), "README") ||
			extension(file) != "" && slices.ContainsFunc(strings.Split(file, "/"), func(dir string) bool { return dir == "doc" || dir == "docs" })
	}
	return false
}

var (
	// A heading is marked as in Markdown or AsciiDoc, or underlined.
	markedHeading = regexp.MustCompile(`^(?:#{1,6}|={1,6})[ \t]+(.*?)[ \t#]*$`)
	underline     = regexp.MustCompile(`^(={3,}|-{3,}|~{4,}|\^{3,})\s*$`)
	codeFence     = regexp.MustCompile("^\\s*(```+|~~~+)[^`]*$")
)

// sections splits a doc at its headings. Each section's title starts with the doc's first heading.
func sections(lines []string) []passage {
	found := []passage{{line: 1}}
	var docTitle, fence string
	begin := func(heading string, line int) {
		if docTitle == "" {
			docTitle = heading
		} else {
			heading = docTitle + " > " + heading
		}
		found = append(found, passage{title: heading, line: line})
	}
	for i, line := range lines {
		current := &found[len(found)-1]
		if fence != "" {
			if strings.HasPrefix(strings.TrimSpace(line), fence) {
				fence = ""
			}
		} else if heading := markedHeading.FindStringSubmatch(line); heading != nil {
			begin(heading[1], i+2)
			continue
		} else if n := len(current.lines); underline.MatchString(line) && endsInHeading(current.lines, line) {
			current.lines = current.lines[:n-1]
			begin(strings.TrimSpace(lines[i-1]), i+2)
			continue
		} else if mark := codeFence.FindStringSubmatch(line); mark != nil && (mark[1][0] == '`' || len(mark[1]) == 3) {
			fence = mark[1]
		}
		current.lines = append(current.lines, line)
	}
	return found
}

// endsInHeading reports whether the last of lines is a heading that below underlines. Such a heading comes
// first, after a blank line, or after an overline that equals below.
func endsInHeading(lines []string, below string) bool {
	n := len(lines)
	overlined := n > 1 && lines[n-2] == below && below != "---" // Two lines of --- enclose front matter.
	return n > 0 && strings.TrimSpace(lines[n-1]) != "" && (n == 1 || strings.TrimSpace(lines[n-2]) == "" || overlined)
}
