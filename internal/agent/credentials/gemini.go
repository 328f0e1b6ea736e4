package credentials

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/symphony/symphony/internal/model/apikey"
)

func setUpGemini(g *Grant) error {
	from, root := g.path("$GEMINI_CLI_HOME/.gemini"), g.private("gemini")
	home := filepath.Join(root, ".gemini")
	g.install("gemini")
	g.set("GEMINI_CLI_HOME", root)
	g.link(g.kept("gemini"), filepath.Join(home, "tmp"))
	g.share(from, home, "GEMINI.md commands skills policies hooks extensions/*/*")
	g.share(filepath.Dir(from), root, ".agents/skills")
	g.copy(from, home, "installation_id google_accounts.json trusted_hooks.json extensions/extension-enablement.json")

	settings, err := readJSON(filepath.Join(from, "settings.json"))
	if err != nil {
		return err
	}
	// Gemini CLI prefers a variable that is already set.
	env := slices.Concat(geminiDotenv(from), g.environ)
	g.useNetwork(env)
	g.pass(env, "GEMINI_MODEL GEMINI_CLI_SYSTEM_* GOOGLE_GENAI_* GOOGLE_CLOUD_PROJECT* GOOGLE_CLOUD_LOCATION")
	g.read(getenv(env, "GEMINI_CLI_SYSTEM_SETTINGS_PATH"), getenv(env, "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"))

	g.readScripts(settings["hooks"], from)
	// Subagents and the administrator's section can list servers too.
	eachObject("", settings, func(_ string, o object) { remove(o, "mcpServers mcp") })
	g.cleanVariables(settings, "GEMINI_*")
	put(settings, false, "general", "enableAutoUpdate")
	put(settings, false, "general", "enableAutoUpdateNotification")
	if g.cfg.Use != "" {
		// A workspace's settings can turn subagents on again, but they can only add to the excluded tools.
		put(settings, false, "experimental", "enableAgents")
		put(settings, append(at[[]any](settings, "tools", "exclude"), "invoke_agent"), "tools", "exclude")
	}
	if g.confined() {
		// Its own sandbox cannot start inside Symphony's, and it would only be refused the host for statistics.
		g.set("GEMINI_SANDBOX", "false")
		put(settings, false, "security", "toolSandboxing")
		put(settings, false, "privacy", "usageStatisticsEnabled")
	}
	err = payGemini(g, settings, env, from, home)
	g.writeJSON(filepath.Join(home, "settings.json"), settings)
	return err
}

// geminiDotenv returns the variables of the first .env file that Gemini CLI finds, in its folder or above it.
func geminiDotenv(from string) []string {
	if env := readDotenv(filepath.Join(from, ".env")); env != nil {
		return env
	}
	return readDotenv(filepath.Join(filepath.Dir(from), ".env"))
}

func payGemini(g *Grant, settings object, env []string, from, home string) error {
	method := cmp.Or(at[string](settings, "security", "auth", "selectedType"), at[string](settings, "selectedAuthType"))
	if vertex := method == "vertex-ai" || method == "" && getenv(env, "GOOGLE_GENAI_USE_VERTEXAI") == "true"; vertex && g.cfg.URL == "" {
		payGeminiByVertex(g, env)
		return nil
	}
	m := g.means(apikey.Google.URL, getenv(env, "GOOGLE_GEMINI_BASE_URL"), apikey.Google.KeyVariables...)
	m.exported = cmp.Or(m.exported, keyIn(env, apikey.Google.KeyVariables...))
	user := file(filepath.Join(from, "oauth_creds.json"))
	login, _ := readJSON(string(user)) // One that cannot be read is none.
	if method == "oauth-personal" && len(login) > 0 {
		m.login = "your Google login"
	}
	p := m.choose()
	g.Payer = p.payer
	switch {
	case p.none() && method != "":
		return errors.New("it is not signed in, or its login is in the system's keyring, which agents may not reach: " +
			"run `gemini` and sign in with Google, or put GEMINI_API_KEY in the environment or in " + filepath.Join(from, ".env"))
	case p.none():
		return errors.New("it is not signed in: run `gemini` and sign in, or export GEMINI_API_KEY")
	case p.login:
		path := filepath.Join(home, "oauth_creds.json")
		g.writeJSON(path, login)
		g.keepLogin(user, path, "", "access_token refresh_token id_token expiry_date")
		g.allow("cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com")
	default:
		proxy := g.proxy(p.upstream())
		g.set("GOOGLE_GEMINI_BASE_URL", proxy.URL)
		g.set("GEMINI_API_KEY", proxy.StandIn)
		put(settings, "gemini-api-key", "security", "auth", "selectedType")
	}
	return nil
}

func payGeminiByVertex(g *Grant, env []string) {
	g.Payer = "paid for by your Vertex AI account"
	p := payment{server: getenv(env, "GOOGLE_VERTEX_BASE_URL"), key: keyIn(env, "GOOGLE_API_KEY")}
	if p.key == nil {
		g.useGoogleCloud(env)
		g.pass(env, "GOOGLE_VERTEX_BASE_URL")
		g.allow(p.server)
		return
	}
	p.server = cmp.Or(p.server, "https://aiplatform.googleapis.com")
	proxy := g.proxy(p.upstream())
	g.set("GOOGLE_VERTEX_BASE_URL", proxy.URL)
	g.set("GOOGLE_API_KEY", proxy.StandIn)
}
