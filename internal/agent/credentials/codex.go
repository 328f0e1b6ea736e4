package credentials

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/symphony/symphony/internal/model/apikey"
)

const (
	codexSystemFolder = "/etc/codex"
	// codexKeyVariable holds the stand-in. Codex keeps variables with such a name from its commands.
	codexKeyVariable = "CODEX_PROVIDER_KEY"
)

func setUpCodex(g *Grant) error {
	from, home := g.path("$CODEX_HOME"), g.private("codex")
	g.install("codex")
	g.read(codexSystemFolder, g.path("~/.agents/skills"), getenv(g.environ, "CODEX_CA_CERTIFICATE"))
	g.pass(g.environ, "CODEX_CA_CERTIFICATE")
	g.set("CODEX_HOME", home)
	g.link(g.kept("codex"), filepath.Join(home, "sessions"))
	g.share(from, home, "AGENTS.md AGENTS.override.md prompts rules hooks skills/[^.]*")
	g.copy(from, home, "hooks.json models_cache.json")
	hooks, _ := readJSON(filepath.Join(from, "hooks.json")) // Codex itself says what is wrong with it.
	g.readScripts(hooks, from)

	settings, err := readTOML(filepath.Join(from, "config.toml"))
	if err != nil {
		return err
	}
	g.readScripts(settings["hooks"], from)
	for _, name := range []string{"model_instructions_file", "model_catalog_json", "experimental_compact_prompt_file"} {
		if path := at[string](settings, name); path != "" {
			settings[name] = g.expandIn(from, path)
			g.read(at[string](settings, name))
		}
	}
	// Plugins and apps bring MCP servers, and the projects are the user's other work.
	remove(settings, "mcp_servers plugins marketplaces apps agents projects notify otel sqlite_home log_dir")
	merge(settings, object{"features": object{"plugins": false, "apps": false}, "check_for_update_on_startup": false})
	if g.confined() {
		put(settings, false, "analytics", "enabled")
	}
	g.cleanVariables(settings, "CODEX_*")
	err = payCodex(g, settings, from, home)
	settings["cli_auth_credentials_store"] = "file"
	text, tomlErr := toml.Marshal(settings)
	g.note(tomlErr)
	g.write(filepath.Join(home, "config.toml"), text)
	if err != nil || !g.confined() {
		return err
	}
	requirements, _ := readTOML(codexSystemFolder + "/requirements.toml") // Codex itself says what is wrong with it.
	return allowsFullAccess(requirements)
}

// allowsFullAccess says why Codex cannot work under an administrator's requirements, if it cannot.
func allowsFullAccess(requirements object) error {
	for _, rule := range [][2]string{{"allowed_sandbox_modes", "danger-full-access"}, {"allowed_approval_policies", "never"}} {
		if allowed := at[[]any](requirements, rule[0]); allowed != nil && !slices.Contains(allowed, any(rule[1])) {
			return fmt.Errorf("%s/requirements.toml forbids full access, and Codex's own sandbox cannot start inside Symphony's: "+
				"ask your administrator to add %q to %s, or set `sandbox: false`, which leaves Codex's in force", codexSystemFolder, rule[1], rule[0])
		}
	}
	return nil
}

