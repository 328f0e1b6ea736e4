package acp

import "github.com/symphony/symphony/internal/agent/credentials"

var codex = profile{
	use: "codex", title: "Codex", npmPackage: "@openai/codex",
	adapter:  &adapter{"codex-acp", "@agentclientprotocol/codex-acp", "2.13.0"},
	portable: true,
	signIn:   "run `codex login`, or export OPENAI_API_KEY",
	launch:   launchCodex,
}

func launchCodex(s setup) (launch, error) {
	// Codex asks about edits only in read-only, where its commands cannot write
	// either. An agent with a shell needs them to, so its paths are checked in the diff alone.
	mode := "read-only"
	if s.policy.Write && s.policy.Shell {
		mode = "workspace-write"
	}
	// Its own sandbox mounts folders, which cannot be done inside Symphony's. That one does its job then.
	if s.confined() {
		mode = "agent-full-access"
	}
	// These start agents, reach other conversations, or bring MCP servers.
	features := object{"multi_agent": false, "multi_agent_v2": false, "memories": false, "plugins": false, "apps": false}
	servers := object{}
	settings := object{"features": features, "mcp_servers": servers}
	if s.cfg.Model != "" {
		settings["model"] = s.cfg.Model
	}
	// It asks about neither of these. Commands are its only way to read, so a role that reads keeps them.
	if !s.policy.Shell {
		settings["web_search"] = "disabled"
	}
	if !s.policy.Shell && !s.policy.Read {
		features["shell_tool"] = false
	}

	others, err := credentials.CodexMCPServers(s.place.Dir)
	if err != nil {
		return launch{}, err
	}
	for _, name := range others {
		servers[name] = object{"enabled": false}
	}
	// A server given over ACP would keep Codex's short limit on a call.
	if s.team != nil {
		env := object{}
		for _, v := range s.team.Env {
			env[v.Name] = v.Value
		}
		servers[teamServer] = object{
			"command": s.team.Command, "args": s.team.Args, "env": env, "enabled": true, "required": true,
			"tool_timeout_sec": teamToolTimeout.Seconds(), "default_tools_approval_mode": "approve",
		}
	}
	return launch{
		mode: mode, hasTeam: true, readOnly: !s.policy.Write,
		env: []string{"CODEX_PATH=" + s.binary, "NO_BROWSER=1", "CODEX_CONFIG=" + string(encode(settings))},
	}, nil
}
