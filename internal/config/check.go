package config

import (
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
)

const maxParallel = 1000

var (
	plainName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]*$`)
	// Model providers accept no other names for tools and their arguments.
	toolName = regexp.MustCompile(`^[\w-]{1,64}$`)
	envName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// A checker gathers the problems of settings.
type checker struct {
	Settings
	document.Problems
}

func (s Settings) check() error {
	c := checker{Settings: s}
	for _, name := range sortedKeys(s.Agents) {
		c.agent(name, s.Agents[name])
	}
	for _, name := range sortedKeys(s.Roles) {
		c.role(name, s.Roles[name])
	}
	for _, name := range sortedKeys(s.Tools) {
		c.tool(name, s.Tools[name])
	}
	for _, name := range sortedKeys(s.MCPServers) {
		c.server(name, s.MCPServers[name])
	}
	c.gates()
	c.landOn()
	c.checks()
	c.sharedContext()
	c.delivery()
	c.paths()
	c.numbers()
	c.notify()
	c.sandbox()
	c.env(s.source, s.Env)
	return c.Err()
}

func (c *checker) landOn() {
	if known := []string{string(LandOnFull), string(LandOnAffected)}; !slices.Contains(known, string(c.LandOn)) {
		c.Addf(c.source.At("landOn"), "unknown landOn %.60q%s", c.LandOn, document.SuggestOrList(string(c.LandOn), known))
	}
}

func (c *checker) paths() {
	c.patterns(c.source, "copy", c.Copy)
	c.patterns(c.source, "guarded", c.Guarded)
	c.patterns(c.source, "protected", c.Protected)
	c.patterns(c.source, "shared", c.Shared)
	for _, pattern := range sortedKeys(c.Regenerate) {
		at := c.source.At("regenerate", pattern)
		for _, err := range (glob.Set{pattern}).Problems() {
			c.Addf(at, `"regenerate": %v`, err)
		}
		if blank(c.Regenerate[pattern]) {
			c.Addf(at, `"regenerate" has no command for %.60q`, pattern)
		}
	}
}

func (c *checker) sharedContext() {
	c.patterns(c.source, "contracts", c.Contracts)
	for i, g := range c.Gates {
		c.patterns(c.source.At("gates").Item(i), "inputs", g.Inputs)
		c.patterns(c.source.At("gates").Item(i), "rewrites", g.Rewrites)
	}
	if e := c.Memory.Embeddings; e != nil {
		c.env(c.source.At("memory", "embeddings"), e.Env)
	}
	arbiter := c.source.At("arbiter")
	oneOf := func(key, value string, known ...string) {
		if !slices.Contains(known, value) {
			c.Addf(arbiter.At(key), "unknown %s %.60q%s", key, value, document.SuggestOrList(value, known))
		}
	}
	oneOf("onClash", c.Arbiter.OnClash, "auto", "mail", "pause", "ask")
	oneOf("onStale", c.Arbiter.OnStale, "tell", "pause")
	if least := document.Duration(100 * time.Millisecond); c.Arbiter.Every < least {
		c.Addf(arbiter.At("every"), `"every" must be at least %v`, least)
	}
	if c.BriefTokens < minBriefTokens {
		c.Addf(c.source.At("briefTokens"), `"briefTokens" must be at least %d`, minBriefTokens)
	}
}

// minBriefTokens leaves room for a role's instructions and a task.
const minBriefTokens = 8000

func (c *checker) numbers() {
	for _, n := range []struct {
		key   string
		value int
	}{{"parallel", c.Parallel}, {"parallelGates", c.ParallelGates}} {
		if n.value < 1 || n.value > maxParallel {
			c.Addf(c.source.At(n.key), "%q must be from 1 to %d, not %d", n.key, maxParallel, n.value)
		}
	}
	if c.Timeout <= 0 {
		c.Addf(c.source.At("timeout"), `"timeout" must be more than zero`)
	}
	budget := c.source.At("budget")
	if c.Budget.Tokens <= 0 {
		c.Addf(budget.At("tokens"), `the budget's "tokens" must be more than zero`)
	}
	if c.Budget.Time <= 0 {
		c.Addf(budget.At("time"), `the budget's "time" must be more than zero`)
	}
	// Someone who writes 0 means to spend nothing, and zero here means no bound.
	if budget.Has("usd") && c.Budget.USD <= 0 {
		c.Addf(budget.At("usd"), `the budget's "usd" must be more than zero; leave it out for no bound on money`)
	}
	daily := c.source.At("dailyBudget")
	if daily.Has("tokens") && c.DailyBudget.Tokens <= 0 || daily.Has("usd") && c.DailyBudget.USD <= 0 {
		c.Addf(daily, `the parts of "dailyBudget" must be more than zero; leave one out for no bound`)
	}
}

func (c *checker) patterns(owner document.Position, key string, patterns glob.Set) {
	for i, err := range patterns.Problems() {
		c.Addf(owner.At(key).Item(i), "%q: %v", key, err)
	}
}

// env never repeats a value, which may be a secret.
func (c *checker) env(owner document.Position, names []string) {
	for i, entry := range names {
		at := owner.At("env").Item(i)
		if name, _, hasValue := strings.Cut(entry, "="); hasValue {
			c.Addf(at, `"env" lists names alone; write %.60q, and set its value in your shell`, name)
		} else if !envName.MatchString(name) {
			c.Addf(at, `%.60q is not a variable's name, which has only letters, digits and "_", and no "$"`, name)
		}
	}
}

func (c *checker) url(owner document.Position, address string) {
	if address != "" && !webAddress(address) {
		c.Addf(owner.At("url"), `"url" must be an address that begins with http:// or https://`)
	}
}

func webAddress(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// argv checks a program and its arguments, which no shell splits.
func (c *checker) argv(owner document.Position, key string, words []string) {
	if len(words) > 0 && (blank(words[0]) || strings.Contains(words[0], " ") && !filepath.IsAbs(words[0])) {
		c.Addf(owner.At(key), "%q must be a list of the program and each argument, such as [my-program, --flag]", key)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func blank(s string) bool { return strings.TrimSpace(s) == "" }
