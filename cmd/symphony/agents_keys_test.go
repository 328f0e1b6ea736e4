package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/symphony/symphony/internal/agent/agenttest"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// These tests follow keys and logins through the real agent programs.

const claudeLogin = `{"claudeAiOauth": {"accessToken": "dummy-login", "refreshToken": "dummy", "expiresAt": 4102444800000,
	"scopes": ["user:inference"], "subscriptionType": "max"}}`

func (u *user) unset(names ...string) {
	u.env = slices.DeleteFunc(u.env, func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(names, name)
	})
}

// expectKey checks what paid for each request under one script.
func (u *user) expectKey(match, key string) {
	u.Helper()
	for _, request := range u.asked(match) {
		if request.Key() != key {
			u.Errorf("%q was paid for with %q, not %q", match, request.Key(), key)
		}
	}
}

func TestNoKeyOrLoginGoesToAnotherServerUnlessNamed(t *testing.T) {
	u := newUser(t, agenttest.Programs...)
	if u == nil {
		return
	}
	// The user's own settings lead to the first server, and the agents' to the second.
	u.model = agenttest.NewModel(t)
	u.write(filepath.Join(u.home, ".claude/.credentials.json"), claudeLogin)
	settings := rolePerAgent("{model: openai/scripted, url: $MODEL/v1}", func(name string) string {
		return map[string]string{
			"claude": "{use: claude, url: $MODEL}", "codex": "{use: codex, url: $MODEL/v1}",
			"gemini": "{use: gemini, url: $MODEL}", "opencode": "{use: opencode, model: scripted/model, url: $MODEL/v1}",
		}[name]
	})
	settings = strings.Replace(settings, "roles:\n", "  named: {use: codex, url: $MODEL/v1, env: [OPENAI_API_KEY]}\nroles:\n  by-named: {agent: named}\n", 1)
	plan := "tasks:\n"
	for _, name := range append([]string{"named"}, everyAgent...) {
		plan += fmt.Sprintf("  - {id: %[1]s, role: by-%[1]s, goal: Answer, retries: 0}\n", name)
		u.model.On("Your task: " + name)
	}
	u.commit(map[string]string{"plan.yaml": plan, "symphony.yaml": settings})

	out := u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r")
	for _, name := range everyAgent {
		u.expect("the output", out, `^agent +`+name+`: .*sent no key`)
		u.expectKey("Your task: "+name, "")
	}
	u.expectKey("Your task: named", agenttest.Key)
}

func TestClaudeCodeIsPaidForInEachOfItsWays(t *testing.T) {
	for name, c := range map[string]struct{ variable, file, text, key string }{
		"gateway token":      {variable: "ANTHROPIC_AUTH_TOKEN=dummy-key", key: "dummy-key"},
		"subscription token": {variable: "CLAUDE_CODE_OAUTH_TOKEN=dummy-key", key: "dummy-key"},
		"helper":             {file: ".claude/settings.json", text: `{"apiKeyHelper": "cat ~/key"}`, key: "dummy-keydummy-key"}, // in two headers
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, "claude")
			if u == nil {
				return
			}
			u.unset("ANTHROPIC_API_KEY")
			if u.write(filepath.Join(u.home, "key"), "dummy-key\n"); c.file != "" {
				u.write(filepath.Join(u.home, c.file), c.text)
			} else {
				u.env = append(u.env, c.variable)
			}
			u.lookWithDefaultAgent()
			u.expectKey("Your task: look", c.key)
		})
	}
}

// lookWithDefaultAgent runs one task that finds no key, and returns the run's output.
func (u *user) lookWithDefaultAgent() string {
	u.Helper()
	u.commit(map[string]string{"plan.yaml": "tasks: [{id: look, goal: Look, writes: look.txt, retries: 0}]", "look.sh": lookAround, "symphony.yaml": "review: false"})
	u.model.On("Your task: look", agenttest.Shell("sh look.sh "+u.home))
	out := u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r")
	u.expect("what the agent found", u.results("Your task: look"), "wrote", foundNothing)
	return out
}

// bedrock serves the scripted model as Amazon Bedrock would.
func bedrock(u *user) (address string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]any
		if json.NewDecoder(r.Body).Decode(&body) != nil || !strings.HasSuffix(r.URL.Path, "/invoke-with-response-stream") {
			http.NotFound(w, r)
			return
		}
		body["stream"], body["model"] = true, "claude-sonnet-4-6"
		data, _ := json.Marshal(body)
		req, _ := http.NewRequest(http.MethodPost, u.model.URL+"/v1/messages", bytes.NewReader(data))
		req.Header.Set("Authorization", r.Header.Get("Authorization"))
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer res.Body.Close()
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		const headers = "\x0b:event-type\x07\x00\x05chunk\x0d:message-type\x07\x00\x05event"
		for lines := bufio.NewScanner(res.Body); lines.Scan(); {
			if event, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok {
				payload, _ := json.Marshal(map[string][]byte{"bytes": event})
				frame := binary.BigEndian.AppendUint64(nil, uint64(16+len(headers)+len(payload))<<32|uint64(len(headers)))
				frame = slices.Concat(binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame)), []byte(headers), payload)
				_, _ = w.Write(binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame)))
			}
		}
	}))
	u.Cleanup(server.Close)
	return server.URL
}

