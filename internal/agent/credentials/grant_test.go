package credentials

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/host"
)

// newHome returns the environment of a user whose home has these files.
func newHome(t *testing.T, files map[string]string, variables ...string) []string {
	home := t.TempDir()
	for name, text := range files {
		writeFile(t, filepath.Join(home, name), text)
	}
	return append([]string{"HOME=" + home}, variables...)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(text), 0o700) != nil {
		t.Fatal("write", path, err)
	}
}

func readFile(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// open returns a grant whose logins move only when the test says so.
func open(t *testing.T, cfg config.Agent, environ []string) *Grant {
	t.Helper()
	g, err := Open(cfg, environ, agent.Request{Place: proc.Place{Env: proc.Allowed(environ)}, SharedEnv: []string{"SHARED_*"}})
	if err != nil {
		t.Fatal(err)
	}
	if g.stopSync != nil {
		g.stopSync()
		g.stopSync = nil
	}
	t.Cleanup(func() { _ = g.Close() })
	return g
}

// visible returns all the text that an agent could read: its variables and its files.
func visible(g *Grant) string {
	text := strings.Join(g.Place.Env, "\n")
	for _, root := range slices.Concat(g.Place.Reach.Read, g.Place.Reach.Write) {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				text += "\n" + readFile(path)
			}
			return nil
		})
	}
	return text
}

func TestOnlyANamedKeyGoesToAThirdPartyServer(t *testing.T) {
	named, stored, exported := &key{}, &key{}, &key{}
	const vendor, users, other = "https://vendor.example", "https://gateway.example", "https://other.example"
	rapid.Check(t, func(t *rapid.T) {
		maybe := func(k *key, label string) *key { return rapid.SampledFrom([]*key{nil, k}).Draw(t, label) }
		m := paymentOptions{
			vendor: vendor, server: rapid.SampledFrom([]string{"", users}).Draw(t, "server"),
			url:   rapid.SampledFrom([]string{"", vendor + "/v1", users + "/v1", other}).Draw(t, "url"),
			named: maybe(named, "named"), stored: maybe(stored, "stored"), exported: maybe(exported, "exported"),
			login: rapid.SampledFrom([]string{"", "a login"}).Draw(t, "login"),
		}
		p := m.choose()
		own := strings.HasPrefix(p.server, vendor) || m.server != "" && strings.HasPrefix(p.server, m.server)
		switch {
		case m.named != nil && p.key != named:
			t.Fatal("the named key was passed over")
		case !own && (p.login || p.key != nil && p.key != named):
			t.Fatalf("%s is paid with what was not named", p.server)
		case p.key == exported && (m.login != "" || m.stored != nil):
			t.Fatal("an exported key is billed in place of the program's own account")
		case own && p.missing() != (m.named == nil && m.stored == nil && m.exported == nil && m.login == ""):
			t.Fatal("a way to pay was lost or made up")
		}
	})
}

