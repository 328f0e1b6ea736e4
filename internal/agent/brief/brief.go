// Package brief writes the prompts that agents get, which are called briefs. [ForAttempt] writes the brief
// for working on a task, and [ForRoleRequest] the brief for planning, judging or reviewing. The package does
// no I/O.
//
// A brief is a list of sections, and each section is a template in templates/. Text that a person, an agent
// or a program wrote goes through the functions in quote.go. They limit its size, and keep it from looking
// like Symphony's own instructions. What people have told the run comes first in every prompt, before any text
// of an agent, and is never cut: see directions.go.
package brief

import (
	"embed"
	"math"
	"strings"
	"sync"
	"text/template"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/run"
)

// Brief is what an agent is told for one turn.
type Brief struct {
	// Instructions is the same for every turn of a role in one repository, so that a provider can cache it. A
	// new conversation gets Instructions and Prompt.
	Instructions, Prompt string
	// FollowUp is sent instead to a conversation that is continued.
	FollowUp string
	// LongTexts are the texts that did not fit.
	LongTexts []LongText
}

// Context holds what any brief can say about the repository. Each field may be empty.
type Context struct {
	// MaxTokens limits the size of the brief. Zero means no limit.
	MaxTokens int
	// LongTextDir is the folder for the files of [Brief.LongTexts].
	LongTextDir string
	Guide       Guide
	// Rules describes the architecture rules.
	Rules string
	// Packages describes the packages that are relevant to the agent.
	Packages string
	// Interfaces lists the interfaces that the agent's work is likely to build on.
	Interfaces string
	// Memories are what earlier runs and the docs say on the subject.
	Memories string
	// Confined is set if the agent works in a sandbox.
	Confined bool
	// Access is how the agent calls the team's tools, and MCPServers names the user's servers among them.
	Access     agent.ToolAccess
	MCPServers []string
}

// Guide is the repository's own instructions for agents, such as AGENTS.md. It may be empty.
type Guide struct {
	Name, Text string
	// Loaded is set if the agent sends the guide to its model by itself. The brief then only names the guide.
	Loaded bool
}

//go:embed templates
var templateFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(templateFuncs(maxText)).ParseFS(templateFiles, "templates/*"))
})

// templateFuncs returns the functions that templates call. Each quoted part is limited to room bytes.
func templateFuncs(room int) template.FuncMap {
	return template.FuncMap{
		"code": inlineCode, "trim": strings.TrimSpace, "hasOwnGoal": hasOwnGoal, "refusals": run.ExplainRefusals,
		"cannotBeDone": func() string { return run.CannotBeDone }, "maxQuestions": func() int { return run.MaxPlannerQuestions },
		"quote":    func(text string) string { return fence(Clip(text, room)) },
		"quoteAll": func(all []quotation) string { return quoteWithin(all, room) },
		"list":     func(names []string) string { return fence(Clip(onePerLine(names), room)) },
		"mail": func(t *run.Task, mail []run.MailSent, inbox string) string {
			return strings.Join(describeMail(t, mail, inbox, room), "\n\n")
		},
		"patch": func(diff string) string { return quotePatch(diff, room) },
		// The diff is a reviewer's main input, so it gets three times the room.
		"reviewed": func(diff string) string { return quotePatch(diff, 3*room) },
	}
}

// bytesPerToken overestimates the tokens in code and English, and is about right for Chinese.
const bytesPerToken = 3

// Tokens estimates the size of a text in tokens.
func Tokens(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }

// compose renders a brief within a limit in tokens. Zero means no limit. To fit, it cuts the longest parts
// first, and never drops a section. The instructions may use a fixed half of the limit, so that they stay
// the same from turn to turn.
func compose[Facts any](facts Facts, limit int, instructions, prompt, followUp []string) Brief {
	if limit == 0 {
		limit = math.MaxInt / bytesPerToken
	}
	b := Brief{Instructions: renderWithin(facts, limit/2, instructions)}
	limit -= Tokens(b.Instructions)
	b.Prompt, b.FollowUp = renderWithin(facts, limit, prompt), renderWithin(facts, limit, followUp)
	return b
}

// renderWithin renders the sections, and shortens the quoted parts until the text fits in limit tokens or
// the parts cannot get shorter.
func renderWithin[Facts any](facts Facts, limit int, sections []string) string {
	text := render(templates(), facts, sections)
	for room := maxText * 3 / 4; Tokens(text) > limit && room >= minShare; room = room * 3 / 4 {
		text = render(template.Must(templates().Clone()).Funcs(templateFuncs(room)), facts, sections)
	}
	return text
}

// render joins the named sections, and leaves out the empty ones.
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