func TestClaudeCodesSettingsSelectBedrock(t *testing.T) {
	for _, by := range []string{"key", "profile"} {
		t.Run(by, func(t *testing.T) {
			u := newUser(t, "claude")
			if u == nil {
				return
			}
			u.unset("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")
			u.write(filepath.Join(u.home, ".claude/settings.json"), fmt.Sprintf(
				`{"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1", "AWS_PROFILE": "work", "ANTHROPIC_BEDROCK_BASE_URL": %q}}`, bedrock(u)))
			want := "^dummy-key$"
			if by == "key" {
				u.env = append(u.env, "AWS_BEARER_TOKEN_BEDROCK=dummy-key")
			} else {
				u.commit(map[string]string{"README.md": "Hello"})
				u.expect("doctor's answer", u.exits(2, "symphony", "doctor"), "settings select Bedrock, and there are no AWS credentials")
				u.write(filepath.Join(u.home, ".aws/credentials"), "[work]\naws_access_key_id = DUMMY\naws_secret_access_key = dummy\n")
				want = `Credential=DUMMY/\d+/eu-west-1/bedrock/`
			}
			u.expect("the output", u.lookWithDefaultAgent(), "paid for by your bedrock account")
			u.expect("the signature", u.asked("Your task: look")[0].Key(), want)
		})
	}
}

func TestDoctorSaysWhyCodexCannotWork(t *testing.T) {
	tooltest.Need(t, "mounts")
	u := newUser(t, "codex")
	if u == nil {
		return
	}
	u.commit(map[string]string{"README.md": "Hello"})
	layer := t.TempDir()
	u.write(filepath.Join(layer, "codex/requirements.toml"), `allowed_sandbox_modes = ["read-only", "workspace-write"]`)
	// Only this command sees the administrator's file.
	out := u.exits(2, "unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && symphony doctor`, layer)
	u.expect("doctor's answer", out, `requirements.toml forbids full access.*"danger-full-access" to allowed_sandbox_modes`)

	u.unset("OPENAI_API_KEY")
	u.write(filepath.Join(u.home, ".codex/config.toml"), `cli_auth_credentials_store = "keyring"`)
	u.expect("doctor's answer", u.exits(2, "symphony", "doctor"), `keyring.*cli_auth_credentials_store = "file"`)
}

func TestCodexRefreshesTheUsersLoginFromInside(t *testing.T) {
	u := newUser(t, "codex")
	if u == nil {
		return
	}
	// The token is {"alg":"none"}.{"email":"a@example.com"}.
	const identity = "eyJhbGciOiJub25lIn0.eyJlbWFpbCI6ImFAZXhhbXBsZS5jb20ifQ.c2ln"
	var refreshes atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !bytes.Contains(body, []byte("dummy-first-refresh")) || refreshes.Add(1) > 1 {
			http.Error(w, `{"error": {"code": "refresh_token_reused"}}`, http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id_token": %q, "access_token": "dummy-second-access", "refresh_token": "dummy-second-refresh"}`, identity)
	}))
	defer issuer.Close()
	u.env = append(u.env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+issuer.URL)
	u.write(filepath.Join(u.home, ".codex/config.toml"), fmt.Sprintf(
		"model = 'gpt-5.5'\nchatgpt_base_url = '%[1]s'\nopenai_base_url = '%[1]s/v1'\nfeatures.enable_request_compression = false\n", u.model.URL))
	login := filepath.Join(u.home, ".codex/auth.json")
	u.write(login, `{"auth_mode": "chatgpt", "last_refresh": "2020-01-01T00:00:00Z",
		"tokens": {"id_token": "`+identity+`", "access_token": "dummy-first-access", "refresh_token": "dummy-first-refresh", "account_id": "dummy"}}`)
	u.commit(map[string]string{
		"plan.yaml":     "tasks: [{id: a, goal: Answer, retries: 0}, {id: b, goal: Answer, retries: 0}]",
		"symphony.yaml": "review: false\nagents: {default: {use: codex, env: [CODEX_REFRESH_TOKEN_URL_OVERRIDE]}}",
	})

	u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r")
	u.expectKey("", "dummy-second-access")
	saved, err := os.ReadFile(login)
	u.check(err)
	u.expect("the user's login", string(saved), "dummy-second-access", "dummy-second-refresh", `"account_id": "dummy"`, "!2020-01-01")
}

func TestCommandsAndOtherACPProgramsStartTheKnownOnes(t *testing.T) {
	u := newUser(t, "claude", "opencode")
	if u == nil {
		return
	}
	u.commit(map[string]string{"look.sh": lookAround, "symphony.yaml": `review: false
agents:
  command: {command: claude -p --allowedTools Bash, env: [ANTHROPIC_API_KEY]}
  acp: {acp: [opencode, acp]}
roles: {by-command: {agent: command}, by-acp: {agent: acp}}`, "plan.yaml": `tasks:
  - {id: command, role: by-command, goal: Look, writes: command.txt, retries: 0}
  - {id: acp, role: by-acp, goal: Look, writes: acp.txt, retries: 0}`})
	u.model.On("Your task: command", agenttest.Shell("sh look.sh "+u.home))
	u.model.On("Your task: acp", agenttest.Shell("sh look.sh "+u.home))

	u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r")
	for _, task := range []string{"command", "acp"} {
		u.expect("what "+task+" found", u.results("Your task: "+task), "wrote", foundNothing)
		u.expectKey("Your task: "+task, agenttest.Key)
	}
}