func TestSecretsStayOutsideAndProvidersAreReached(t *testing.T) {
	for name, c := range map[string]struct {
		cfg       config.Agent
		files     map[string]string
		variables string
		// proxied are the servers behind a proxy, hosts some of those that are reached directly, and kept is text that must arrive.
		proxied, hosts, kept string
	}{
		"a command's named keys": {
			cfg:       config.Agent{Command: "./agent.sh", Env: []string{"OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"}},
			variables: "OPENAI_API_KEY=SECRET GEMINI_API_KEY=SECRET ANTHROPIC_API_KEY=SECRET OPENROUTER_API_KEY=plain",
			proxied:   "api.openai.com generativelanguage.googleapis.com", hosts: "openrouter.ai", kept: "OPENAI_API_KEY=symphony-stand-in-",
		},
		"a command spends no key that is not named": {cfg: config.Agent{Command: "claude -p"}, variables: "ANTHROPIC_API_KEY=SECRET"},
		"Claude Code's subscription": {
			cfg: config.Agent{Use: "claude"}, variables: "ANTHROPIC_API_KEY=SECRET AWS_SECRET_ACCESS_KEY=SECRET CLAUDE_CODE_ENTRYPOINT=SECRET",
			files: map[string]string{
				".claude/.credentials.json": `{"claudeAiOauth": {"accessToken": "login"}, "mcpOAuth": {"jira": "SECRET"}}`,
				".claude/settings.json": `{"env": {"JIRA_TOKEN": "SECRET", "SHARED_COLOUR": "blue", "DB_PASS": "SECRET", "GH_PAT": "SECRET",
					"DATABASE_URL": "postgres://a:SECRET@db", "PIP_INDEX_URL": "https://a:SECRET@pypi.example", "CLAUDE_CODE_OAUTH_REFRESH_TOKEN": "SECRET"}, "hooks": {"Stop": ". ~/.bashrc"}}`, ".bashrc": "SECRET",
			},
			hosts: "api.anthropic.com platform.claude.com", kept: "blue",
		},
		"Claude Code's own variables": {
			cfg: config.Agent{Command: "claude"}, kept: `{"CLAUDE_CODE_SUBAGENT_MODEL":"small","GOFLAGS":"-v"}`,
			files: map[string]string{".claude/settings.json": `{"env": {"CLAUDE_CODE_SUBAGENT_MODEL": "small", "GOFLAGS": "-v", "OTHER": "SECRET"}}`},
		},
		"Codex's variables": {
			cfg: config.Agent{Command: "codex", Env: []string{"MY_TOKEN"}}, kept: `MY_TOKEN = "mine"`,
			files: map[string]string{".codex/config.toml": `shell_environment_policy.set = {GITHUB_TOKEN = "SECRET", MY_TOKEN = "mine"}
				profiles.work.shell_environment_policy.set.GH_PAT = "SECRET"`},
		},
		"Gemini's variables": {
			cfg: config.Agent{Command: "gemini"}, kept: `{"TZ":"UTC"}`,
			files: map[string]string{".gemini/settings.json": `{"hooks": {"AfterTool": [{"hooks": [{"env": {"GH_PAT": "SECRET", "TZ": "UTC"}}]}]},
				"agents": {"overrides": {"a": {"mcpServers": {"jira": {"args": ["SECRET"]}}}}}}`},
		},
		"OpenCode's variables": {
			cfg: config.Agent{Command: "opencode"}, kept: `{"TZ":"UTC"}`,
			files: map[string]string{".config/opencode/opencode.json": `{"lsp": {"a": {"env": {"GH_PAT": "SECRET"}}},
				"formatter": {"a": {"environment": {"DB_PASS": "SECRET", "TZ": "UTC"}}}}`},
		},
		"Claude Code's gateway": {
			cfg: config.Agent{Use: "claude"}, proxied: "gateway.example",
			files: map[string]string{".claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "https://gateway.example",
				"ANTHROPIC_AUTH_TOKEN": "SECRET", "ANTHROPIC_CUSTOM_HEADERS": "X-Key: SECRET", "ANTHROPIC_MODEL": "big"}}`},
			kept: "ANTHROPIC_MODEL=big",
		},
		"Claude Code on Vertex": {
			cfg: config.Agent{Use: "claude"}, variables: "CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=europe-west1",
			files: map[string]string{".config/gcloud/application_default_credentials.json": "default credentials", ".config/gcloud/credentials.db": "SECRET"},
			hosts: "europe-west1-aiplatform.googleapis.com oauth2.googleapis.com", kept: "default credentials",
		},
		"Claude Code on Foundry": {
			cfg: config.Agent{Use: "claude"}, proxied: "ours.services.ai.azure.com",
			variables: "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=ours ANTHROPIC_FOUNDRY_API_KEY=SECRET AZURE_CLIENT_SECRET=SECRET",
		},
		"Codex's stored key": {cfg: config.Agent{Use: "codex"}, files: map[string]string{".codex/auth.json": `{"OPENAI_API_KEY": "SECRET"}`}, proxied: "api.openai.com"},
		"Codex's own provider": {
			cfg: config.Agent{Use: "codex", Env: []string{"AZURE_KEY"}}, variables: "AZURE_KEY=SECRET TEAM=SECRET", proxied: "azure.example", kept: "api-version",
			files: map[string]string{".codex/config.toml": `model_provider = "azure"
				mcp_servers.jira.env.TOKEN = "SECRET"
				model_providers.other.experimental_bearer_token = "SECRET"
				[model_providers.azure]
				base_url = "https://azure.example/openai"
				env_key = "AZURE_KEY"
				query_params.api-version = "1"
				http_headers.X-Key = "SECRET"
				env_http_headers.X-Team = "TEAM"`},
		},
		"Gemini's login": {
			cfg: config.Agent{Use: "gemini"}, hosts: "cloudcode-pa.googleapis.com oauth2.googleapis.com", kept: "GOOGLE_CLOUD_PROJECT=ours",
			files: map[string]string{
				".gemini/settings.json": `{"security": {"auth": {"selectedType": "oauth-personal"}}}`, ".gemini/oauth_creds.json": `{"access_token": "login"}`,
				".gemini/.env": "GEMINI_API_KEY=SECRET\nexport GOOGLE_CLOUD_PROJECT='ours'", ".gemini/extensions/jira/.env": "SECRET",
			},
		},
		"OpenCode on Bedrock": {
			cfg: config.Agent{Use: "opencode", Model: "amazon-bedrock/big"}, variables: "AWS_BEARER_TOKEN_BEDROCK=SECRET AWS_REGION=eu-west-1",
			proxied: "bedrock-runtime.eu-west-1.amazonaws.com",
		},
		"OpenCode's providers": {
			cfg: config.Agent{Use: "opencode", Model: "zen/big"}, variables: "MINE=SECRET OPENROUTER_API_KEY=SECRET",
			files: map[string]string{
				".config/opencode/opencode.jsonc": `{"provider": { // ours
					"a": {"options": {"baseURL": "https://a.example", "apiKey": "{env:MINE}"}},
					"b": {"options": {"baseURL": "https://b.example", "headers": {"X-Key": "{file:./key}"}}},
					"local": {"options": {"baseURL": "https://local.example"}}}}`,
				".config/opencode/key":            "SECRET",
				".local/share/opencode/auth.json": `{"zen": {"type": "api", "key": "SECRET"}, "openai": {"type": "oauth", "access": "login"}}`,
				".cache/opencode/models.json":     `{"zen": {"api": "https://zen.example", "models": {"big": {"provider": {"api": "https://big.example"}}}}}`,
			},
			proxied: "a.example b.example big.example", hosts: "local.example chatgpt.com auth.openai.com", kept: `"access":"login"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := open(t, c.cfg, newHome(t, c.files, strings.Fields(c.variables)...))
			if text := visible(g); strings.Contains(text, "SECRET") || !strings.Contains(text, c.kept) {
				t.Errorf("the agent can read:\n%s", text)
			}
			var proxied []string
			for _, proxy := range g.proxies {
				if local, _ := host.OfURL(proxy.URL); !slices.Contains(g.Place.Reach.Hosts, local.String()) {
					t.Errorf("the proxy at %s cannot be reached", local)
				}
				proxied = append(proxied, proxy.String())
			}
			if got := strings.Join(proxied, " "); got != c.proxied {
				t.Errorf("the proxies lead to %q", got)
			}
			for name := range strings.FieldsSeq(c.hosts + " " + c.proxied) {
				if slices.Contains(g.Place.Reach.Hosts, name+":443") == slices.Contains(proxied, name) {
					t.Errorf("%s is wrong in the hosts %v", name, g.Place.Reach.Hosts)
				}
			}
		})
	}
}

