package manual

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/shell"

	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/cli"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/config/schema"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/plan/workflow"
	"github.com/symphony/symphony/internal/run"
)

var update = flag.Bool("update", false, "rewrite the generated files")

const root = "../.."

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files := map[string]string{"docs/reference.md": Reference()}
	for _, name := range schema.Names {
		data, err := json.MarshalIndent(schema.Of(name), "", " ")
		check(t, err)
		files["schemas/"+name+".json"] = string(data) + "\n"
		for _, key := range keysOf(schema.Of(name), "") {
			if key.meaning == "" {
				t.Errorf("internal/config/schema/keys.txt lacks %s, of a %s", key.name, name)
			}
		}
	}
	for name, want := range files {
		if *update {
			check(t, os.WriteFile(filepath.Join(root, name), []byte(want), 0o644))
		}
		if got, _ := os.ReadFile(filepath.Join(root, name)); string(got) != want {
			t.Errorf("%s is out of date: run `go test ./tools/manual -update`", name)
		}
	}
}

// read returns the text of each file that some patterns match, by its path.
func read(t *testing.T, patterns ...string) map[string]string {
	texts := map[string]string{}
	for _, pattern := range patterns {
		files, _ := filepath.Glob(filepath.Join(root, pattern))
		if len(files) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			check(t, err)
			texts[file] = string(text)
		}
	}
	return texts
}

func pages(t *testing.T) map[string]string {
	return read(t, "README.md", "docs/*.md", "examples/README.md", "examples/*/README.md")
}

var (
	localLink = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInID   = regexp.MustCompile(`[^\w -]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for page, text := range all {
		for _, link := range localLink.FindAllStringSubmatch(text, -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(target)
			if err != nil || anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(all[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notInID.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: %s leads nowhere", page, link[0][1:])
			}
		}
	}
}

var commandLine = regexp.MustCompile(`(?m)^(?: {4}|ExecStart=\S*/)?symphony ([a-z][^#|<>&\n]*)`)

func TestCommandLinesAreAccepted(t *testing.T) {
	lines := 0
	for page, text := range pages(t) {
		for _, line := range commandLine.FindAllStringSubmatch(text, -1) {
			words, err := shell.Fields(line[1], func(string) string { return "value" })
			var cmd *cobra.Command
			if err == nil {
				program := cli.Root()
				program.InitDefaultCompletionCmd()
				cmd, words, err = program.Find(words)
			}
			if err == nil {
				err = cmd.ParseFlags(words)
			}
			if err == nil {
				err = cmd.ValidateArgs(cmd.Flags().Args())
			}
			if lines++; err != nil {
				t.Errorf("%s: %s: %v", page, line[0], err)
			}
		}
	}
	if lines == 0 {
		t.Error("no command line was found")
	}
}

var yamlExample = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// Each is read by Symphony, and held to its schema, as the files of the examples are.
func TestExamplesLoadAndFitTheirSchemas(t *testing.T) {
	examples := read(t, "examples/*/symphony.yaml", "internal/plan/workflow/builtin/*.yaml")
	for page, text := range pages(t) {
		for _, example := range yamlExample.FindAllStringSubmatch(text, -1) {
			examples[page+"\n"+example[1]] = example[1]
		}
	}
	roles, err := role.New(config.Defaults())
	check(t, err)
	vocabulary := run.Rules{Roles: roles.Rules()}.Vocabulary()
	vocabulary.Goal = "A goal"
	vocabulary.Workflows, err = workflow.Load(os.DirFS(t.TempDir()), vocabulary)
	check(t, err)
	for where, text := range examples {
		var value map[string]any
		check(t, yaml.Unmarshal([]byte(text), &value))
		kind := "settings"
		switch {
		case value["steps"] != nil:
			kind = "workflow"
			_, err = document.Read("example", []byte(text), new(plan.Workflow))
		case value["tasks"] != nil:
			kind = "plan"
			_, err = plan.Parse("example", []byte(text), vocabulary)
		default:
			_, err = config.Parse("example", []byte(text))
		}
		if err == nil {
			err = validate(t, kind, value)
		}
		if err != nil {
			t.Errorf("%s: %v", where, err)
		}
	}
}

func validate(t *testing.T, kind string, value map[string]any) error {
	resolved, err := schema.Of(kind).Resolve(nil)
	check(t, err)
	return resolved.Validate(value)
}

func TestSchemasRefuseMistakes(t *testing.T) {
	for text, kind := range map[string]string{
		"agentsAtOnce: 2": "settings", "parallel: many": "settings", "agents: {default: {use: clod}}": "settings", "gates: [{rn: make}]": "settings",
		"goal: no tasks": "plan", "tasks: [{id: a, goal: g, onFailure: shrug}]": "plan",
	} {
		var value map[string]any
		check(t, yaml.Unmarshal([]byte(text), &value))
		if validate(t, kind, value) == nil {
			t.Errorf("%s passes for a %s", text, kind)
		}
	}
}
