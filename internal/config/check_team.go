package config

import (
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/symphony/symphony/internal/document"
)

var (
	programs     = []string{"claude", "codex", "gemini", "opencode"}
	builtInModel = regexp.MustCompile(`^(anthropic|openai)/\S+$`)
)

func (c *checker) agent(name string, a Agent) {
	at := c.source.At("agents", name)
	c.name(at, "agent", name)
	kinds := 0
	for _, given := range []bool{a.Use != "" || a.Model != "", len(a.ACP) > 0, a.A2A != "", !blank(a.Command)} {
		if given {
			kinds++
		}
	}
	switch {
	case kinds != 1:
		c.Addf(at, "agent %.60q needs exactly one of use, acp, a2a, command and model; only use may have a model beside it", name)
	case a.Use != "" && !slices.Contains(programs, a.Use):
		c.Addf(at.At("use"), "agent %.60q: unknown program %.60q%s", name, a.Use, document.SuggestOrList(a.Use, programs))
	case a.Use == "" && a.Model != "" && !builtInModel.MatchString(a.Model):
		c.Addf(at.At("model"), "agent %.60q: write the model %.60q as anthropic/NAME, or as openai/NAME for any OpenAI-compatible server", name, a.Model)
	case a.URL != "" && a.Use == "" && a.Model == "":
		c.Addf(at.At("url"), `agent %.60q: "url" has no effect beside acp, a2a or command; remove it`, name)
	case a.A2A != "" && !webAddress(a.A2A):
		c.Addf(at.At("a2a"), `agent %.60q: "a2a" must be an address that begins with http:// or https://`, name)
	case a.A2A != "" && len(a.Env) > 0:
		c.Addf(at.At("env"), `agent %.60q: "env" has no effect beside a2a; use headers, such as {Authorization: Bearer $TOKEN}`, name)
	case a.A2A == "" && len(a.Headers) > 0:
		c.Addf(at.At("headers"), `agent %.60q: "headers" have no effect without a2a`, name)
	}
	for _, header := range sortedKeys(a.Headers) {
		c.toolName(at.At("headers", header), "header", header)
	}
	if a.Price != nil {
		if price := at.At("price"); !price.Has("input") || !price.Has("output") || min(a.Price.Input, a.Price.Output) < 0 {
			c.Addf(price, `agent %.60q: "price" needs input and output, each zero or more dollars for a million tokens`, name)
		}
	}
	if a.Silence < 0 {
		c.Addf(at.At("silence"), `agent %.60q: "silence" may not be negative`, name)
	}
	c.argv(at, "acp", a.ACP)
	c.url(at, a.URL)
	c.env(at, a.Env)
}

func (c *checker) role(name string, r Role) {
	at := c.source.At("roles", name)
	c.name(at, "role", name)
	c.knownAgent(at.At("agent"), name, r.Agent)
	c.knownAgent(at.At("lastAgent"), name, r.LastAgent)
	c.patterns(at, "paths", r.Paths)
}

// knownAgent lets the default pass undefined: an installed agent is found for it.
func (c *checker) knownAgent(at document.Position, role, agent string) {
	if _, defined := c.Agents[agent]; defined || agent == "" || agent == DefaultAgent {
		return
	}
	suggestion := c.Suggest(agent, append(sortedKeys(c.Agents), DefaultAgent))
	c.Addf(at, `role %.60q: unknown agent %.60q%s; define it under "agents"`, role, agent, suggestion)
}

func (c *checker) tool(name string, t Tool) {
	at := c.source.At("tools", name)
	c.toolName(at, "tool", name)
	if blank(t.Run) {
		c.Addf(at, `tool %.60q has no "run" command`, name)
	}
	for _, param := range sortedKeys(t.Params) {
		c.toolName(at.At("params", param), "argument", param)
	}
	c.env(at, t.Env)
}

func (c *checker) server(name string, s MCPServer) {
	at := c.source.At("mcpServers", name)
	c.toolName(at, "MCP server", name)
	if (len(s.Command) > 0) == (s.URL != "") {
		c.Addf(at, "MCP server %.60q needs exactly one of command and url", name)
	}
	if s.URL != "" && len(s.Env) > 0 {
		c.Addf(at.At("env"), `MCP server %.60q: "env" has no effect beside url; use headers, such as {Authorization: Bearer $TOKEN}`, name)
	}
	if s.URL == "" && len(s.Headers) > 0 {
		c.Addf(at.At("headers"), `MCP server %.60q: "headers" have no effect without url; name its variables in "env"`, name)
	}
	for _, header := range sortedKeys(s.Headers) {
		c.toolName(at.At("headers", header), "header", header)
	}
	c.argv(at, "command", s.Command)
	c.url(at, s.URL)
	c.env(at, s.Env)
}

func (c *checker) name(at document.Position, kind, name string) {
	if !plainName.MatchString(name) || utf8.RuneCountInString(name) > 64 {
		c.Addf(at, `%s %.60q: a name has up to 64 letters, digits, "_", "-" and ".", and does not begin with the last two`, kind, name)
	}
}

func (c *checker) toolName(at document.Position, kind, name string) {
	if !toolName.MatchString(name) {
		c.Addf(at, `%s %.60q: a name has up to 64 ASCII letters, digits, "_" and "-"`, kind, name)
	}
}
