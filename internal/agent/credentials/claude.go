package credentials

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/model/apikey"
	"github.com/symphony/symphony/internal/proc"
)

// claudeVariables avoids CLAUDE_CODE_*, which would also pass on the identity of
// a Claude Code session from which Symphony was started.
const claudeVariables = `CLAUDE_CODE_USE_* CLAUDE_CODE_SKIP_* CLAUDE_CODE_DISABLE_* CLAUDE_CODE_MAX_* CLAUDE_CODE_EFFORT_LEVEL
	ANTHROPIC_MODEL ANTHROPIC_BETAS ANTHROPIC_DEFAULT_* ANTHROPIC_SMALL_* ANTHROPIC_CUSTOM_MODEL_*
	DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_PROMPT_CACHING MAX_THINKING_TOKENS API_TIMEOUT_MS
	BASH_DEFAULT_TIMEOUT_MS BASH_MAX_TIMEOUT_MS`

// claudeSettingsVariables are Claude Code's own, which stay in the copy of its settings.
const claudeSettingsVariables = `CLAUDE_CODE_* CLAUDE_BASH_* CLAUDE_AUTOCOMPACT_* BASH_DEFAULT_* BASH_MAX_* DISABLE_* ENABLE_*
	MAX_THINKING_TOKENS MAX_MCP_OUTPUT_TOKENS MCP_TIMEOUT MCP_TOOL_TIMEOUT API_TIMEOUT_MS USE_BUILTIN_RIPGREP CLOUD_ML_REGION VERTEX_REGION_*`

func claudeStateFile(g *Grant) string {
	return filepath.Join(cmp.Or(getenv(g.environ, "CLAUDE_CONFIG_DIR"), g.path("~")), ".claude.json")
}

func claudePolicyFile() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode/managed-settings.json"
	}
	return "/etc/claude-code/managed-settings.json"
}

func setUpClaude(g *Grant) error {
	from, home := g.path("$CLAUDE_CONFIG_DIR"), g.private("claude")
	g.install("claude")
	g.set("CLAUDE_CONFIG_DIR", home)
	g.set("ENABLE_CLAUDEAI_MCP_SERVERS", "false")
	g.link(g.kept("claude"), filepath.Join(home, "projects"))
	g.share(from, home, "CLAUDE.md agents rules skills commands output-styles hooks plugins/cache plugins/marketplaces")
	g.copy(from, home, "plugins/installed_plugins.json plugins/known_marketplaces.json")

	settings, err := readJSON(filepath.Join(from, "settings.json"))
	if err != nil {
		return err
	}
	policy, _ := readJSON(claudePolicyFile()) // Claude Code itself says what is wrong with it.
	if g.confined() && at[bool](policy, "sandbox", "enabled") {
		return fmt.Errorf("%s turns Claude Code's own sandbox on, and that cannot start inside Symphony's: "+
			"ask your administrator to lift the rule, or set `sandbox: false`, which leaves Claude Code's in force", claudePolicyFile())
	}
	// The rest of this file is the user's projects, prompts and MCP servers.
	state, _ := readJSON(claudeStateFile(g))
	g.writeJSON(filepath.Join(home, ".claude.json"), pick(state, "userID oauthAccount hasCompletedOnboarding"))

	own := slices.Concat(variablesOf(settings), variablesOf(policy))
	env := slices.Concat(g.environ, own)
	g.pass(env, claudeVariables)
	g.useNetwork(env)
	stored := cmp.Or(storedByClaude(g, own, cmp.Or(at[string](policy, "apiKeyHelper"), at[string](settings, "apiKeyHelper"))),
		storedKey("ANTHROPIC_API_KEY", "the API key that `claude auth login` stored", at[string](state, "primaryApiKey")))

	g.readScripts(settings["hooks"], from)
	remove(settings, "apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper statusLine mcpServers")
	g.cleanVariables(settings, claudeSettingsVariables)
	if g.confined() {
		// Its own sandbox cannot start inside Symphony's, and it would only be refused the hosts for telemetry.
		put(settings, false, "sandbox", "enabled")
		g.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
	}
	g.writeJSON(filepath.Join(home, "settings.json"), settings)

	for _, cloud := range []string{"BEDROCK", "VERTEX", "FOUNDRY"} {
		if on := getenv(env, "CLAUDE_CODE_USE_"+cloud); on != "" && on != "0" && on != "false" {
			return payClaudeByCloud(g, cloud, env)
		}
	}
	return payClaude(g, env, stored, from, home)
}

func variablesOf(settings object) (env []string) {
	for name, value := range at[object](settings, "env") {
		env = append(env, fmt.Sprint(name, "=", value))
	}
	return env
}

// storedByClaude returns the key that the user has set up for Claude Code in particular, or nil.
func storedByClaude(g *Grant, own []string, helper string) *key {
	if k := keyIn(own, apikey.Anthropic.KeyVariables...); k != nil {
		k.about = "the API key in its own settings (" + k.variable + ")"
		return k
	}
	if k := keyIn(g.environ, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"); k != nil {
		k.about = "the token in " + k.variable
		return k
	}
	if helper == "" {
		return nil
	}
	return &key{about: "the API key in its own settings (apiKeyHelper)", source: keyFrom(g.environ, "apiKeyHelper", proc.Shell(helper))}
}

