package acp

import (
	"encoding/json"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
)

const (
	// teamServer is the name under which agents see the team's tools.
	teamServer = "symphony"
	// teamToolTimeout replaces a program's own timeout for a tool call, which is too short for running gates.
	// The turn's timeout is the real limit.
	teamToolTimeout = 24 * time.Hour
)

// profile is what is particular to one program.
type profile struct {
	use, title, npmPackage string
	adapter                *adapter
	reportsCost            bool
	// sessionCanMove is set if a session can continue in another folder. ACP does not promise that: OpenCode
	// loads such a session, and then never answers.
	sessionCanMove bool
	// hasSessionAPI is set for OpenCode. See [sessionAPI].
	hasSessionAPI bool
	// signInAdvice tells the user what to do if the provider rejects the program's credentials.
	signInAdvice string
	errors       errorTable
	// hidesErrors is set if the program may give its provider's error as its last message, with no other sign.
	hidesErrors bool
	// tools is how the program shows the team's tools to its model.
	tools agent.ToolAccess
	// guides, if set, returns [agent.Traits.Guides].
	guides func(environ []string, workspace string) []string

	launch func(setup) (launch, error)
}

// profiles is in order of preference.
var profiles = []profile{claude, codex, gemini, opencode}

func profileOf(cfg config.Agent) (profile, bool) {
	if cfg.Use == "" && len(cfg.ACP) > 0 {
		return otherProgram(cfg.ACP), true
	}
	for _, p := range profiles {
		if p.use == cfg.Use {
			return p, true
		}
	}
	return profile{}, false
}

// setup is the input to a profile's launch function.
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
	// meta is sent with session/new and session/load.
	meta sdk.Meta
	// mode and model, if not empty, are set once the session is open.
	mode, model string
	// readOnly makes the workspace read-only in the sandbox.
	readOnly bool
	// hasTeam is set if the program's own settings already list the team's server.
	hasTeam bool
}

// setIf adds a variable unless its value is empty.
func (l *launch) setIf(name, value string) {
	if value != "" {
		l.env = append(l.env, name+"="+value)
	}
}

// object is a JSON object in a program's settings.
type object = map[string]any

func encode(settings object) json.RawMessage {
	data, _ := json.Marshal(settings) // Strings, numbers and booleans always encode.
	return data
}
