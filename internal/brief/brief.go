// Package brief writes what an agent is told. It does no I/O.
//
// A brief is a list of sections, each a template in templates/. Whatever a
// person, an agent or a program wrote goes through the functions of quote.go,
// so it is bounded and cannot pass for Symphony's own words.
package brief

import (
	"embed"
	"strings"
	"sync"
	"text/template"
)

// Brief is what an agent is told for one turn.
type Brief struct {
	// Instructions is the same for every turn of a role in one repository, so
	// that a provider can cache it. A new conversation gets it and Prompt.
	Instructions, Prompt string
	// FollowUp is all that a continued conversation gets.
	FollowUp string
}

// Guide is the repository's AGENTS.md or CLAUDE.md. It may be empty.
type Guide struct{ Name, Text string }

//go:embed templates
var templateFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"code": code, "quote": Quote, "quoteAll": quoteAll, "list": list, "trim": strings.TrimSpace,
		"patch":    func(diff string) string { return patch(diff, maxText) },
		"reviewed": func(diff string) string { return patch(diff, maxReviewed) },
	}).ParseFS(templateFiles, "templates/*"))
})

// render joins the named sections, leaving out those with nothing to say.
func render[Facts any](facts Facts, sections ...string) string {
	var parts []string
	for _, name := range sections {
		var section strings.Builder
		if err := templates().ExecuteTemplate(&section, name, facts); err != nil {
			panic(err) // The golden tests run every line of the templates.
		}
		if text := strings.TrimSpace(section.String()); text != "" {
			parts = append(parts, text+"\n")
		}
	}
	return strings.Join(parts, "\n")
}
