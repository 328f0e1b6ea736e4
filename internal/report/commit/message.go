// Package commit writes the messages of the commits that a run lands, in Conventional Commits form.
package commit

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/run"
)

const (
	width = 72
	// maxParagraph cuts an agent's long text, so that it does not fill the history.
	maxParagraph = 1500
	// maxRead is how many bytes of a goal are looked at.
	maxRead = 16 << 10
)

var (
	conventional = regexp.MustCompile(`^(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(\([^()]+\))?!?: \S`)
	// vague matches summaries that say nothing, such as "Update file".
	vague = regexp.MustCompile(`(?i)^(\w+(\([^()]+\))?: )?((update|change|edit|fix|modif[yi])(e?d|e?s)?( (the |a |some )?(files?|code|stuff|things|\S+\.\w+))?|done|wip|ok)?\.?$`)

	// closing matches the words by which GitHub and Linear close an issue, and the issue.
	closing = regexp.MustCompile(`(?i)\b((?:clos|resolv|complet)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?)(\s*:\s*|\s+)` +
		`((?:[\w.-]+/[\w.-]+)?#\d+|(?-i:[A-Z][A-Z0-9]*|gh)-\d+|https?://\S+/issues?/\S+)`)

	typeOfRole = map[string]string{"test": "test", "qa": "test", "build": "build", "dependency": "build"}
	typeOfVerb = map[string]string{
		"fix": "fix", "repair": "fix", "mend": "fix", "correct": "fix", "document": "docs", "test": "test",
		"refactor": "refactor", "rename": "refactor", "move": "refactor", "extract": "refactor", "upgrade": "build", "bump": "build",
	}
)

// AffectedOnly is the last trailer of a commit whose gates did not run in full.
const AffectedOnly = "Symphony-Gates: affected packages only"

// Message returns the message for tasks that land as one commit. The last task of a group builds on the
// others, so it gives the subject.
func Message(id run.ID, tasks []*run.Task, unverified []string) string {
	lead := tasks[len(tasks)-1]
	paragraphs := []string{subject(lead, cmp.Or(lead.Group, string(lead.ID)))}
	for _, t := range tasks {
		if about := summaryOf(t); t.Merge != nil {
			paragraphs = append(paragraphs, paragraph(aboutMerge(id, t, about)))
		} else if len(tasks) > 1 {
			paragraphs = append(paragraphs, paragraph(fmt.Sprintf("%s: %s", t.ID, about)))
		} else if !strings.Contains(strings.ToLower(paragraphs[0]), strings.ToLower(strings.TrimRight(about, "."))) {
			paragraphs = append(paragraphs, paragraph(about))
		}
		if _, why := account(t); why != "" {
			paragraphs = append(paragraphs, paragraph(why))
		}
	}
	trailers := "Symphony-Run: " + string(id)
	for _, t := range tasks {
		trailers += "\nSymphony-Task: " + string(t.ID)
	}
	return strings.Join(append(paragraphs, trailers+credits(tasks)+unverifiedTrailers(unverified)), "\n\n") + "\n"
}

// aboutMerge says what a merge brings in, and what had to be repaired.
func aboutMerge(id run.ID, t *run.Task, summary string) string {
	text := fmt.Sprintf("This brings %s, at %s, into %s. ", t.Merge.Name, t.Merge.Theirs.After.Short(), id.Branch())
	if len(t.Files()) == 0 {
		return text + "It needed no repair."
	}
	text += "It needed a repair in " + english.List(t.Files()) + "."
	if summary != t.Goal {
		text += " " + summary
	}
	return text
}

// Title returns one subject for a whole run, with a type and scope taken from the subjects of its commits.
func Title(goal string, subjects []string) string {
	first, _, _ := strings.Cut(english.Shorten(strings.TrimSpace(goal), maxRead), "\n")
	text := strings.TrimRight(oneLine(first), ".")
	if !conventional.MatchString(text) {
		verb, _, _ := strings.Cut(strings.ToLower(text), " ")
		kind, scope := typeAndScope(subjects)
		text = fmt.Sprintf("%s%s: %s", cmp.Or(typeOfVerb[verb], kind), scope, lowerFirst(text))
	}
	return ansi.Truncate(Disarm(text), width, "…")
}

