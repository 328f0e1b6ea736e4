package role_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

const userTools = `
tools: {migrate: {run: ./migrate}}
mcpServers: {jira: {command: [jira-mcp]}}
`

func load(t *testing.T, settings string) (role.Registry, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), config.FileName)
	if err := os.WriteFile(path, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := config.Load(path, true)
	if err != nil {
		t.Fatal(err)
	}
	return role.New(s)
}

func mustLoad(t *testing.T, settings string) role.Registry {
	t.Helper()
	roles, err := load(t, settings)
	if err != nil {
		t.Fatal(err)
	}
	return roles
}

func hasFourParts(prompt string) bool {
	return regexp.MustCompile(`(?s)^## Who you are\n\n\w.+## Your inputs\n\n\w.+## Your output\n\n\w.+## Your limits\n\n\w`).MatchString(prompt)
}

func TestBuiltInRoles(t *testing.T) {
	writers := strings.Fields("architect developer db api frontend ui build dependency test qa")
	readers := strings.Fields("planner reviewer red-team security performance accessibility judge")
	roles := mustLoad(t, userTools)
	if len(roles) != len(writers)+len(readers) {
		t.Errorf("there are %d roles", len(roles))
	}
	for _, name := range slices.Concat(writers, readers) {
		r, writes := roles[name], slices.Contains(writers, name)
		if r.Name != name || r.GoodAt == "" || r.Agent != config.DefaultAgent || r.ReadOnly == writes || !hasFourParts(r.Prompt) {
			t.Errorf("role %s is %+v", name, r)
		}
		if got := r.Policy(nil); !got.Read || got.Write != writes || got.Shell != writes {
			t.Errorf("role %s has the policy %+v", name, got)
		}
		if slices.Contains(r.Tools, role.AddTask) != writes || slices.Contains(r.Tools, "migrate") || slices.Contains(r.Tools, "jira") {
			t.Errorf("role %s has the tools %q", name, r.Tools)
		}
	}
}

func TestReviewersRunCommandsUnlessTheirToolsAreListed(t *testing.T) {
	roles := mustLoad(t, "roles: {security: {tools: [read]}, performance: {tools: [read, shell]}, red-team: {paths: [api]}}")
	all := agent.Policy{Read: true, Write: true, Shell: true, Throwaway: true}
	for name, want := range map[string]agent.Policy{
		"reviewer": all, "red-team": all, "judge": all, "dependency": all,
		"performance": {Read: true, Shell: true, Throwaway: true},
		"security":    {Read: true, ReadOnly: true},
		"planner":     {Read: true, ReadOnly: true},
	} {
		if got := roles[name].AnswerPolicy(); !reflect.DeepEqual(got, want) {
			t.Errorf("role %s has the policy %+v", name, got)
		}
	}
}

func TestSettingsOverrideOnlyWhatTheySet(t *testing.T) {
	want := mustLoad(t, "")["api"]
	want.Agent, want.LastAgent, want.Paths, want.Subscribe = "cheap", "default", glob.Set{"api/**"}, []string{"schema.changed"}
	roles := mustLoad(t, `
agents: {cheap: codex}
roles: {api: {agent: cheap, lastAgent: default, paths: [api/**], subscribe: [schema.changed]}}`)
	if !reflect.DeepEqual(roles["api"], want) {
		t.Errorf("got %+v, want %+v", roles["api"], want)
	}
	rule := roles.Rules()["api"]
	if rule.Agent != "cheap" || rule.LastAgent != "default" || !slices.Equal(rule.Paths, want.Paths) || !slices.Equal(rule.Subscribe, want.Subscribe) {
		t.Errorf("the rules get %+v", rule)
	}
}

