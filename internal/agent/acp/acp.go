// Package acp implements [agent.Agent] for programs that speak the Agent Client Protocol (ACP). Each turn
// starts the program, opens or loads a session, sends the prompt and follows the program's updates.
//
// All programs share one client. A profile holds what is particular to Claude Code, Codex, Gemini CLI or
// OpenCode.
package acp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/scratch"
	"github.com/symphony/symphony/internal/run"
)

// Find returns the `use` name of the most preferred agent program on the PATH of environ.
func Find(environ []string) (use string, ok bool) {
	for _, p := range profiles {
		if _, ok := proc.LookPath(p.use, environ); ok {
			return p.use, true
		}
	}
	return "", false
}

// Priced reports whether the agent's turns have a known cost in US dollars.
func Priced(cfg config.Agent) bool {
	p, _ := profileOf(cfg)
	return cfg.Price != nil || p.reportsCost
}

// Traits returns the traits of the agent in a workspace. environ is the user's environment.
func Traits(cfg config.Agent, environ []string, workspace string) agent.Traits {
	p, _ := profileOf(cfg)
	if p.guides == nil {
		return agent.Traits{Tools: p.tools}
	}
	return agent.Traits{Tools: p.tools, Guides: p.guides(environ, workspace)}
}

// program is one configured agent.
type program struct {
	profile
	cfg     config.Agent
	environ []string
	home    string
	// binary is the user's agent program. server is the program that speaks ACP: either binary or its
	// adapter.
	binary, server string
	startup        time.Duration

	mu    sync.Mutex
	spent run.Usage // the total of the turns that had a cost
}

// New returns the agent for cfg.Use or cfg.ACP. Its programs and provider
// settings come from environ, and home is $SYMPHONY_HOME. If the program needs
// an adapter that is not installed, the error is a [*MissingAdapter].
func New(cfg config.Agent, environ []string, home string) (agent.Agent, error) {
	profile, ok := profileOf(cfg)
	if !ok {
		return nil, fmt.Errorf("no agent program is called %q", cfg.Use)
	}
	p := &program{profile: profile, cfg: cfg, environ: environ, home: home, startup: startupLimit}
	if cfg.Use == "" {
		p.server = cfg.ACP[0]
		return p, nil
	}
	if p.binary, ok = proc.LookPath(cfg.Use, environ); !ok {
		return nil, fmt.Errorf("%s is not on PATH: install it with `npm install --global %s`", p.title, p.npmPackage)
	}
	var err error
	if p.server = p.binary; p.adapter != nil {
		p.server, err = p.adapter.find(environ, home)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *program) Probe(ctx context.Context, place proc.Place) (string, error) {
	folder, err := scratch.New()
	if err != nil {
		return "", err
	}
	defer folder.Remove()
	req := agent.Request{Place: place, Journal: agent.Journal(folder.Path), Policy: agent.Policy{Read: true}}
	if p.cfg.Use == "" {
		// An `acp` command line may name files of the repository, as it can in a workspace. A probe calls no
		// model, so no model sees those files.
		req.Place.Dir = repositoryRoot()
		req.Place = req.Place.ReadOnly()
	}
	var payer string
	turn, err := p.runProgram(ctx, req, func(c *conversation, ctx context.Context) outcome {
		payer = c.payer
		return c.initialize(ctx)
	})
	switch {
	case err != nil || ctx.Err() != nil:
		return "", errors.Join(err, ctx.Err())
	case turn.Ending == run.Away || turn.Ending == run.RateLimited:
		return "", fmt.Errorf("start %s: %w: %s", p.title, agent.ErrAway, turn.Detail)
	case turn.Ending != run.Finished:
		return "", fmt.Errorf("start %s: %s", p.title, turn.Detail)
	}
	return p.title + ", " + payer, nil
}

func (p *program) Run(ctx context.Context, req agent.Request) (run.Turn, error) {
	turn, err := p.runProgram(ctx, req, (*conversation).runTurn)
	if turn.Cost != nil && turn.Cost.USD > 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.spent = p.spent.Plus(turn.Cost.Usage)
	}
	return turn, err
}

// pricing returns the price for estimating a turn's cost until the program reports it. Claude Code reports
// cost only when a turn ends, which is too late for a budget. If the settings have no price, the average
// rate of the program's earlier turns is used.
func (p *program) pricing() pricing {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := pricing{price: p.cfg.Price, provisional: p.reportsCost || p.cfg.Price == nil, contextIsPaid: p.cfg.Use != ""}
	if p.cfg.Price == nil && p.spent.Tokens > 0 {
		rate := p.spent.USD / float64(p.spent.Tokens) * 1e6
		known.price, known.averaged = &config.Price{Input: rate}, true
	}
	return known
}

func (p *program) Recover(journal agent.Journal) run.Turn {
	journal.WaitForProcesses()
	turn, _ := journal.Load()
	return turn
}

// repositoryRoot returns the root of the repository that holds the current folder. Outside a repository, it
// returns the current folder.
func repositoryRoot() string {
	start, _ := os.Getwd()
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return start
}
