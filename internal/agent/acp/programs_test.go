package acp_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/agenttest"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

// These tests run the real programs against a scripted model.

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, use := range slices.Backward(agenttest.Programs) { // the slowest first
		t.Run(use, func(t *testing.T) {
			t.Parallel()
			if !agenttest.Isolated(t) {
				return
			}
			agenttest.Conformance(t, agenttest.Subject{
				New: func(t *testing.T, model *agenttest.Model) (agent.Agent, []string) {
					environ := agenttest.Environ(t, model, use)
					return newAgent(t, config.Agent{Use: use}, environ), environ
				},
			})
		})
	}
}

// user is someone with one program installed, and a dummy key exported.
type user struct {
	*testing.T
	model   *agenttest.Model
	environ []string
	home    string
}

func newUser(t *testing.T, use string) *user {
	u := &user{T: t, model: agenttest.NewModel(t)}
	u.environ = agenttest.Environ(t, u.model, use)
	u.home, _ = proc.LookupEnv("HOME", u.environ)
	return u
}

func (u *user) unset(name string) {
	u.environ = slices.DeleteFunc(u.environ, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
}

// probe returns the line that Probe gives, or its error.
func (u *user) probe(cfg config.Agent) string {
	line, err := newAgent(u.T, cfg, u.environ).Probe(u.Context(), proc.Place{Dir: u.TempDir(), Env: proc.Allowed(u.environ)})
	if err != nil {
		return "error: " + err.Error()
	}
	return line
}

// ask takes a read-only turn, and returns what the model was last sent.
func (u *user) ask(cfg config.Agent) agenttest.Request {
	u.Helper()
	req := request(u.T)
	// As if the settings named the keys for the gates.
	req.Place.Env, req.Policy.Read = proc.Allowed(u.environ, "ANTHROPIC_API_KEY", "OPENAI_API_KEY"), true
	turn, err := newAgent(u.T, cfg, u.environ).Run(u.Context(), req)
	asked := u.model.Requests("")
	if err != nil || turn.Ending != run.Finished || len(asked) == 0 {
		u.Fatalf("got %+v, %v after %d requests", turn, err, len(asked))
	}
	return asked[len(asked)-1]
}

const claudeLogin = `{"claudeAiOauth": {"accessToken": "dummy-login", "refreshToken": "dummy", "expiresAt": 4102444800000,
	"scopes": ["user:inference"], "subscriptionType": "max"}}`

func TestClaudeCodeBillsItsLoginUnlessTheKeyIsNamed(t *testing.T) {
	t.Parallel()
	if !agenttest.Isolated(t) {
		return
	}
	u := newUser(t, "claude")
	login := filepath.Join(u.home, ".claude/.credentials.json")
	write(t, login, claudeLogin)
	cfg := config.Agent{Use: "claude", Model: "claude-haiku-4-5"}
	expectAll(t, "the check", u.probe(cfg), "max subscription", "ANTHROPIC_API_KEY is not passed on")
	asked := u.ask(cfg)
	if asked.Key() != "dummy-login" || !strings.HasPrefix(asked.Model, cfg.Model) || slices.Contains(asked.Tools, "Write") || slices.Contains(asked.Tools, "Bash") {
		t.Errorf("%s was asked with %q and the tools %q", asked.Model, asked.Key(), asked.Tools)
	}
	cfg.Env = []string{"ANTHROPIC_API_KEY"}
	if key := u.ask(cfg).Key(); key != agenttest.Key {
		t.Errorf("the named key was passed over for %q", key)
	}

	u.unset("ANTHROPIC_API_KEY")
	if err := os.Remove(login); err != nil {
		t.Fatal(err)
	}
	expectAll(t, "the check", u.probe(cfg), "error: ", "claude auth login")
}

func TestCodexBillsItsLoginUnlessTheKeyIsNamed(t *testing.T) {
	t.Parallel()
	if !agenttest.Isolated(t) {
		return
	}
	u := newUser(t, "codex")
	u.environ = append(u.environ, "OPENAI_BASE_URL="+u.model.URL+"/v1")
	write(t, filepath.Join(u.home, ".codex/config.toml"), "features = {plugins = false, apps = false, enable_request_compression = false}\nanalytics.enabled = false\n"+
		"chatgpt_base_url = '"+u.model.URL+"'\nopenai_base_url = '"+u.model.URL+"/v1'\n")
	login := filepath.Join(u.home, ".codex/auth.json")
	cfg := config.Agent{Use: "codex", Model: "gpt-5.5"}
	if asked := u.ask(cfg); asked.Key() != agenttest.Key || asked.Model != cfg.Model {
		t.Errorf("without a login, %s was asked with %q", asked.Model, asked.Key())
	}
	if _, err := os.Stat(login); err == nil {
		t.Error("the key was stored as a login")
	}

	// The token is {"alg":"none"}.{"email":"a@example.com"}.
	const token = "eyJhbGciOiJub25lIn0.eyJlbWFpbCI6ImFAZXhhbXBsZS5jb20ifQ.c2ln"
	write(t, login, `{"auth_mode": "chatgpt", "last_refresh": "2099-01-01T00:00:00Z",
		"tokens": {"id_token": "`+token+`", "access_token": "dummy-login", "refresh_token": "dummy", "account_id": "dummy"}}`)
	expectAll(t, "the check", u.probe(cfg), "ChatGPT subscription", "OPENAI_API_KEY is not passed on")
	if key := u.ask(cfg).Key(); key != "dummy-login" {
		t.Errorf("the login was passed over for %q", key)
	}
	cfg.Env = []string{"OPENAI_API_KEY"}
	if key := u.ask(cfg).Key(); key != agenttest.Key {
		t.Errorf("the named key was passed over for %q", key)
	}
}

// Codex reads through commands, and asks about none that its sandbox allows.
func TestCodexKeepsToARoleThatOnlyReads(t *testing.T) {
	t.Parallel()
	if !agenttest.Isolated(t) {
		return
	}
	u := newUser(t, "codex")
	u.model.On("[review]", agenttest.Read("a.txt"), agenttest.Shell("echo no >b.txt"), agenttest.Write("c.txt", "no\n"))
	req := request(t)
	req.Prompt, req.Place.Env, req.Policy.Read = "[review]", proc.Allowed(u.environ), true
	write(t, filepath.Join(req.Place.Dir, "a.txt"), "under review")
	cfg := config.Agent{Use: "codex"}
	if turn, err := newAgent(t, cfg, u.environ).Run(t.Context(), req); err != nil || turn.Ending != run.Finished {
		t.Fatalf("got %+v, %v", turn, err)
	}
	asked := u.model.Requests("[review]")
	last := asked[len(asked)-1]
	expectAll(t, "the results", last.Text(agenttest.FromTool), "under review", "Read-only file system")
	expectAll(t, "the prompts", last.Text(agenttest.FromUser), "your role may not change files")
	if files, _ := filepath.Glob(filepath.Join(req.Place.Dir, "*.txt")); len(files) != 1 || strings.Contains(last.Body, `"web_search"`) {
		t.Errorf("it left %q, or may search the web", files)
	}

	req.Prompt, req.Policy.Read = "[answer]", false
	u.model.On("[answer]")
	if turn, err := newAgent(t, cfg, u.environ).Run(t.Context(), req); err != nil || turn.Ending != run.Finished {
		t.Fatalf("got %+v, %v", turn, err)
	}
	if tools := u.model.Requests("[answer]")[0].Tools; slices.Contains(tools, "exec_command") {
		t.Errorf("a role that may not read has the tools %q", tools)
	}
}

func TestGeminiTakesAModelAndAURL(t *testing.T) {
	t.Parallel()
	if !agenttest.Isolated(t) {
		return
	}
	u := newUser(t, "gemini")
	u.unset("GOOGLE_GEMINI_BASE_URL")
	if asked := u.ask(config.Agent{Use: "gemini", Model: "gemini-scripted", URL: u.model.URL}); asked.Model != "gemini-scripted" {
		t.Errorf("%s was asked", asked.Model)
	}
}

func TestOpenCodeRefusesAnUnknownModelBeforeSpending(t *testing.T) {
	t.Parallel()
	if !agenttest.Isolated(t) {
		return
	}
	expectAll(t, "the check", newUser(t, "opencode").probe(config.Agent{Use: "opencode", Model: "scripted/nope"}), "error: ", "scripted/nope", "`model`")
}

// OpenCode can lose an answer that it gets over ACP. Here it never gets one.
func TestOpenCodeIsAllowedAndRefusedThroughItsAPI(t *testing.T) {
	t.Parallel()
	if !agenttest.Isolated(t) {
		return
	}
	u := newUser(t, "opencode")
	path, _ := proc.LookupEnv("PATH", u.environ)
	program := filepath.Join(filepath.SplitList(path)[0], "opencode")
	if err := os.Rename(program, program+"-itself"); err != nil {
		t.Fatal(err)
	}
	write(t, program, "#!/bin/sh\ngrep --line-buffered -v '\"outcome\"' | opencode-itself \"$@\"\n")

	for prompt, allowed := range map[string]bool{"[allowed]": true, "[refused]": false} {
		u.model.On(prompt, agenttest.Shell("touch ran"), agenttest.Say("Done."))
		req := request(t)
		req.Prompt, req.Place.Env, req.Policy.Shell, req.Timeout = prompt, proc.Allowed(u.environ), allowed, 3*time.Minute
		turn, err := newAgent(t, config.Agent{Use: "opencode"}, u.environ).Run(t.Context(), req)
		if _, missing := os.Stat(filepath.Join(req.Place.Dir, "ran")); err != nil || turn.Ending != run.Finished || (missing == nil) != allowed {
			t.Errorf("%s: got %+v, %v, and the command ran: %t", prompt, turn, err, missing == nil)
		}
	}
}
