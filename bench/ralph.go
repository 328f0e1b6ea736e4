package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/symphony/symphony/bench/internal/lab"
	"github.com/symphony/symphony/internal/plan"
)

// ralphSettings are tuned: by default it rests between tasks.
const ralphSettings = `configVersion = "2.1"
agent = "claude"
tracker = "json"
autoCommit = true
iterationDelay = 0
`

type story struct {
	ID                 plan.ID   `json:"id"`
	Title              string    `json:"title"`
	Description        string    `json:"description"`
	AcceptanceCriteria []string  `json:"acceptanceCriteria"`
	Priority           int       `json:"priority"`
	Passes             bool      `json:"passes"`
	DependsOn          []plan.ID `json:"dependsOn,omitempty"`
}

type stories struct {
	Name        string  `json:"name"`
	UserStories []story `json:"userStories"`
}

// enterRalph is for jobs without a gate, since ralph-tui runs none.
func enterRalph(ctx context.Context, l *lab.Lab, j job, installed string) (entry, error) {
	prd := stories{Name: "Benchmark"}
	for _, t := range j.tasks {
		prd.UserStories = append(prd.UserStories, story{
			ID: t.ID, Title: t.Goal, Description: t.Goal, AcceptanceCriteria: []string{"It exists"}, Priority: 1, DependsOn: t.DependsOn,
		})
	}
	args, err := ralphCommand(installed)
	if err := cmp.Or(err, l.WriteJSON("repo/prd.json", prd), l.Write("repo/.ralph-tui/config.toml", ralphSettings), commitAll(ctx, l)); err != nil {
		return entry{}, err
	}
	args = append(args, "run", "--prd", "prd.json", "--headless", "--no-setup", "--no-notify", "--direct-merge", "--parallel", strconv.Itoa(j.agents))
	return entry{l.Command(ctx, args[0], args[1:]...), "HEAD"}, nil
}

// ralphCommand starts ralph-tui in a network namespace that has only loopback.
func ralphCommand(installed string) ([]string, error) {
	modules, err := filepath.Abs(filepath.Join(installed, "node_modules"))
	if err != nil {
		return nil, err
	}
	cli := filepath.Join(modules, "ralph-tui", "dist", "cli.js")
	buns, _ := filepath.Glob(filepath.Join(modules, "@oven", "bun-linux-*", "bin", "bun"))
	if _, err := os.Stat(cli); err != nil || len(buns) == 0 {
		return nil, fmt.Errorf("-ralph: %q must hold the packages ralph-tui and @oven/bun-linux-*", modules)
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return nil, fmt.Errorf("-ralph: unshare keeps it off the network: %w", err)
	}
	return []string{unshare, "--map-root-user", "--net", buns[0], cli}, nil
}
