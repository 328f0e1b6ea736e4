package role

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/document"
)

// New returns the built-in roles, merged with the roles in the settings. Its error gives the line of each
// problem in the settings.
func New(s config.Settings) (Registry, error) {
	roles := Registry{}
	for _, name := range slices.Concat(names(builtIn), names(s.Roles)) {
		roles[name] = resolve(name, s)
	}
	v := validator{settings: s, roles: roles}
	v.validateToolNames("tools", names(s.Tools), nil)
	v.validateToolNames("mcpServers", names(s.MCPServers), names(s.Tools))
	for _, name := range names(s.Roles) {
		v.validateRole(roles[name], s.Roles[name].Tools)
	}
	v.validateReviewers("task", s.Review.Task)
	v.validateReviewers("final", s.Review.Final)
	if err := errors.Join(v.problems...); err != nil {
		return nil, err
	}
	return roles, nil
}

// resolve returns the named role: its settings, with the built-in or generic defaults for the rest.
func resolve(name string, s config.Settings) Role {
	given := s.Roles[name]
	base, known := builtIn[name]
	r := Role{
		Name:   name,
		GoodAt: cmp.Or(strings.TrimSpace(given.GoodAt), base.GoodAt, "the work that its name suggests"),
		Agent:  cmp.Or(given.Agent, config.DefaultAgent), LastAgent: given.LastAgent,
		Paths: given.Paths, Subscribe: given.Subscribe,
		ReadOnly: base.ReadOnly || !known && slices.Contains(slices.Concat(s.Review.Task, s.Review.Final), name),
	}
	if given.ReadOnly != nil {
		r.ReadOnly = *given.ReadOnly
	}
	r.Prompt = cmp.Or(strings.TrimSpace(given.Prompt), strings.TrimSpace(defaultPrompt(r)))
	r.Tools = defaultTools(r.ReadOnly)
	if given.Tools != nil {
		r.Tools, r.toolsListed = expandTeam(given.Tools), true
	}
	return r
}

// A validator collects the problems with roles and tools in the settings.
type validator struct {
	settings config.Settings
	roles    Registry
	problems []error
}

func (v *validator) addProblem(at []string, format string, args ...any) {
	v.problems = append(v.problems, v.settings.ErrorAt(at, format, args...))
}

// validateToolNames rejects a user's tool or MCP server whose name is already in use, so that each name in a
// role's list of tools has one meaning.
func (v *validator) validateToolNames(key string, defined, taken []string) {
	for _, name := range defined {
		if name == Team || IsBuiltInTool(name) || slices.Contains(taken, name) {
			v.addProblem([]string{key, name}, "%q: the name %q belongs to another tool; choose a different one", key, name)
		}
	}
}

func (v *validator) validateRole(r Role, listed []string) {
	if !r.TakesTasks() && !r.ReadOnly {
		v.addProblem([]string{"roles", r.Name, "readOnly"}, `role %q only answers, and cannot write; remove "readOnly"`, r.Name)
	}
	known := slices.Concat(builtInTools, []string{Team}, names(v.settings.Tools), names(v.settings.MCPServers))
	for i, tool := range listed {
		at := []string{"roles", r.Name, "tools", strconv.Itoa(i)}
		// An MCP server's tools are not known until it runs, so any name after the dot is accepted.
		server, member, dotted := strings.Cut(tool, ".")
		_, serves := v.settings.MCPServers[server]
		switch {
		case dotted && !serves:
			v.addProblem(at, `role %q: unknown MCP server %.60q%s; define it under "mcpServers"`, r.Name, server, document.Suggest(server, names(v.settings.MCPServers)))
		case member == "" && !slices.Contains(known, tool):
			v.addProblem(at, "role %q: unknown tool %.60q%s", r.Name, tool, document.SuggestOrList(tool, known))
		case tool == Write && r.ReadOnly:
			v.addProblem(at, "role %q is read-only, as every reviewing role is; remove the tool %q", r.Name, Write)
		}
	}
}

func (v *validator) validateReviewers(key string, listed []string) {
	eligible := slices.DeleteFunc(names(v.roles), func(name string) bool { return !v.roles[name].mayReview() })
	for i, name := range listed {
		at := []string{"review", key, strconv.Itoa(i)}
		switch r, known := v.roles[name]; {
		case !known:
			v.addProblem(at, `"review": unknown role %.60q%s`, name, document.SuggestOrList(name, eligible))
		case !r.TakesTasks():
			v.addProblem(at, `"review": role %q gives no findings; choose from %s`, name, strings.Join(eligible, ", "))
		case !r.mayReview():
			// A default reviewer is not listed under "review", so point at the line that lets it write.
			if v.settings.Roles[name].ReadOnly != nil {
				at = []string{"roles", name, "readOnly"}
			}
			v.addProblem(at, `role %q can write, so it cannot review; give it "readOnly: true", or take it out of "review"`, name)
		}
	}
}

func (r Role) mayReview() bool { return r.TakesTasks() && (r.ReadOnly || r.Name == dependencyRole) }

func names[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
