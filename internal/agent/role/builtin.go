package role

import (
	"embed"
	"strings"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// dependencyRole is the only role that may both write code and review.
const dependencyRole = "dependency"

var builtIn = Registry{
	plan.DefaultRole: {GoodAt: "any code change that needs no specialist, or that spans several layers"},
	"architect":      {GoodAt: "contracts, shared types and module boundaries that other tasks build on"},
	"db":             {GoodAt: "schemas, migrations, queries and the data access layer"},
	"api":            {GoodAt: "endpoints, services, validation and authorisation on the server"},
	"frontend":       {GoodAt: "pages, routing, client state and calls to the API"},
	"ui":             {GoodAt: "components, layout and styling, also from a mock-up"},
	"build":          {GoodAt: "build scripts, workspace configuration, packaging and CI"},
	dependencyRole:   {GoodAt: "adding, upgrading and aligning third-party libraries"},
	"test":           {GoodAt: "unit and integration tests, also ahead of the code that they cover"},
	"qa":             {GoodAt: "end-to-end and acceptance tests of the assembled product"},

	"reviewer":      {ReadOnly: true, GoodAt: "reading code for defects, and answering questions about it"},
	"red-team":      {ReadOnly: true, GoodAt: "finding the inputs and orderings that break a change"},
	"security":      {ReadOnly: true, GoodAt: "auditing code for vulnerabilities"},
	"performance":   {ReadOnly: true, GoodAt: "finding code that is slow or wasteful at scale"},
	"accessibility": {ReadOnly: true, GoodAt: "auditing interfaces for keyboard and screen reader use"},

	run.PlannerRole: {ReadOnly: true, GoodAt: "turning a goal into tasks"},
	run.JudgeRole:   {ReadOnly: true, GoodAt: "deciding whether work meets one stated criterion"},
}

//go:embed prompts
var prompts embed.FS

// defaultPrompt returns the prompt of a built-in role. For a role that the user defined, it fills in a
// generic prompt.
func defaultPrompt(r Role) string {
	file := "prompts/custom/writing.md"
	if _, ok := builtIn[r.Name]; ok {
		file = "prompts/" + r.Name + ".md"
	} else if r.ReadOnly {
		file = "prompts/custom/read-only.md"
	}
	text, err := prompts.ReadFile(file)
	if err != nil {
		panic(err) // A test reads every prompt.
	}
	return strings.NewReplacer("{name}", r.Name, "{goodAt}", strings.TrimRight(r.GoodAt, ". \n")).Replace(string(text))
}
