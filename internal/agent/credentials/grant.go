// Package access gives an agent what it needs for one turn, and no more: a way
// to its model, and cleaned copies of its program's settings and login. API keys
// stay outside, with a proxy that adds them.
package credentials

import (
	"errors"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/model/apikey"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/host"
	"github.com/symphony/symphony/internal/proc/scratch"
)

// programs holds the set-up of each program that `use` can name. Its error is for the user to mend.
var programs = map[string]func(*Grant) error{"claude": setUpClaude, "codex": setUpCodex, "gemini": setUpGemini, "opencode": setUpOpenCode}

// Grant is what an agent has for one turn.
type Grant struct {
	// Place is where to start the agent.
	Place proc.Place
	// Payer says who pays, if the agent has a `use`.
	Payer string

	cfg     config.Agent
	environ []string
	// named lists the variables that the settings pass to this agent, and shared those that they pass to every command.
	named, shared []string
	memory        string
	// know is told the secrets that [Secrets] may not find.
	know func(settings []string)

	folder  scratch.Folder
	proxies []*apikey.Proxy
	// transport carries the requests of all the proxies.
	transport *http.Transport
	logins    []*login
	// stopSync ends the goroutine that keeps the logins equal.
	stopSync func()
	// err is the first failure to write a file or to start a proxy.
	err error
}

// Open prepares the place of a request for an agent of the user who has environ.
func Open(cfg config.Agent, environ []string, req agent.Request) (*Grant, error) {
	g := &Grant{
		Place: req.Place.With(proc.Named(environ, cfg.Env...)...), Payer: ownSettings,
		cfg: cfg, environ: environ, named: cfg.Env, shared: req.SharedEnv, memory: req.ConversationDir, know: req.OnSecrets,
	}
	if g.know == nil {
		g.know = func([]string) {}
	}
	if cfg.Use == "" {
		g.takeOnlyNamedKeys()
	}
	g.Place.Env = without(g.Place.Env, apikey.IsKeyVariable)
	for _, name := range programsOf(cfg) {
		if g.folder.Path == "" {
			if g.folder, g.err = scratch.New(); g.err != nil {
				return nil, g.err
			}
		}
		// A command line may mention a program that it does not start, or pay for it in a way of its own.
		if err := programs[name](g); err != nil && cfg.Use != "" {
			return nil, errors.Join(err, g.Close())
		}
	}
	for _, vendor := range apikey.Vendors {
		g.proxyNamedKey(vendor)
	}
	// The clients of the other providers have no variable for their server, so a named key reaches the agent.
	for _, provider := range openCodeProviders {
		if len(exported(without(g.Place.Env, apikey.IsKeyVariable), provider.keys)) > 0 {
			g.allow(provider.url)
		}
	}
	if g.err != nil {
		return nil, errors.Join(g.err, g.Close())
	}
	g.reachLoopbackDirectly()
	g.know(Secrets(environ))
	g.stopSync = keepEqual(g.logins)
	return g, nil
}

// Close hands a refreshed login back, and removes the rest. Call it when the agent's processes have ended.
func (g *Grant) Close() (err error) {
	if g.stopSync != nil {
		g.stopSync()
	}
	for _, proxy := range g.proxies {
		proxy.Close()
	}
	if g.transport != nil {
		g.transport.CloseIdleConnections()
	}
	for _, l := range g.logins {
		err = errors.Join(err, l.close())
	}
	if g.folder.Path != "" {
		g.folder.Remove()
	}
	return err
}

// programWord matches an agent program, or its package or adapter, and no model such as claude-sonnet-4.
var programWord = regexp.MustCompile(`^(claude|codex|gemini|opencode)(-(code|agent|cli|acp|ai))*(@.*)?$`)

// programsOf returns the known programs that an agent's command line names.
func programsOf(cfg config.Agent) (names []string) {
	for _, word := range words(strings.Join(append([]string{cfg.Use, cfg.Command}, cfg.ACP...), " ")) {
		if match := programWord.FindStringSubmatch(filepath.Base(word)); match != nil && !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names
}

// words splits a line of shell roughly.
func words(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"`", r) })
}

// takeOnlyNamedKeys is for a command or an unknown program, which may spend
// only the keys that its own `env` or the top-level one names.
func (g *Grant) takeOnlyNamedKeys() {
	for _, setting := range g.Place.Env {
		if name, _, _ := strings.Cut(setting, "="); apikey.IsKeyVariable(name) {
			g.named = append(slices.Clip(g.named), name)
		}
	}
	g.environ = without(g.environ, func(name string) bool { return apikey.IsKeyVariable(name) && !slices.Contains(g.named, name) })
}

// proxyNamedKey gives the agent stand-ins for the vendor's keys that the settings
// name, unless the set-up of its program has decided how that vendor is reached.
func (g *Grant) proxyNamedKey(vendor apikey.Vendor) {
	names := exported(g.environ, slices.DeleteFunc(slices.Clone(vendor.KeyVariables), func(name string) bool { return !slices.Contains(g.named, name) }))
	if len(names) == 0 || len(exported(g.Place.Env, vendor.KeyVariables)) > 0 {
		return
	}
	proxy := g.proxy(apikey.Upstream{URL: vendor.Server(g.environ), Key: apikey.Fixed(getenv(g.environ, names[0]))})
	g.set(vendor.URLVariable, proxy.URL)
	for _, name := range names {
		g.set(name, proxy.StandIn)
	}
}

// proxy starts a proxy for this turn, and lets the agent reach it.
func (g *Grant) proxy(upstream apikey.Upstream) *apikey.Proxy {
	if g.transport == nil {
		g.transport = transportFor(g.environ)
	}
	upstream.Transport, upstream.Key = g.transport, g.reported(upstream.Key)
	proxy, err := apikey.Listen(upstream)
	if err != nil {
		g.note(err)
		return &apikey.Proxy{}
	}
	g.proxies = append(g.proxies, proxy)
	g.allow(proxy.URL)
	return proxy
}

// allow lets the agent reach the hosts of these addresses. A bare name stands for its HTTPS port.
func (g *Grant) allow(addresses ...string) {
	for _, address := range addresses {
		h, ok := host.OfURL(address)
		if !strings.Contains(address, "://") {
			var err error
			h, err = host.Parse(address + ":443")
			ok = err == nil
		}
		if ok {
			g.Place = g.Place.Reaching(proc.Reach{Hosts: []string{h.String()}})
		}
	}
}

func (g *Grant) set(name, value string) { g.Place = g.Place.With(name + "=" + value) }

func (g *Grant) unset(names ...string) {
	g.Place.Env = without(g.Place.Env, func(name string) bool { return slices.Contains(names, name) })
}

// pass gives the agent those variables of env that the patterns match, apart from the vendors' keys.
func (g *Grant) pass(env []string, patterns string) {
	g.Place = g.Place.With(without(proc.Named(env, strings.Fields(patterns)...), apikey.IsKeyVariable)...)
}

func (g *Grant) confined() bool { return g.Place.Sandbox != nil }

func (g *Grant) note(err error) {
	if g.err == nil {
		g.err = err
	}
}

func getenv(env []string, name string) string {
	value, _ := proc.LookupEnv(name, env)
	return value
}

// exported returns those of the names that have a value in env.
func exported(env, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return getenv(env, name) == "" })
}

func without(env []string, drop func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(env), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return drop(name)
	})
}
