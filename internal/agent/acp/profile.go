package acp

import (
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
	// hasLedger says that the program is OpenCode, which knows more than it says over ACP.
	hasLedger bool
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
	// place has the program's environment so far.
	place  proc.Place
	policy agent.Policy
	team   *sdk.McpServerStdio
	hook   []string
}

func (s setup) confined() bool { return s.place.Sandbox != nil }

func (s setup) getenv(name string) string {
	value, _ := proc.LookupEnv(name, s.place.Env)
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