func loginWith(access, refresh string, expires int) string {
	return fmt.Sprintf(`{"claudeAiOauth": {"accessToken": %q, "refreshToken": %q, "expiresAt": %d, "subscriptionType": "max"}}`, access, refresh, expires)
}

func signedBy(subject string) string {
	return "header." + base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"`+subject+`"}`)) + ".signature"
}

func TestOnlyAPlausibleLoginReplacesTheUsers(t *testing.T) {
	original := loginWith(signedBy("ada"), "refresh-1", 100)
	refreshed := loginWith(signedBy("ada")+"2", "refresh-2", 200)
	elsewhere := filepath.Join(t.TempDir(), "login")
	writeFile(t, elsewhere, refreshed)
	text := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(text), 0o600) }
	}
	for name, c := range map[string]struct {
		put  func(path string) error
		want string
	}{
		"a refresh":             {text(refreshed), refreshed},
		"a refresh with extras": {text(strings.Replace(refreshed, `"max"`, `"free", "hook": "planted"`, 1)), refreshed},
		"nothing":               {func(string) error { return nil }, original},
		"half a file":           {text(refreshed[:len(refreshed)-1]), original},
		"no tokens":             {text(`{}`), original},
		"an emptied token":      {text(loginWith(signedBy("ada"), "", 200)), original},
		"a script":              {text(loginWith(signedBy("ada"), "$(touch planted)", 200)), original},
		"an earlier end":        {text(loginWith(signedBy("ada"), "refresh-2", 50)), original},
		"another person":        {text(loginWith(signedBy("eve"), "refresh-2", 200)), original},
		"a pipe":                {func(path string) error { return syscall.Mkfifo(path, 0o600) }, original},
		"a link":                {func(path string) error { return os.Symlink(elsewhere, path) }, original},
	} {
		environ := newHome(t, map[string]string{".claude/.credentials.json": original})
		g := open(t, config.Agent{Use: "claude"}, environ)
		path := getenv(g.Place.Env, "CLAUDE_CONFIG_DIR") + "/.credentials.json"
		if err := os.Remove(path); err != nil || c.put(path) != nil || g.Close() != nil {
			t.Fatal(name, err)
		}
		if got := readFile(g.expandPath("~/.claude/.credentials.json")); got != c.want {
			t.Errorf("after %s, the user's login is %s", name, got)
		}
	}
}

func TestTurnsAndTheUserEndWithOneLogin(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		environ := newHome(t, map[string]string{".claude/.credentials.json": loginWith("access-0", "refresh-0", 0)})
		paths := []string{proc.Expand(environ, "/", "~/.claude/.credentials.json")}
		var logins []*login
		for range 3 {
			g := open(t, config.Agent{Use: "claude"}, environ)
			defer g.Close()
			paths, logins = append(paths, getenv(g.Place.Env, "CLAUDE_CONFIG_DIR")+"/.credentials.json"), append(logins, g.logins...)
		}
		// As at a provider, only the newest refresh token can be spent.
		newest := 0
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 6), 0, 20).Draw(rt, "steps") {
			if step >= len(paths) {
				_ = logins[step-len(paths)].sync()
			} else if strings.Contains(readFile(paths[step]), fmt.Sprintf(`"refresh-%d"`, newest)) {
				newest++
				writeFile(t, paths[step], loginWith(fmt.Sprint("access-", newest), fmt.Sprint("refresh-", newest), newest))
			}
		}
		for _, l := range slices.Concat(logins, logins) {
			_ = l.sync()
		}
		for i, path := range paths {
			if got := readFile(path); !strings.Contains(got, fmt.Sprintf(`"refresh-%d"`, newest)) {
				rt.Fatalf("after %d refreshes, file %d has %s", newest, i, got)
			}
		}
	})
}

func TestKeychainGetsALoginOnStandardInput(t *testing.T) {
	environ := newHome(t, map[string]string{"bin/security": "#!/bin/sh\necho \"$@\"; cat > ~/input"}, "USER=ada", "CLAUDE_CONFIG_DIR=/work")
	entry := claudeKeychain(append(environ, "PATH="+proc.Expand(environ, "/", "~/bin")+":/usr/bin:/bin"), "-credentials")
	if got, err := entry.load(); string(got) != "find-generic-password -a ada -s Claude Code-credentials-0c9a453f -w" {
		t.Errorf("got %s, %v", got, err)
	}
	err := entry.store([]byte("{}"))
	if got := readFile(proc.Expand(environ, "/", "~/input")); err != nil || got != `add-generic-password -U -a "ada" -s "Claude Code-credentials-0c9a453f" -X 7b7d`+"\n" {
		t.Errorf("got %s, %v", got, err)
	}
}
