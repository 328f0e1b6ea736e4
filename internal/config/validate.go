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

// A validator collects the problems of settings.
type validator struct {
	Settings
	document.Problems
}

func (s Settings) validate() error {
	v := validator{Settings: s}
	for _, name := range sortedKeys(s.Agents) {
		v.agent(name, s.Agents[name])
	}
	for _, name := range sortedKeys(s.Roles) {
		v.role(name, s.Roles[name])
	}
	for _, name := range sortedKeys(s.Tools) {
		v.tool(name, s.Tools[name])
	}
	for _, name := range sortedKeys(s.MCPServers) {
		v.server(name, s.MCPServers[name])
	}
	v.gates()
	v.landOn()
	v.checks()
	v.sharedContext()
	v.delivery()
	v.paths()
	v.numbers()
	v.notify()
	v.sandbox()
	v.env(s.source, s.Env)
	return v.Err()
}

func (v *validator) landOn() {
	if known := []string{string(LandOnFull), string(LandOnAffected)}; !slices.Contains(known, string(v.LandOn)) {
		v.Addf(v.source.At("landOn"), "unknown landOn %.60q%s", v.LandOn, document.SuggestOrList(string(v.LandOn), known))
	}
}

func (v *validator) paths() {
	v.patterns(v.source, "copy", v.Copy)
	v.patterns(v.source, "guarded", v.Guarded)
	v.patterns(v.source, "protected", v.Protected)
	v.patterns(v.source, "shared", v.Shared)
	for _, pattern := range sortedKeys(v.Regenerate) {
		at := v.source.At("regenerate", pattern)
		for _, err := range (glob.Set{pattern}).Problems() {
			v.Addf(at, `"regenerate": %v`, err)
		}
		if blank(v.Regenerate[pattern]) {
			v.Addf(at, `"regenerate" has no command for %.60q`, pattern)
		}
	}
}

func (v *validator) sharedContext() {
	v.patterns(v.source, "contracts", v.Contracts)
	for i, g := range v.Gates {
		v.patterns(v.source.At("gates").Item(i), "inputs", g.Inputs)
		v.patterns(v.source.At("gates").Item(i), "rewrites", g.Rewrites)
	}
	if e := v.Memory.Embeddings; e != nil {
		v.env(v.source.At("memory", "embeddings"), e.Env)
	}
	arbiter := v.source.At("arbiter")
	oneOf := func(key, value string, known ...string) {
		if !slices.Contains(known, value) {
			v.Addf(arbiter.At(key), "unknown %s %.60q%s", key, value, document.SuggestOrList(value, known))
		}
	}
	oneOf("onClash", v.Arbiter.OnClash, "auto", "mail", "pause", "ask")
	oneOf("onStale", v.Arbiter.OnStale, "tell", "pause")
	if least := document.Duration(100 * time.Millisecond); v.Arbiter.Every < least {
		v.Addf(arbiter.At("every"), `"every" must be at least %v`, least)
	}
	if v.BriefTokens < minBriefTokens {
		v.Addf(v.source.At("briefTokens"), `"briefTokens" must be at least %d`, minBriefTokens)
	}
}

// minBriefTokens leaves room for a role's instructions and a task.
const minBriefTokens = 8000

func (v *validator) numbers() {
	for _, n := range []struct {
		key   string
		value int
	}{{"parallel", v.Parallel}, {"parallelGates", v.ParallelGates}} {
		if n.value < 1 || n.value > maxParallel {
			v.Addf(v.source.At(n.key), "%q must be from 1 to %d, not %d", n.key, maxParallel, n.value)
		}
	}
	if v.Timeout <= 0 {
		v.Addf(v.source.At("timeout"), `"timeout" must be more than zero`)
	}
	budget := v.source.At("budget")
	if v.Budget.Tokens <= 0 {
		v.Addf(budget.At("tokens"), `the budget's "tokens" must be more than zero`)
	}
	if v.Budget.Time <= 0 {
		v.Addf(budget.At("time"), `the budget's "time" must be more than zero`)
	}
	// A user who writes 0 means to spend nothing, but a zero in Budget means no limit.
	if budget.Has("usd") && v.Budget.USD <= 0 {
		v.Addf(budget.At("usd"), `the budget's "usd" must be more than zero; leave it out for no bound on money`)
	}
	daily := v.source.At("dailyBudget")
	if daily.Has("tokens") && v.DailyBudget.Tokens <= 0 || daily.Has("usd") && v.DailyBudget.USD <= 0 {
		v.Addf(daily, `the parts of "dailyBudget" must be more than zero; leave one out for no bound`)
	}
}

func (v *validator) patterns(owner document.Position, key string, patterns glob.Set) {
	for i, err := range patterns.Problems() {
		v.Addf(owner.At(key).Item(i), "%q: %v", key, err)
	}
}

// env validates a list of environment variables. Its messages never show a value, which may be a secret.
func (v *validator) env(owner document.Position, names []string) {
	for i, entry := range names {
		at := owner.At("env").Item(i)
		if name, _, hasValue := strings.Cut(entry, "="); hasValue {
			v.Addf(at, `"env" lists names alone; write %.60q, and set its value in your shell`, name)
		} else if !envName.MatchString(name) {
			v.Addf(at, `%.60q is not a variable's name, which has only letters, digits and "_", and no "$"`, name)
		}
	}
}

func (v *validator) url(owner document.Position, address string) {
	if address != "" && !isHTTPURL(address) {
		v.Addf(owner.At("url"), `"url" must be an address that begins with http:// or https://`)
	}
}

func isHTTPURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// argv validates a program and its arguments. No shell splits them, so each must be an item of the list.
func (v *validator) argv(owner document.Position, key string, words []string) {
	if len(words) > 0 && (blank(words[0]) || strings.Contains(words[0], " ") && !filepath.IsAbs(words[0])) {
		v.Addf(owner.At(key), "%q must be a list of the program and each argument, such as [my-program, --flag]", key)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func blank(s string) bool { return strings.TrimSpace(s) == "" }
