package delivery

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/report/commit"
)

// Limits in bytes. GitHub refuses a body of more than 65,536 characters.
const (
	maxBody     = 60_000
	maxEvidence = 3000
)

// zeroWidth is a zero-width space. After an "@", it keeps the name from being a mention.
const zeroWidth = "\u200b"

var (
	// On Linear, the address of a profile is a mention too.
	mention = regexp.MustCompile(`@|/profiles/`)
	markup  = regexp.MustCompile("[\\\\`*_~\\[\\]<>|&]")
)

// sanitize removes control characters from untrusted text, and keeps the text from mentioning anyone or
// closing an issue. Code blocks need this too, since a pull request's body may become a commit message.
func sanitize(text string) string {
	text = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, ansi.Strip(text))
	return mention.ReplaceAllString(commit.Disarm(text), "$0"+zeroWidth)
}

// escape sanitizes untrusted text, and escapes the characters that Markdown gives a meaning to.
func escape(text string) string { return markup.ReplaceAllString(sanitize(text), `\$0`) }

// inline formats untrusted text as part of a line, without any markup.
func inline(text string) string { return escape(strings.Join(strings.Fields(text), " ")) }

// quoted formats untrusted text as a block quote, in which only lists and headings work as markup.
func quoted(text string, limit int) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return "> " + strings.ReplaceAll(escape(clip(text, limit)), "\n", "\n> ")
}

// fenced formats a program's output as a code block.
func fenced(text string, limit int) string {
	if text = strings.Trim(text, "\n"); strings.TrimSpace(text) == "" {
		return ""
	}
	return brief.Quote(sanitize(clip(text, limit)))
}

// code formats a name as a code span that is safe in a table.
func code(name string) string {
	return "`" + strings.NewReplacer("`", "'", "|", "¦").Replace(sanitize(strings.Join(strings.Fields(clip(name, 300)), " "))) + "`"
}

// codes formats the first 20 names as code spans, and counts the rest.
func codes(names []string) string {
	const most = 20
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, code(name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}

// maxRows is the most rows in a list, so that a large plan fits in a comment.
const maxRows = 60

func lines(rows []string) string {
	if len(rows) > maxRows {
		rows = append(rows[:maxRows:maxRows], fmt.Sprintf("- and %d more", len(rows)-maxRows))
	}
	return strings.Join(rows, "\n")
}

// paragraphs joins the parts that are not empty with blank lines.
func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// clip shortens text to about limit bytes, by cutting out its middle.
func clip(text string, limit int) string { return brief.Clip(text, limit) }

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
