// Package acp drives agent programs over the Agent Client Protocol. There is one
// client; what is particular to Claude Code, Codex, Gemini CLI or OpenCode is
// in a profile.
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

// Find returns the first agent program on the PATH of environ, as `use` names it.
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

// program is one configured agent.
type program struct {
	profile
	cfg     config.Agent
	environ []string
	home    string
	// binary is the user's own program, and server what speaks ACP: the same, or its adapter.
	binary, server string
	startup        time.Duration

	mu    sync.Mutex
	spent run.Usage // by the turns that had a cost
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
		// Its command line may name files of the repository, as it can in a workspace. No model is asked, so none sees them.
		req.Place.Dir = repositoryRoot()
		req.Place = req.Place.ReadOnly()
	}
	var payer string
	turn, err := p.take(ctx, req, func(c *conversation, ctx context.Context) verdict {
		payer = c.payer
		return c.open(ctx)
	})
	switch {
	case err != nil || ctx.Err() != nil:
		return "", errors.Join(err, ctx.Err())
	case turn.Ending != run.Finished:
		return "", fmt.Errorf("start %s: %s", p.title, turn.Detail)
	}
	return p.title + ", " + payer, nil
}

func (p *program) Run(ctx context.Context, req agent.Request) (run.Turn, error) {
	turn, err := p.take(ctx, req, (*conversation).hold)
	if turn.Usage != nil && turn.Usage.USD > 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.spent = p.spent.Plus(*turn.Usage)
	}
	return turn, err
}

// price stands in until a turn's cost is reported. Claude Code does that only at
// the end, too late for a budget, so without a price in the settings the rate of
// its earlier turns serves.
func (p *program) price() *config.Price {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cfg.Price != nil || p.spent.Tokens == 0 {
		return p.cfg.Price
	}
	rate := p.spent.USD / float64(p.spent.Tokens) * 1e6
	return &config.Price{Input: rate, Output: rate}
}

func (p *program) Recover(journal agent.Journal) run.Turn {
	journal.WaitForProcesses()
	turn, _ := journal.Load()
	return turn
}

// repositoryRoot is the root of the repository that holds the current folder, or else that folder.
func repositoryRoot() string {
	start, _ := os.Getwd()
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return start
}
