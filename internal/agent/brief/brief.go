// Package brief writes what an agent is told. It does no I/O.
//
// A brief is a list of sections, each a template in templates/. Whatever a
// person, an agent or a program wrote goes through the functions of quote.go,
// so it is bounded and cannot pass for Symphony's own words.
package brief

import (
	"embed"
	"math"
	"strings"
	"sync"
	"text/template"

	"github.com/symphony/symphony/internal/run"
)

// Brief is what an agent is told for one turn.
type Brief struct {
	// Instructions is the same for every turn of a role in one repository, so
	// that a provider can cache it. A new conversation gets it and Prompt.
	Instructions, Prompt string
	// FollowUp is all that a continued conversation gets.
	FollowUp string
}

// Context is what any brief can say of the repository. Each part may be empty.
type Context struct {
	// MaxTokens bounds the brief, in tokens.
	MaxTokens int
	Guide     Guide
	// Rules are the architecture rules, in words.
	Rules string
	// Packages describes the packages that concern the agent.
	Packages string
	// Interfaces are those that its work is likely to build on.
	Interfaces string
	// Memories are what earlier runs and the docs say on the subject.
	Memories string
	// Confined says that the agent works in a sandbox.
	Confined bool
}

// Guide is the repository's AGENTS.md or CLAUDE.md. It may be empty.
type Guide struct{ Name, Text string }

//go:embed templates
var templateFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(quoting(maxText)).ParseFS(templateFiles, "templates/*"))
})

// quoting returns the templates' functions, for parts of at most room bytes each.
func quoting(room int) template.FuncMap {
	return template.FuncMap{
		"code": code, "trim": strings.TrimSpace, "hasOwnGoal": hasOwnGoal, "refusals": run.ExplainRefusals,
		"quote":    func(text string) string { return fence(Clip(text, room)) },
		"quoteAll": func(all []quotation) string { return quoteWithin(all, room) },
		"list":     func(names []string) string { return fence(Clip(lines(names), room)) },
		"mail":     func(t *run.Task, mail []run.MailSent) string { return mailWithin(t, mail, room) },
		"patch":    func(diff string) string { return patch(diff, room) },
		// The change is all of a reviewer's work, so it gets more.
		"reviewed": func(diff string) string { return patch(diff, 3*room) },
	}
}

// bytesPerToken errs on the safe side for code and English, and is about right for Chinese.
const bytesPerToken = 3

// Tokens estimates the size of a text in tokens.
func Tokens(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }

// compose renders a brief within a limit in tokens, where zero is none. To fit,
// the longest parts are cut first and no section is dropped. The instructions
// have a fixed share, so that they stay the same from turn to turn.
func compose[Facts any](facts Facts, limit int, instructions, prompt, followUp []string) Brief {
	if limit == 0 {
		limit = math.MaxInt / bytesPerToken
	}
	b := Brief{Instructions: fit(facts, limit/2, instructions)}
	limit -= Tokens(b.Instructions)
	b.Prompt, b.FollowUp = fit(facts, limit, prompt), fit(facts, limit, followUp)
	return b
}

func fit[Facts any](facts Facts, limit int, sections []string) string {
	text := render(templates(), facts, sections)
	for room := maxText * 3 / 4; Tokens(text) > limit && room >= minShare; room = room * 3 / 4 {
		text = render(template.Must(templates().Clone()).Funcs(quoting(room)), facts, sections)
	}
	return text
}

// render joins the named sections, leaving out those with nothing to say.
func render[Facts any](t *template.Template, facts Facts, sections []string) string {
	var parts []string
	for _, name := range sections {
		var section strings.Builder
		if err := t.ExecuteTemplate(&section, name, facts); err != nil {
			panic(err) // The golden tests run every line of the templates.
		}
		if text := strings.TrimSpace(section.String()); text != "" {
			parts = append(parts, text+"\n")
		}
	}
	return strings.Join(parts, "\n")
}
