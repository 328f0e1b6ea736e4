package main

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/symphony/symphony/internal/agent/agenttest"
)

// registry DIR serves a folder's files on loopback, and points npm at them.
func registry(ts *testscript.TestScript, _ bool, args []string) {
	server := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[0]))))
	ts.Defer(server.Close)
	ts.Setenv("npm_config_registry", server.URL)
	ts.Setenv("npm_config_update_notifier", "false")
}

func TestConversationThatWroteASecretIsNeitherKeptNorContinued(t *testing.T) {
	t.Run("builtin", func(t *testing.T) { forgetsASecret(newUser(t), `{model: anthropic/scripted, url: "$MODEL"}`) })
	t.Run("claude", func(t *testing.T) { forgetsASecret(newUser(t, "claude"), `{use: claude}`) })
}

func forgetsASecret(u *user, agent string) {
	if u == nil {
		return
	}
	key := (rand.Text() + rand.Text())[:36]
	u.commit(map[string]string{
		"symphony.yaml": "{agents: {default: " + agent + "}, review: false}",
		"plan.yaml":     "tasks: [{id: app, goal: Call GitHub, writes: [app.py]}]",
	})
	const second = "This is attempt 2"
	u.model.On("Now do task app", agenttest.Write("app.py", "token = 'ghp_"+key+"'\n"), agenttest.Say("Done."))
	u.model.On(second, agenttest.Read("app.py"), agenttest.Write("app.py", "token = input()\n"), agenttest.Say("Fixed."))
	u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r")

	anew := u.asked(second)[0]
	u.expect("the prompt", anew.Text(agenttest.FromUser), `app.py:1: a secret is added`, "!"+key)
	u.expect("the conversation", anew.Text(agenttest.FromModel), "!.")
	u.expect("the transcript", u.exits(0, "symphony", "logs", "r", "app"), "Fixed")
	u.exits(1, "grep", "-r", key, ".git/symphony")
}
