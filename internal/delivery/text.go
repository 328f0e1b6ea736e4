package delivery

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/report/commit"
)

// Limits in bytes. GitHub refuses a body of more than 65,536 characters.
const (
	maxBody     = 60_000
	maxEvidence = 3000
)

const zeroWidth = "\u200b"

var (
	// A Linear profile's address is a mention too.
	mention = regexp.MustCompile(`@|/profiles/`)
	markup  = regexp.MustCompile("[\\\\`*_~\\[\\]<>|&]")
)

// inert keeps others' text from mentioning anyone or closing an issue. That
// goes for code too, since a pull request's text may become a commit message.
func inert(text string) string {
	text = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, ansi.Strip(text))
	return mention.ReplaceAllString(commit.Disarm(text), "$0"+zeroWidth)
}

func escape(text string) string { return markup.ReplaceAllString(inert(text), `\$0`) }

var unescape = regexp.MustCompile(`\\(.)|` + zeroWidth)

// mask takes the secrets out of text that is about to be posted, in which [escape] or [inert] may have changed their spelling.
func (d *Reconciler) mask(text string) string {
	for _, found := range d.Masker.SecretsIn(unescape.ReplaceAllString(text, "$1")) {
		text = strings.NewReplacer(escape(found), escape(secret.Masked), inert(found), secret.Masked).Replace(text)
	}
	return d.Masker.Mask(text)
}

// inline shows others' text within a line of ours.
func inline(text string) string { return escape(strings.Join(strings.Fields(text), " ")) }

// quoted shows others' text as a block, in which it has no markup but lists and headings.
func quoted(text string, limit int) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return "> " + strings.ReplaceAll(escape(clip(text, limit)), "\n", "\n> ")
}

// fenced shows a program's output.
func fenced(text string, limit int) string {
	if text = strings.Trim(text, "\n"); strings.TrimSpace(text) == "" {
		return ""
	}
	return brief.Quote(inert(clip(text, limit)))
}

// code shows a name.
func code(name string) string {
	return "`" + strings.NewReplacer("`", "'", "|", "¦").Replace(inert(strings.Join(strings.Fields(clip(name, 300)), " "))) + "`"
}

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

// maxRows keeps a large plan within the size of a comment.
const maxRows = 60

func lines(rows []string) string {
	if len(rows) > maxRows {
		rows = append(rows[:maxRows:maxRows], fmt.Sprintf("- and %d more", len(rows)-maxRows))
	}
	return strings.Join(rows, "\n")
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func clip(text string, limit int) string { return brief.Clip(text, limit) }

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