func readTOML(path string) (object, error) {
	settings := object{}
	_, err := toml.DecodeFile(path, &settings)
	if malformed, ok := errors.AsType[toml.ParseError](err); ok {
		// Its message quotes the text, which may hold a key.
		return object{}, fmt.Errorf("%s:%d is not valid TOML", path, malformed.Position.Line)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return settings, err
}

// payCodex leaves only the chosen provider in the settings, with no secret in it.
func payCodex(g *Grant, settings object, from, home string) error {
	all, _ := readTOML(codexSystemFolder + "/config.toml") // Codex itself says what is wrong with it.
	merge(all, settings)
	profile := at[object](all, "profiles", at[string](all, "profile"))
	name := cmp.Or(at[string](profile, "model_provider"), at[string](all, "model_provider"), "openai")
	provider := at[object](all, "model_providers", name)
	delete(settings, "model_providers")
	delete(profile, "model_provider")
	settings["model_provider"] = name

	dotenv := readDotenv(filepath.Join(from, ".env"))
	env := slices.Concat(g.environ, dotenv)
	g.useNetwork(env)
	login, _ := readJSON(filepath.Join(from, "auth.json")) // One that cannot be read is none.
	m := g.means(apikey.OpenAI.URL, cmp.Or(at[string](provider, "base_url"), at[string](all, "openai_base_url"), getenv(env, "OPENAI_BASE_URL")), apikey.OpenAI.KeyVariables...)
	builtIn := map[string]string{"ollama": "http://localhost:11434", "lmstudio": "http://localhost:1234", "amazon-bedrock": ""}
	switch address, isBuiltIn := builtIn[name]; {
	case isBuiltIn && g.cfg.URL == "":
		if g.allow(address); name == "amazon-bedrock" {
			put(settings, pick(provider, "aws"), "model_providers", name)
			g.useAWS(append(env, "AWS_REGION="+cmp.Or(at[string](provider, "aws", "region"), awsRegion(env))))
		}
		return nil
	case provider != nil && (!at[bool](provider, "requires_openai_auth") || len(pick(provider, "env_key experimental_bearer_token auth")) > 0):
		if m = codexProviderMeans(g, m, name, provider, env); m.stored == nil && g.cfg.URL == "" {
			return fmt.Errorf("its provider %s needs a key: export %s", name, provider["env_key"])
		}
	case at[string](login, "tokens", "access_token") != "" && at[string](login, "auth_mode") != "apikey":
		m.login = "your ChatGPT subscription"
	default:
		m.stored = cmp.Or(storedKey("", "the API key that `codex login` stored", at[string](login, "OPENAI_API_KEY")), keyIn(dotenv, apikey.OpenAI.KeyVariables...))
	}

	p := m.choose()
	g.Payer = p.payer
	switch store := at[string](all, "cli_auth_credentials_store"); {
	case p.none() && (store == "keyring" || store == "auto"):
		return fmt.Errorf("its login is in the system's keyring, which agents may not reach: set cli_auth_credentials_store = \"file\" in %s "+
			"and run `codex login` again, or export OPENAI_API_KEY", filepath.Join(from, "config.toml"))
	case p.none():
		return errors.New("it is not signed in: run `codex login`, or export OPENAI_API_KEY")
	case p.login:
		path := filepath.Join(home, "auth.json")
		g.writeJSON(path, pick(login, "auth_mode tokens last_refresh"))
		g.keepLogin(file(filepath.Join(from, "auth.json")), path, "", "tokens.access_token tokens.refresh_token tokens.id_token last_refresh")
		g.allow("chatgpt.com", "auth.openai.com", at[string](all, "chatgpt_base_url"), m.server)
		if provider != nil {
			put(settings, provider, "model_providers", name)
		}
	default:
		proxyCodex(g, p, settings, provider, env)
	}
	return nil
}

// codexProviderMeans returns the ways to pay a provider that the user has defined. Its settings say which key is its own.
func codexProviderMeans(g *Grant, m means, name string, provider object, env []string) means {
	about, variable := "the provider "+name+" in its own settings", at[string](provider, "env_key")
	g.unset(variable)
	if m.vendor = m.server; g.cfg.URL == "" {
		m.named, m.exported = nil, nil
	} else if slices.Contains(g.named, variable) {
		m.named = keyIn(env, variable)
	}
	switch command := at[string](provider, "auth", "command"); {
	case variable != "":
		m.stored = storedKey("", about, getenv(env, variable))
	case command != "":
		args := []string{command}
		for _, arg := range at[[]any](provider, "auth", "args") {
			args = append(args, fmt.Sprint(arg))
		}
		m.stored = &key{about: about, source: keyFrom(g.environ, "the auth command of "+name, args)}
	default:
		m.stored = &key{about: about, source: apikey.Fixed(at[string](provider, "experimental_bearer_token"))}
	}
	return m
}

// proxyCodex gives Codex a provider that leads to a proxy. It is a copy of the user's own, if that is the server.
func proxyCodex(g *Grant, p payment, settings, own object, env []string) {
	provider := object{"name": "OpenAI API", "wire_api": "responses"}
	if own == nil && !p.foreign {
		own = object{"env_http_headers": object{"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"}}
	}
	upstream := p.upstream()
	if upstream.Header = (http.Header{}); !p.foreign {
		for name, value := range at[object](own, "http_headers") {
			upstream.Header.Set(name, fmt.Sprint(value))
		}
		for name, variable := range at[object](own, "env_http_headers") {
			if value := getenv(env, fmt.Sprint(variable)); value != "" {
				upstream.Header.Set(name, value)
				g.unset(fmt.Sprint(variable))
			}
		}
		merge(provider, pick(own, "name wire_api query_params"))
	}
	merge(provider, pick(own, "request_max_retries stream_max_retries stream_idle_timeout_ms"))
	proxy := g.proxy(upstream)
	provider["base_url"], provider["env_key"] = proxy.URL, codexKeyVariable
	g.set(codexKeyVariable, proxy.StandIn)
	settings["model_provider"], settings["model_providers"] = "symphony", object{"symphony": provider}
}

// CodexMCPServers names the MCP servers in the settings of the machine and of a workspace, which have no cleaned copy.
func CodexMCPServers(workspace string) (names []string, err error) {
	settings, _ := readTOML(codexSystemFolder + "/config.toml") // Codex itself says what is wrong with it.
	project := object{}
	text, err := readInWorkspace(workspace, ".codex/config.toml")
	if err == nil {
		err = toml.Unmarshal(text, &project)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the workspace's .codex/config.toml: %w", err)
	}
	merge(settings, project)
	for name := range at[object](settings, "mcp_servers") {
		names = append(names, name)
	}
	return names, nil
}
