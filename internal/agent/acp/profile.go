package acp

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
)

const (
	// teamServer is the name under which agents see the team's tools.
	teamServer = "symphony"
	// teamToolTimeout stands in for a program's own limit on a call, which gates
	// outlast. The turn's deadline is the real one.
	teamToolTimeout = 24 * time.Hour
)

// profile is what is particular to one program.
type profile struct {
	use, title, npmPackage string
	adapter                *adapter
	reportsCost            bool
	// portable says that a session can go on in another folder. ACP does not
	// promise that: OpenCode loads it, and then never answers.
	portable bool

	// settings names the variables that configure the program, given the user's environment.
	settings func(environ []string) []string
	// keys names the variables that would bill an API account.
	keys []string
	// login describes the program's own way to pay, or is empty if it has none.
	// It is given the program's settings, without keys.
	login func(ctx context.Context, binary string, place proc.Place) (string, error)
	// signIn is the advice for a program that is refused.
	signIn string

	launch func(setup) (launch, error)
}

// profiles is in order of preference.
var profiles = []profile{claude, codex, gemini, opencode}

func profileOf(cfg config.Agent) (profile, bool) {
	if cfg.Use == "" && len(cfg.ACP) > 0 {
		return profile{
			use: filepath.Base(cfg.ACP[0]), title: "the ACP program `" + strings.Join(cfg.ACP, " ") + "`",
			signIn: "sign in to it, or name the variable that holds its key in the agent's `env`",
			launch: func(setup) (launch, error) { return launch{args: cfg.ACP[1:]}, nil },
		}, true
	}
	for _, p := range profiles {
		if p.use == cfg.Use {
			return p, true
		}
	}
	return profile{}, false
}

// setup is what a profile knows when it starts its program.
type setup struct {
	cfg    config.Agent
	binary string
	// env is the program's environment so far.
	env    []string
	policy agent.Policy
	team   *sdk.McpServerStdio
	hook   []string
	// confined says that it runs in Symphony's sandbox.
	confined bool
}

func (s setup) getenv(name string) string {
	value, _ := proc.LookupEnv(name, s.env)
	return value
}

// launch is how to start a program and set up its session.
type launch struct {
	args, env []string
	// meta goes with session/new and session/load.
	meta sdk.Meta
	// mode and model are set after either, if not empty.
	mode, model string
	// readOnly asks the sandbox to keep the workspace as it is.
	readOnly bool
	// hasTeam says that the program's own settings have the team's server.
	hasTeam bool
	// ledger, if set, knows more than the program says over ACP.
	ledger ledger
}

// ledger is a program's own record of a session.
type ledger interface {
	// totals returns all that the session has spent.
	totals(ctx context.Context, session sdk.SessionId) (tokens, float64, error)
	// lastStatus returns the HTTP status of the last model call, if that failed.
	lastStatus(ctx context.Context, session sdk.SessionId) int
}

// setIf adds a variable unless its value is empty.
func (l *launch) setIf(name, value string) {
	if value != "" {
		l.env = append(l.env, name+"="+value)
	}
}

// object is a program's settings, on their way to JSON.
type object = map[string]any

func encode(settings object) json.RawMessage {
	data, _ := json.Marshal(settings) // of strings, numbers and booleans
	return data
}

// inHome returns the folder that a variable names, or else its default under HOME.
func inHome(env []string, variable, fallback string) string {
	if dir, _ := proc.LookupEnv(variable, env); dir != "" {
		return dir
	}
	home, _ := proc.LookupEnv("HOME", env)
	return filepath.Join(home, fallback)
}