func payClaude(g *Grant, env []string, stored *key, from, home string) error {
	m := g.means(apikey.Anthropic.URL, getenv(env, "ANTHROPIC_BASE_URL"), "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
	if m.stored = stored; stored != nil {
		m.exported = keyIn(g.environ, "ANTHROPIC_API_KEY")
	}
	var user vault = file(filepath.Join(from, ".credentials.json"))
	if runtime.GOOS == "darwin" {
		entry := claudeKeychain(g.environ, "-credentials")
		if _, err := entry.load(); err == nil {
			user = entry
		}
		apiKey, _ := claudeKeychain(g.environ, "").load()
		m.stored = cmp.Or(m.stored, storedKey("ANTHROPIC_API_KEY", "the API key that `claude auth login` stored", string(apiKey)))
	}
	data, err := user.load()
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	login, _ := parseJSON("", data) // One that cannot be read is none.
	if at[string](login, "claudeAiOauth", "accessToken") != "" {
		m.login = "your Claude " + strings.TrimPrefix(at[string](login, "claudeAiOauth", "subscriptionType")+" subscription", " ")
	}

	p := m.choose()
	g.Payer = p.payer
	switch _, inKeychain := user.(*keychain); {
	case p.none():
		return errors.New("it is not signed in: run `claude auth login`, or export ANTHROPIC_API_KEY")
	case !p.login:
		proxyClaude(g, p, env, "ANTHROPIC_BASE_URL")
		return nil
	case inKeychain && !g.confined():
		// It can reach the keychain, and would save a refreshed login under the private folder's name.
		g.set("CLAUDE_SECURESTORAGE_CONFIG_DIR", getenv(g.environ, "CLAUDE_CONFIG_DIR"))
	default:
		path := filepath.Join(home, ".credentials.json")
		g.writeJSON(path, pick(login, "claudeAiOauth"))
		g.keepLogin(user, path, "claudeAiOauth.", "accessToken refreshToken expiresAt refreshTokenExpiresAt")
	}
	g.pass(env, "ANTHROPIC_CUSTOM_HEADERS CLAUDE_CODE_CLIENT_*")
	if p.server != m.vendor {
		g.set("ANTHROPIC_BASE_URL", p.server)
	}
	g.allow(p.server, m.vendor, "platform.claude.com")
	return nil
}

// proxyClaude points Claude Code at a proxy, whose address goes in the variable urlVariable.
func proxyClaude(g *Grant, p payment, env []string, urlVariable string) {
	upstream := p.upstream()
	if upstream.Header = (http.Header{}); !p.foreign || slices.Contains(g.named, "ANTHROPIC_CUSTOM_HEADERS") {
		for line := range strings.Lines(getenv(env, "ANTHROPIC_CUSTOM_HEADERS")) {
			if name, value, ok := strings.Cut(line, ":"); ok {
				upstream.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
			}
		}
	}
	g.unset("ANTHROPIC_CUSTOM_HEADERS")
	proxy := g.proxy(upstream)
	g.set(urlVariable, proxy.URL)
	// Otherwise a settings file of the workspace or the machine could send it past the proxy.
	g.set("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1")
	if p.key != nil && p.key.variable != "" {
		g.set(p.key.variable, proxy.StandIn)
		return
	}
	// Claude Code sends a helper's key in both of these ways.
	g.set("ANTHROPIC_API_KEY", proxy.StandIn)
	g.set("ANTHROPIC_AUTH_TOKEN", proxy.StandIn)
}

func payClaudeByCloud(g *Grant, cloud string, env []string) error {
	g.Payer = "paid for by your " + strings.ToLower(cloud) + " account"
	urlVariable := "ANTHROPIC_" + cloud + "_BASE_URL"
	p := payment{server: getenv(env, urlVariable)}
	switch cloud {
	case "BEDROCK":
		g.pass(env, "AWS_REGION AWS_DEFAULT_REGION")
		if p.key = keyIn(env, bedrockKey); p.key != nil {
			p.server = cmp.Or(p.server, bedrockServer(awsRegion(env)))
		} else if getenv(env, "CLAUDE_CODE_SKIP_BEDROCK_AUTH") != "" {
			p.key = keyIn(env, "ANTHROPIC_AUTH_TOKEN")
		} else if !g.useAWS(env) && g.confined() {
			return errors.New("its settings select Bedrock, and there are no AWS credentials that the sandbox could use: " +
				"export AWS_BEARER_TOKEN_BEDROCK or an access key, or run `aws configure`. For this machine's own role, export AWS_EC2_METADATA_SERVICE_ENDPOINT")
		}
	case "VERTEX":
		g.pass(env, "ANTHROPIC_VERTEX_*")
		g.useGoogleCloud(env)
	case "FOUNDRY":
		p.server = cmp.Or(p.server, "https://"+getenv(env, "ANTHROPIC_FOUNDRY_RESOURCE")+".services.ai.azure.com/anthropic")
		g.unset("ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN")
		if p.key = keyIn(env, "ANTHROPIC_FOUNDRY_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"); p.key == nil {
			g.pass(env, "AZURE_*")
			g.allow("login.microsoftonline.com")
		}
	}
	if p.key != nil && p.server != "" {
		proxyClaude(g, p, env, urlVariable)
		return nil
	}
	g.pass(env, "ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_BEDROCK_*")
	if p.server != "" {
		g.set(urlVariable, p.server)
		g.allow(p.server)
	}
	return nil
}
