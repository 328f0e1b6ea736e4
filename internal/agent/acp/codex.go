package acp

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/symphony/symphony/internal/proc"
)

var codexKeys = []string{"CODEX_API_KEY", "OPENAI_API_KEY"}

var codex = profile{
	use: "codex", title: "Codex", npmPackage: "@openai/codex",
	adapter: &adapter{"codex-acp", "@agentclientprotocol/codex-acp", "2.13.0"},
	settings: func(environ []string) []string {
		names := strings.Fields("CODEX_HOME CODEX_CA_CERTIFICATE OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT DBUS_SESSION_BUS_ADDRESS")
		if _, key := codexProvider(environ); key != "" {
			names = append(names, key)
		}
		return names
	},
	portable: true,
	keys:     codexKeys,
	login:    codexLogin,
	signIn:   "run `codex login`, or export OPENAI_API_KEY",
	launch:   launchCodex,
}

// codexProvider returns the provider that the user has chosen in place of
// OpenAI, if any, and the variable that holds its key.
func codexProvider(env []string) (name, key string) {
	var file struct {
		Provider  string `toml:"model_provider"`
		Providers map[string]struct {
			Key string `toml:"env_key"`
		} `toml:"model_providers"`
	}
	// Codex itself says what is wrong with the file.
	_, _ = toml.DecodeFile(filepath.Join(inHome(env, "CODEX_HOME", ".codex"), "config.toml"), &file)
	if file.Provider == "openai" {
		return "", ""
	}
	return file.Provider, file.Providers[file.Provider].Key
}

func codexLogin(ctx context.Context, binary string, place proc.Place) (string, error) {
	if name, _ := codexProvider(place.Env); name != "" {
		return "the provider " + name + " in its own settings", nil
	}
	_, said, err := ask(ctx, place, binary, "login", "status")
	switch {
	case err != nil || strings.Contains(said, "Not logged in"):
		return "", err
	case strings.Contains(said, "ChatGPT"):
		return "your ChatGPT subscription", nil
	case strings.Contains(said, "API key"):
		return "the API key that `codex login` stored", nil
	}
	return "your Codex login", nil
}

func launchCodex(s setup) (launch, error) {
	// Codex asks about edits only in read-only, where its commands cannot write
	// either. An agent with a shell needs them to, so its paths are checked in the diff alone.
	mode := "read-only"
	if s.policy.Write && s.policy.Shell {
		mode = "workspace-write"
	}
	// Its own sandbox mounts folders, which cannot be done inside Symphony's. That one does its job then.
	if s.confined {
		mode = "agent-full-access"
	}
	settings := object{}
	if s.cfg.Model != "" {
		settings["model"] = s.cfg.Model
	}
	// It asks about neither of these. Commands are its only way to read, so a role that reads keeps them.
	if !s.policy.Shell {
		settings["web_search"] = "disabled"
	}
	if !s.policy.Shell && !s.policy.Read {
		settings["features"] = object{"shell_tool": false}
	}

	// A key is given as a provider: logging in with it would replace the user's stored login.
	own, _ := codexProvider(s.env)
	keys := present(s.env, codexKeys)
	if s.cfg.URL != "" || own == "" && len(keys) > 0 {
		provider := object{
			"name": "OpenAI API", "wire_api": "responses",
			"base_url": cmp.Or(s.cfg.URL, s.getenv("OPENAI_BASE_URL"), "https://api.openai.com/v1"),
		}
		if len(keys) > 0 {
			provider["env_key"] = keys[0]
		}
		settings["model_provider"], settings["model_providers"] = "symphony", object{"symphony": provider}
	}

	// A server given over ACP would keep Codex's short limit on a call.
	if s.team != nil {
		env := object{}
		for _, v := range s.team.Env {
			env[v.Name] = v.Value
		}
		settings["mcp_servers"] = object{teamServer: object{
			"command": s.team.Command, "args": s.team.Args, "env": env, "required": true,
			"tool_timeout_sec": teamToolTimeout.Seconds(), "default_tools_approval_mode": "approve",
		}}
	}
	return launch{
		mode: mode, hasTeam: true, readOnly: !s.policy.Write,
		env: []string{"CODEX_PATH=" + s.binary, "NO_BROWSER=1", "CODEX_CONFIG=" + string(encode(settings))},
	}, nil
}