// typeAndScope returns the most significant type among subjects, and the scope that more than half of them
// have, if any.
func typeAndScope(subjects []string) (kind, scope string) {
	kinds, scopes := map[string]bool{}, map[string]int{}
	for _, subject := range subjects {
		if parts := conventional.FindStringSubmatch(subject); parts != nil {
			kinds[parts[1]] = true
			if scopes[parts[2]]++; 2*scopes[parts[2]] > len(subjects) {
				scope = parts[2]
			}
		}
	}
	for _, kind := range []string{"feat", "fix", "perf", "refactor", "build", "ci", "test", "docs"} {
		if kinds[kind] {
			return kind, scope
		}
	}
	return "chore", scope
}

// Revert describes the commit that undoes a run's landings.
func Revert(id run.ID, parts []run.Part, unverified []string) string {
	text := "revert: undo the finished tasks of " + string(id) + "\n\nA task failed, and its plan says to compensate.\n\nSymphony-Run: " + string(id)
	for _, part := range parts {
		text += "\nSymphony-Reverts: " + string(part.Change.Before)
	}
	return text + unverifiedTrailers(unverified) + "\n"
}

// KeptBoth returns a trailer line for each file in which a merge kept the insertions of both sides.
func KeptBoth(files []string) (text string) {
	for _, file := range files {
		text += "Symphony-Kept-Both: " + Disarm(oneLine(file)) + "\n"
	}
	return text
}

func unverifiedTrailers(gates []string) (text string) {
	for _, gate := range gates {
		text += "\nSymphony-Unverified: " + oneLine(gate)
	}
	return text
}

// account returns what the author of a task's work says it does, and why. A person's note is seldom a subject, so
// its first line counts as the summary only if it has the form of one.
func account(t *run.Task) (summary, why string) {
	if t.LastEnded().Author.Person == "" {
		return t.Report().Summary, t.Report().Why
	}
	if first, rest, _ := strings.Cut(t.Output(), "\n"); conventional.MatchString(first) {
		return first, strings.TrimSpace(rest)
	}
	return "", strings.TrimSpace(t.Output())
}

func summaryOf(t *run.Task) string {
	summary, _ := account(t)
	if summary = strings.TrimSpace(summary); !vague.MatchString(summary) {
		return summary
	}
	return english.Shorten(strings.TrimSpace(t.Goal), maxRead)
}

func subject(t *run.Task, scope string) string {
	first, _, _ := strings.Cut(summaryOf(t), "\n")
	text := strings.TrimRight(Disarm(oneLine(first)), ".")
	if t.Merge != nil {
		text = "chore: merge " + t.Merge.Name
	}
	if !conventional.MatchString(text) {
		verb, _, _ := strings.Cut(strings.ToLower(text), " ")
		scope = strings.NewReplacer("(", "", ")", "").Replace(oneLine(scope))
		text = fmt.Sprintf("%s(%s): %s", cmp.Or(typeOfRole[t.Role], typeOfVerb[verb], "feat"), ansi.Truncate(scope, width/2, ""), lowerFirst(text))
	}
	return ansi.Truncate(text, width, "…")
}

// Disarm keeps text from closing an issue when it is merged: "fixes #1" becomes "fixes (#1)".
func Disarm(text string) string { return closing.ReplaceAllString(text, "$1$2($3)") }

// lowerFirst lowers the first letter, except in words such as "API".
func lowerFirst(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if second, _ := utf8.DecodeRuneInString(text[size:]); size == 0 || unicode.IsUpper(second) {
		return text
	}
	return string(unicode.ToLower(first)) + text[size:]
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(ansi.Strip(text), func(r rune) bool { return unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Bidi_Control) }), " ")
}

// paragraph wraps text, and changes anything in it that could pass for one of Symphony's trailers.
func paragraph(text string) string {
	text = strings.ReplaceAll(Disarm(oneLine(text)), "Symphony-", "Symphony ")
	return ansi.Wordwrap(ansi.Truncate(text, maxParagraph, "…"), width, "")
}
