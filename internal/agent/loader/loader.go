// Package roster turns the agents of the settings into agents that work. Each
// is checked once, before it is first asked for anything.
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
	"github.com/symphony/symphony/internal/run"
)

var errNoneInstalled = errors.New(`no coding agent is installed. Install one, and log in to it:
  npm install -g @anthropic-ai/claude-code    (or @openai/codex, @google/gemini-cli, opencode-ai)
Or name a model or a command under agents.default in symphony.yaml. "symphony demo" needs no agent`)

// Loader holds the agents by their names in the settings.
type Loader struct {
	// OnReady, if set, is told what each agent is and who pays, before its first turn.
	OnReady func(name, about string)
	// OnRefusal, if set, is told what the sandbox keeps from an agent during its check.
	OnRefusal func(agent string, r proc.Refusal)

	// Sandbox, if set, confines each agent's check.
	Sandbox proc.Sandbox

	environ []string
	// env names the variables that the settings pass to every command.
	env  []string
	home string
	// countsMoney says that some budget is in dollars.
	countsMoney bool
	entries     map[string]*entry
}

type entry struct {
	config.Agent
	mu    sync.Mutex
	ready agent.Agent
}

// New takes an installed program as the default agent, if the settings have none.
func New(s config.Settings, environ []string, home string) *Loader {
	r := &Loader{environ: environ, env: s.Env, home: home, countsMoney: s.Budget.USD > 0 || s.DailyBudget.USD > 0, entries: map[string]*entry{}}
	if use, found := acp.Find(environ); found {
		r.entries[config.DefaultAgent] = &entry{Agent: config.Agent{Use: use}}
	}
	for name, cfg := range s.Agents {
		r.entries[name] = &entry{Agent: cfg}
	}
	return r
}

// Get returns an agent that has passed its check. A failure is not remembered,
// since a person may mend its cause.
func (r *Loader) Get(ctx context.Context, name string) (agent.Agent, error) {
	e := r.entries[name]
	if e == nil {
		return nil, errNoneInstalled
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ready != nil {
		return e.ready, nil
	}
	a, priced, err := r.build(e.Agent)
	if err == nil && !priced && r.countsMoney {
		err = fmt.Errorf("its cost is not known, so a budget in usd could not stop it: set agents.%s.price, or budget by tokens", name)
	}
	var about string
	if err == nil {
		a = confined{a, proc.Reach{Write: proc.ExpandAll(r.environ, "/", e.State...)}}
		about, err = r.check(ctx, name, a)
	}
	if err != nil {
		return nil, fmt.Errorf("agent %q: %w", name, err)
	}
	e.ready = a
	if r.OnReady != nil {
		r.OnReady(name, about)
	}
	return e.ready, nil
}

// check checks an agent in an empty folder, in the sandbox that its turns will have.
func (r *Loader) check(ctx context.Context, name string, a agent.Agent) (string, error) {
	folder, err := scratch.New()
	if err != nil {
		return "", err
	}
	defer folder.Remove()
	dir, temp := filepath.Join(folder.Path, "work"), filepath.Join(folder.Path, "tmp")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.Mkdir(temp, 0o700)); err != nil {
		return "", err
	}
	place := proc.Place{Dir: dir, Env: proc.Allowed(r.environ, r.env...), Sandbox: r.Sandbox, Reach: proc.Reach{Write: []string{dir, temp}}}
	if r.OnRefusal != nil {
		place.Refused = func(refusal proc.Refusal) { r.OnRefusal(name, refusal) }
	}
	return a.Probe(ctx, place.With("TMPDIR="+temp))
}

// confined is an agent of any kind, whose sandbox follows its settings and its role.
type confined struct {
	agent.Agent
	reach proc.Reach
}

func (c confined) Probe(ctx context.Context, place proc.Place) (string, error) {
	return c.Agent.Probe(ctx, place.Reaching(c.reach))
}

func (c confined) Run(ctx context.Context, req agent.Request) (run.Turn, error) {
	if req.Place = req.Place.Reaching(c.reach); req.Policy.ReadOnly {
		req.Place = req.Place.ReadOnly()
	}
	return c.Agent.Run(ctx, req)
}

func (r *Loader) build(cfg config.Agent) (a agent.Agent, priced bool, err error) {
	switch {
	case cfg.Command != "":
		return command.New(cfg, r.environ), true, nil // It may report dollars itself.
	case cfg.A2A != "":
		a, err = a2a.New(cfg, r.environ)
		return a, true, err // So may this.
	case cfg.Use != "" || len(cfg.ACP) > 0:
		a, err = acp.New(cfg, r.environ, r.home)
		return a, acp.Priced(cfg), err
	default:
		a, err = builtin.New(cfg, r.environ)
		return a, builtin.Priced(cfg), err
	}
}

// Recover is [agent.Agent.Recover], even for an agent that the settings have lost.
func (r *Loader) Recover(name string, journal agent.Journal) run.Turn {
	if e := r.entries[name]; e != nil {
		if a, _, err := r.build(e.Agent); err == nil {
			return a.Recover(journal)
		}
	}
	turn, _ := journal.Load()
	return turn
}

// Unmetered names the agents that need not report what they spend.
func (r *Loader) Unmetered() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.entries)), func(name string) bool { return r.entries[name].Command+r.entries[name].A2A == "" })
}
