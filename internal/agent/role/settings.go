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

// New returns the built-in roles, overlaid with those of the settings. Its
// error names the line of each problem.
func New(s config.Settings) (Registry, error) {
	roles := Registry{}
	for _, name := range slices.Concat(names(builtIn), names(s.Roles)) {
		roles[name] = resolve(name, s)
	}
	c := checker{settings: s, roles: roles}
	c.reserved("tools", names(s.Tools), nil)
	c.reserved("mcpServers", names(s.MCPServers), names(s.Tools))
	for _, name := range names(s.Roles) {
		c.role(roles[name], s.Roles[name].Tools)
	}
	c.reviewers("task", s.Review.Task)
	c.reviewers("final", s.Review.Final)
	if err := errors.Join(c.problems...); err != nil {
		return nil, err
	}
	return roles, nil
}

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
		r.Tools = expand(given.Tools)
	}
	return r
}

// A checker gathers the problems that settings have with roles and tools.
type checker struct {
	settings config.Settings
	roles    Registry
	problems []error
}

func (c *checker) refuse(at []string, format string, args ...any) {
	c.problems = append(c.problems, c.settings.ErrorAt(at, format, args...))
}

// reserved keeps each name in a role's list of tools to one meaning.
func (c *checker) reserved(key string, defined, taken []string) {
	for _, name := range defined {
		if name == Team || IsBuiltInTool(name) || slices.Contains(taken, name) {
			c.refuse([]string{key, name}, "%q: the name %q belongs to another tool; choose a different one", key, name)
		}
	}
}

func (c *checker) role(r Role, listed []string) {
	if !r.TakesTasks() && !r.ReadOnly {
		c.refuse([]string{"roles", r.Name, "readOnly"}, `role %q only answers, and cannot write; remove "readOnly"`, r.Name)
	}
	known := slices.Concat(builtInTools, []string{Team}, names(c.settings.Tools), names(c.settings.MCPServers))
	for i, tool := range listed {
		at := []string{"roles", r.Name, "tools", strconv.Itoa(i)}
		// Only a running server knows its tools, so any name after the dot passes.
		server, member, dotted := strings.Cut(tool, ".")
		_, serves := c.settings.MCPServers[server]
		switch {
		case dotted && !serves:
			c.refuse(at, `role %q: unknown MCP server %.60q%s; define it under "mcpServers"`, r.Name, server, document.Suggest(server, names(c.settings.MCPServers)))
		case member == "" && !slices.Contains(known, tool):
			c.refuse(at, "role %q: unknown tool %.60q%s", r.Name, tool, document.SuggestOrList(tool, known))
		case tool == Write && r.ReadOnly:
			c.refuse(at, "role %q is read-only, as every reviewing role is; remove the tool %q", r.Name, Write)
		}
	}
}

func (c *checker) reviewers(key string, listed []string) {
	fit := slices.DeleteFunc(names(c.roles), func(name string) bool { return !c.roles[name].mayReview() })
	for i, name := range listed {
		at := []string{"review", key, strconv.Itoa(i)}
		switch r, known := c.roles[name]; {
		case !known:
			c.refuse(at, `"review": unknown role %.60q%s`, name, document.SuggestOrList(name, fit))
		case !r.TakesTasks():
			c.refuse(at, `"review": role %q gives no findings; choose from %s`, name, strings.Join(fit, ", "))
		case !r.mayReview():
			// The default reviewers have no line of their own.
			if c.settings.Roles[name].ReadOnly != nil {
				at = []string{"roles", name, "readOnly"}
			}
			c.refuse(at, `role %q can write, so it cannot review; give it "readOnly: true", or take it out of "review"`, name)
		}
	}
}

func (r Role) mayReview() bool { return r.TakesTasks() && (r.ReadOnly || r.Name == dependencyRole) }

func names[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
