// Package starter writes a repository's first symphony.yaml, from what has been found in it.
package starter

import (
	_ "embed"
	"slices"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v4"

	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/config/schema"
)

// Facts are what `symphony init` has found out about a repository and its machine.
type Facts struct {
	// Agent is the agent program that is installed, if any.
	Agent string
	gatespec.Toolchain
	Packages []manifest.Package
	// Copy lists ignored files that the project seems to need.
	Copy []string
}

// Untested reports whether the repository's only tests were left out of the gates.
// A list of the other gates would then let commits land untested.
func (f Facts) Untested() bool {
	return slices.ContainsFunc(f.Problems, func(problem gatespec.Problem) bool { return problem.OnlyTests })
}

// maxListed keeps the file short. A longer list is not written, so each run detects it anew.
const maxListed = 8

//go:embed symphony.yaml.tmpl
var text string

var layout = template.Must(template.New("").Funcs(template.FuncMap{
	"yaml":    quote,
	"list":    list,
	"comment": func(text string) string { return strings.Join(strings.Fields(text), " ") },
	"long":    func(n int) bool { return n > maxListed },
}).Parse(text))

// Settings returns the text of symphony.yaml.
func Settings(f Facts) (string, error) {
	var out strings.Builder
	err := layout.Execute(&out, struct {
		Facts
		Schema  string
		Roles   []role
		Guarded []guard
	}{f, schema.URL("settings"), roles(f.Packages), guards(f.Packages)})
	return out.String(), err
}

// list formats texts as a YAML list on one line.
func list(texts []string) (string, error) {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, text := range texts {
		n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text})
	}
	data, err := yaml.Dump(n, yaml.WithLineWidth(-1))
	return strings.TrimSpace(string(data)), err
}

// quote formats a text as one YAML value that is also safe inside a one-line list.
func quote(text string) (string, error) {
	listed, err := list([]string{text})
	return strings.TrimSuffix(strings.TrimPrefix(listed, "["), "]"), err
}
