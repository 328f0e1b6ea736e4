// Package loader builds an [agent.Agent] for each agent in the settings. It picks the implementation,
// applies the agent's sandbox settings, and probes each agent once before its first turn.
package loader

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/a2a"
	"github.com/symphony/symphony/internal/agent/acp"
	"github.com/symphony/symphony/internal/agent/builtin"
	"github.com/symphony/symphony/internal/agent/command"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/scratch"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
)

var errNoneInstalled = errors.New(`no coding agent is installed. Install one, and log in to it:
  npm install -g @anthropic-ai/claude-code    (or @openai/codex, @google/gemini-cli, opencode-ai)
Or name a model or a command under agents.default in symphony.yaml. "symphony demo" needs no agent`)

// Loader holds the agents by their names in the settings.
type Loader struct {
	// OnReady, if set, is called once an agent has passed its probe. about says what the agent is and who
	// pays for it.
	OnReady func(name, about string)
	// OnRefusal, if set, is called for each access that the sandbox refuses during a probe.
	OnRefusal func(agent string, r proc.Refusal)

	// Sandbox, if set, confines the probes.
	Sandbox proc.Sandbox

	environ []string
	// sharedEnv names the environment variables that the settings pass to every command.
	sharedEnv []string
	home      string
	// hasUSDBudget is set if the run's budget or the daily budget is in dollars.
	hasUSDBudget bool
	entries      map[string]*entry
}

type entry struct {
	config.Agent
	mu    sync.Mutex
	ready agent.Agent
}

// New returns a loader for the agents in the settings. If the settings have no default agent, the default is
// an agent program found on PATH.
func New(s config.Settings, environ []string, home string) *Loader {
	l := &Loader{environ: environ, sharedEnv: s.Env, home: home, hasUSDBudget: s.Budget.USD > 0 || s.DailyBudget.USD > 0, entries: map[string]*entry{}}
	if use, found := acp.Find(environ); found {
		l.entries[config.DefaultAgent] = &entry{Agent: config.Agent{Use: use}}
	}
	for name, cfg := range s.Agents {
		l.entries[name] = &entry{Agent: cfg}
	}
	return l
}

// Get returns the named agent, and probes it on first use. A failed probe is not cached, because a person
// may fix its cause.
func (l *Loader) Get(ctx context.Context, name string) (agent.Agent, error) {
	defer slow.Step(ctx, "checking that agent "+name+" can start")()
	e := l.entries[name]
	if e == nil {
		return nil, errNoneInstalled
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ready != nil {
		return e.ready, nil
	}
	a, priced, err := l.build(e.Agent)
	if err == nil && !priced && l.hasUSDBudget {
		err = fmt.Errorf("its cost is not known, so a budget in usd could not stop it: set agents.%s.price, or budget by tokens", name)
	}
	var about string
	if err == nil {
		a = confinedAgent{a, proc.Reach{Write: proc.ExpandAll(l.environ, "/", e.State...)}}
		about, err = l.probe(ctx, name, a)
	}
	if err != nil {
		return nil, fmt.Errorf("agent %q: %w", name, err)
	}
	e.ready = a
	if l.OnReady != nil {
		l.OnReady(name, about)
	}
	return e.ready, nil
}

// probe runs an agent's Probe in an empty folder, with the sandbox that its turns will have.
func (l *Loader) probe(ctx context.Context, name string, a agent.Agent) (string, error) {
	folder, err := scratch.New()
	if err != nil {
		return "", err
	}
	defer folder.Remove()
	dir, temp := filepath.Join(folder.Path, "work"), filepath.Join(folder.Path, "tmp")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.Mkdir(temp, 0o700)); err != nil {
		return "", err
	}
	place := proc.Place{Dir: dir, Env: proc.Allowed(l.environ, l.sharedEnv...), Sandbox: l.Sandbox, Reach: proc.Reach{Write: []string{dir, temp}}}
	if l.OnRefusal != nil {
		place.Refused = func(refusal proc.Refusal) { l.OnRefusal(name, refusal) }
	}
	return a.Probe(ctx, place.With("TMPDIR="+temp))
}

// confinedAgent wraps an agent of any kind. It lets the agent write to the `state` paths of its settings,
// and makes the workspace read-only for a read-only role.
type confinedAgent struct {
	agent.Agent
	reach proc.Reach
}

func (c confinedAgent) Probe(ctx context.Context, place proc.Place) (string, error) {
	return c.Agent.Probe(ctx, place.Reaching(c.reach))
}

func (c confinedAgent) Run(ctx context.Context, req agent.Request) (run.Turn, error) {
	if req.Place = req.Place.Reaching(c.reach); req.Policy.ReadOnly {
		req.Place = req.Place.ReadOnly()
	}
	return c.Agent.Run(ctx, req)
}

// build returns the implementation that cfg selects. priced reports whether its cost in dollars can be
// known.
func (l *Loader) build(cfg config.Agent) (a agent.Agent, priced bool, err error) {
	switch {
	case cfg.Command != "":
		return command.New(cfg, l.environ), true, nil // A command may report its cost itself.
	case cfg.A2A != "":
		a, err = a2a.New(cfg, l.environ)
		return a, true, err // A remote agent may report its cost itself.
	case cfg.Use != "" || len(cfg.ACP) > 0:
		a, err = acp.New(cfg, l.environ, l.home)
		return a, acp.Priced(cfg), err
	default:
		a, err = builtin.New(cfg, l.environ)
		return a, builtin.Priced(cfg), err
	}
}

// Traits returns the traits of the named agent in a workspace. It does not start the agent.
func (l *Loader) Traits(name, workspace string) agent.Traits {
	switch e := l.entries[name]; {
	case e == nil:
		return agent.Traits{}
	case e.Command != "":
		return agent.Traits{Tools: agent.ToolAccess{Route: agent.InShell, Prefix: "symphony tool "}}
	case e.A2A != "":
		return agent.Traits{Tools: agent.ToolAccess{Route: agent.NoRoute}}
	case e.Use != "" || len(e.ACP) > 0:
		return acp.Traits(e.Agent, l.environ, workspace)
	default:
		return agent.Traits{}
	}
}

// Recover calls [agent.Agent.Recover] on the named agent. If the settings no longer have that agent, Recover
// returns the turn that the journal last saved.
func (l *Loader) Recover(name string, journal agent.Journal) run.Turn {
	if e := l.entries[name]; e != nil {
		if a, _, err := l.build(e.Agent); err == nil {
			return a.Recover(journal)
		}
	}
	turn, _ := journal.Load()
	return turn
}

// Unmetered returns the names of the command and A2A agents, which need not report their usage.
func (l *Loader) Unmetered() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.entries)), func(name string) bool { return l.entries[name].Command+l.entries[name].A2A == "" })
}

// Fallbacks maps each agent that has a fallback to that fallback.
func (l *Loader) Fallbacks() map[string]string {
	fallbacks := map[string]string{}
	for name, e := range l.entries {
		if e.Fallback != "" {
			fallbacks[name] = e.Fallback
		}
	}
	return fallbacks
}
