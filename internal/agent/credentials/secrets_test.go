package credentials

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/config"
)

func TestSecretsInTheProgramsFilesAreFound(t *testing.T) {
	files := map[string]string{
		".claude/.credentials.json":                   loginWith("hidden-01", "hidden-02", 1),
		".claude/.credentials.json.before-symphony-1": loginWith("hidden-03", "hidden-04", 1),
		".claude.json":                                `{"primaryApiKey": "hidden-05", "userID": "plain-user"}`,
		".claude/settings.json": `{"env": {"DATABASE_URL": "postgres://a:hidden-06@db", "ANTHROPIC_MODEL": "plain-model",
			"ANTHROPIC_CUSTOM_HEADERS": "X-Team: plain-team\nAuthorization: Bearer hidden-07"}, "hooks": [{"headers": {"X-Key": "$PLAIN_NAME"}}]}`,
		".codex/auth.json":                `{"OPENAI_API_KEY": "hidden-08", "tokens": {"id_token": "hidden-09", "account_id": "plain-account"}}`,
		".codex/config.toml":              `model_providers.a = {env_key = "PLAIN_NAME", experimental_bearer_token = "hidden-10", http_headers.api-key = "hidden-11"}`,
		".codex/.env":                     "AZURE_KEY=hidden-12",
		".gemini/oauth_creds.json":        `{"refresh_token": "hidden-13", "token_type": "plain-type"}`,
		".gemini/.env":                    "GEMINI_API_KEY=hidden-14",
		".local/share/opencode/auth.json": `{"a": {"key": "hidden-15"}, "b": {"access": "hidden-16", "refresh": "hidden-17"}}`,
		".config/opencode/opencode.json":  `{"provider": {"a": {"options": {"apiKey": "{file:./key}"}}}}`,
		".config/opencode/key":            "hidden-18",
		".aws/credentials":                "[default]\naws_secret_access_key = hidden-19",
	}
	var found []string
	for _, known := range secret.InSettings(Secrets(newHome(t, files))) {
		found = append(found, strings.TrimPrefix(known.Text, "hidden-"))
	}
	slices.Sort(found)
	if got := strings.Join(found, " "); got != "01 02 03 04 05 06 07 08 09 10 11 12 13 14 15 16 17 18 19" {
		t.Error(got)
	}
}

func TestAReplacedLoginIsKept(t *testing.T) {
	original := loginWith("sk-ant-oat01-first", "opaque-first", 1)
	environ := newHome(t, map[string]string{".claude/.credentials.json": original, ".claude/.credentials.json.before-symphony-0": "old"})
	user := loginFile(getenv(environ, "HOME") + "/.claude/.credentials.json")
	if err := os.Chtimes(user.backups()[0], time.Time{}, time.Now().Add(-backupTTL-time.Hour)); err != nil {
		t.Fatal(err)
	}
	turn := func(logins ...string) string {
		g := open(t, config.Agent{Use: "claude"}, environ)
		if strings.Contains(visible(g), "first") != (readFile(string(user)) == original) {
			t.Error("the agent can read a backup")
		}
		for _, login := range logins {
			writeFile(t, getenv(g.Place.Env, "CLAUDE_CONFIG_DIR")+"/.credentials.json", login)
			if err := g.logins[0].sync(); err != nil {
				t.Fatal(err)
			}
		}
		return readFile(string(user))
	}
	if got := turn(loginWith("AAAAAAAAAA", "AAAAAAAAAA", 2)); got != original {
		t.Error("a token without the vendor's prefix was taken:", got)
	}
	third, fourth := loginWith("sk-ant-oat02-third", "unlike-the-old", 3), loginWith("sk-ant-oat02-fourth", "opaque-fourth", 4)
	if turn(loginWith("sk-ant-oat01-second", "opaque-second", 2), third) != third || turn(fourth) != fourth {
		t.Error("a refresh was lost")
	}
	var kept []string
	for _, path := range user.backups() {
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
			t.Error(path, "is not private")
		}
		kept = append(kept, readFile(path))
	}
	if !slices.Equal(kept, []string{original, third}) {
		t.Error("the backups are", kept)
	}
}

func TestTheKeysProxyUsesTheNetworkOfTheProgramsSettings(t *testing.T) {
	vendor := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("X-Api-Key")) }))
	defer vendor.Close()
	closed := make(chan struct{})
	corporate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		defer close(closed)
		server, _ := net.Dial("tcp", vendor.Listener.Addr().String())
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
	defer corporate.Close()
	roots := t.TempDir() + "/roots.pem"
	writeFile(t, roots, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: vendor.Certificate().Raw})))
	g := open(t, config.Agent{Use: "claude"}, newHome(t, map[string]string{".claude/settings.json": `{"apiKeyHelper": "echo printed-key", "env": {
		"ANTHROPIC_BASE_URL": "https://model.example.com", "HTTPS_PROXY": "` + corporate.URL + `", "NO_PROXY": "intranet", "NODE_EXTRA_CA_CERTS": "` + roots + `"}}`}, "PATH=/usr/bin:/bin"))
	if g.transport.Proxy == nil {
		t.Fatal("the proxy in the settings is not used")
	}
	known := make(chan string, 1)
	g.onSecrets = func(settings []string) { known <- settings[0] }

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, g.proxies[0].URL+"/v1/messages", nil)
	request.Header.Set("X-Api-Key", g.proxies[0].StandIn)
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if body, _ := io.ReadAll(answer.Body); string(body) != "printed-key" || len(known) != 1 || <-known != "API_KEY=printed-key" {
		t.Fatalf("the answer is %s, or the key was not reported", body)
	}
	if got := getenv(g.Place.Env, "NO_PROXY"); got != "127.0.0.1,intranet" {
		t.Error("the agent's NO_PROXY is", got)
	}
	_ = g.Close()
	select {
	case <-closed:
	case <-time.After(10 * time.Second):
		t.Error("the connection to the vendor outlives the turn")
	}
}