func TestUsersRoles(t *testing.T) {
	roles := mustLoad(t, userTools+`
review: {task: [legal, dependency]}
roles:
  docs: {goodAt: "manuals and {name} tags."}
  legal: {}
  support: {prompt: Be kind., tools: [read, team, send, migrate, jira.search]}
  mute: {tools: []}`)
	if r := roles["docs"]; r.ReadOnly || !hasFourParts(r.Prompt) || !strings.Contains(r.Prompt, "the docs specialist") || !strings.Contains(r.Prompt, ": manuals and {name} tags.\n") {
		t.Errorf("docs is %+v", r)
	}
	if r := roles["legal"]; !r.ReadOnly || r.Policy(nil).Write || !hasFourParts(r.Prompt) || !strings.Contains(r.Prompt, "Fix nothing yourself") {
		t.Errorf("a role named in review is %+v", r)
	}
	if roles["dependency"].ReadOnly {
		t.Error("reviewing took away the dependency role's right to write as a task")
	}
	if r := roles["support"]; r.Prompt != "Be kind." || len(r.Tools) != 18 || !reflect.DeepEqual(r.Policy(nil), agent.Policy{Read: true}) {
		t.Errorf("support is %+v", r)
	}
	if tools := roles["mute"].Tools; len(tools) > 0 {
		t.Errorf("an empty list gave %q", tools)
	}
}

func TestRefusals(t *testing.T) {
	for settings, want := range map[string]string{
		"roles:\n  db:\n    tools:\n    - read\n    - migrat" + userTools: `:5: role "db": unknown tool "migrat" (did you mean "migrate"?)`,
		"roles: {db: {tools: [jirra.search]}}" + userTools:                `:1: role "db": unknown MCP server "jirra" (did you mean "jira"?)`,
		"roles: {db: {tools: [jira.]}}" + userTools:                       `unknown tool "jira."`,
		"review:\n  final:\n  - security\n  - redteem":                    `:4: "review": unknown role "redteem" (did you mean "red-team"?)`,
		"review:\n  task: [developer]":                                    `:2: role "developer" can write, so it cannot review`,
		"review: {task: [judge]}":                                         `role "judge" gives no findings`,
		"roles:\n  reviewer:\n    readOnly: false":                        `:3: role "reviewer" can write, so it cannot review`,
		"review: {task: [legal]}\nroles: {legal: {tools: [write]}}":       `:2: role "legal" is read-only`,
		"roles: {planner: {readOnly: false}}":                             `role "planner" only answers`,
		"tools:\n  send: {run: mail}":                                     `:2: "tools": the name "send" belongs to another tool`,
		"mcpServers: {team: {command: [x]}}":                              `the name "team" belongs to another tool`,
		"tools: {a: {run: x}}\nmcpServers: {a: {command: [x]}}":           `:2: "mcpServers": the name "a" belongs to another tool`,
	} {
		if _, err := load(t, settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %s", settings, err, want)
		}
	}
}

func TestTaskNarrowsItsRole(t *testing.T) {
	r := role.Role{Tools: []string{"read", "write", "send", "jira", "wiki.search"}}
	for _, v := range []struct{ task, want []string }{
		{nil, r.Tools},
		{[]string{}, nil},
		{[]string{"shell", "read"}, []string{"read"}},
		{[]string{"team"}, []string{"send"}},
		{[]string{"jira.search", "wiki"}, []string{"wiki.search", "jira.search"}},
	} {
		if got := r.ToolsFor(v.task); !slices.Equal(got, v.want) {
			t.Errorf("a task with %q has %q, want %q", v.task, got, v.want)
		}
	}
	if r.ReadOnly = true; r.Policy(nil).Write {
		t.Error("a read-only role may write")
	}
}

func TestTaskHasExactlyWhatBothAllow(t *testing.T) {
	tools := []string{"read", "shell", "send", "migrate", "jira.search", "jira.close"}
	lists := rapid.SliceOfDistinct(rapid.SampledFrom(append(tools, "jira")), rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		r, task := role.Role{Tools: lists.Draw(t, "role")}, append([]string{}, lists.Draw(t, "task")...)
		for _, tool := range tools {
			if got := role.Grants(r.ToolsFor(task), tool); got != (role.Grants(r.Tools, tool) && role.Grants(task, tool)) {
				t.Fatalf("%s is granted: %v", tool, got)
			}
		}
	})
}

func TestPlansAreCheckedAgainstRoles(t *testing.T) {
	vocabulary := run.Rules{Roles: mustLoad(t, "").Rules()}.Vocabulary()
	task := plan.Task{ID: "a", Goal: "Look", Role: "reviewer", Tools: []string{"read", "team"}}
	if err := plan.Validate([]plan.Task{task}, vocabulary); err != nil {
		t.Error(err)
	}
	if task.Tools = []string{"shell"}; plan.Validate([]plan.Task{task}, vocabulary) == nil {
		t.Error("a task gained a tool that its role lacks")
	}
}
