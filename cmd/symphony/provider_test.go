package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/agent/agenttest"
)

// These tests have a provider refuse the built-in agent.

// threeTasks have no retries, so a refusal that used one would end them.
func threeTasks(u *user, agent string) {
	u.env = append(u.env, "OPENAI_API_KEY="+agenttest.Key)
	u.commit(map[string]string{
		"symphony.yaml": "agents: {default: " + strings.Replace(agent, "{", "{env: [OPENAI_API_KEY], ", 1) + ", script: {command: sh free.sh}}\nroles: {qa: {agent: script}}\nreview: false",
		// Without its report, this agent would be charged an estimate.
		"free.sh": `echo '{"usage": {"usd": 0}}' > "$SYMPHONY_REPORT"; echo Done`,
		"plan.yaml": `tasks:
  - {id: a, goal: Answer, retries: 0, onFailure: fail}
  - {id: b, goal: Answer, retries: 0, onFailure: fail}
  - {id: c, goal: Answer, retries: 0, onFailure: fail}
  - {id: other, goal: Answer, role: qa}`,
	})
}

// provider puts a server before the model. It lists one model, and refuse may answer in its place.
func provider(u *user, refuse func(*http.Request) (status int, message string)) (address string) {
	target, err := url.Parse(u.model.URL)
	u.check(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if status, message := refuse(r); status != 0 {
			w.Header().Set("Retry-After", "0.001")
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"error": {"message": %q}}`, message)
		} else if r.URL.Path == "/v1/models" {
			fmt.Fprint(w, `{"data": [{"id": "scripted"}]}`)
		} else {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}
	}))
	u.Cleanup(server.Close)
	return server.URL + "/v1"
}

func TestRateLimitPausesTheAgentAndOneProbeTriesLater(t *testing.T) {
	slow(t)
	u := newUser(t)
	if u == nil {
		return
	}
	// A turn tries three times. The three first turns are refused, and then the first probe.
	var calls atomic.Int32
	address := provider(u, func(r *http.Request) (int, string) {
		if r.Method == http.MethodPost && calls.Add(1) <= 3*(3+1) {
			return http.StatusTooManyRequests, "Rate limit reached"
		}
		return 0, ""
	})
	threeTasks(u, fmt.Sprintf("{model: openai/scripted, url: %q}", address))
	u.expect("the output", u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r"), "agent default is paused", "!needs you", "^cost +360 tokens")

	var order string
	var pause struct{ Until time.Time }
	for _, e := range u.events("attempt.started", "agent.throttled", "agent.spent") {
		switch {
		case e.Task == "other":
			continue
		case e.Type == "agent.throttled":
			u.check(json.Unmarshal(e.Data, &pause))
		case e.Time.Before(pause.Until) || pause.Until.IsZero() && e.Type == "agent.spent":
			t.Errorf("%s of %s came at %s, in a pause until %s", e.Type, e.Task, e.Time, pause.Until)
		}
		_, verb, _ := strings.Cut(e.Type, ".")
		order += verb + " "
	}
	u.expect("the order of events", order, "^(started ){3}throttled started throttled started spent ")
}

func TestRefusedKeyOrBillGoesToAPersonAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		refusal agenttest.Step
		advice  string
	}{
		"401":     {agenttest.Fail(401, "The key is revoked"), `The key is revoked.*set OPENAI_API_KEY`},
		"billing": {agenttest.Fail(429, "You exceeded your current quota"), `exceeded your current quota.*add credit`},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			if u == nil {
				return
			}
			threeTasks(u, `{model: openai/scripted, url: "$MODEL/v1"}`)
			u.model.On("Your task", c.refusal)
			out := u.exits(3, "symphony", "run", "--plan", "plan.yaml", "--id", "r")
			u.expect("the output", out, c.advice, "other +qa +done", "symphony run --id r", "!is paused")
			if n := strings.Count(out, `The run needs you: agent "default"`); n != 1 {
				t.Errorf("the question is put %d times", n)
			}
			if n := len(u.asked("Your task")); n > 3 {
				t.Errorf("three tasks made %d calls", n)
			}
			if status := u.status(); status.Tokens != 0 {
				t.Errorf("refused calls are charged %+v", status.spending)
			}

			u.model.On("Your task", agenttest.Say("Done."))
			u.exits(0, "symphony", "run", "--id", "r")
		})
	}
}

func TestWrongKeyOrModelIsReportedOnceBeforeTasksStart(t *testing.T) {
	u := newUser(t)
	if u == nil {
		return
	}
	address := provider(u, func(r *http.Request) (int, string) {
		if r.Header.Get("Authorization") != "Bearer "+agenttest.Key {
			return http.StatusUnauthorized, "Incorrect API key provided"
		}
		return 0, ""
	})
	threeTasks(u, fmt.Sprintf("{model: openai/scriptde, url: %q}", address))
	refused := func(pattern string) {
		t.Helper()
		out := u.exits(2, "symphony", "run", "--plan", "plan.yaml", "--id", "r")
		u.expect("the error", out, `^symphony: agent "default": .*`+pattern+`.*\n\z`, "!started")
	}
	refused(`no model "scriptde".*did you mean "scripted"`)
	u.env = append(u.env, "OPENAI_API_KEY=dummy-but-wrong")
	refused(`Incorrect API key.*set OPENAI_API_KEY`)

	u.expect("the list of runs", u.exits(0, "symphony", "status"), "^No runs yet")
	if n := len(u.model.Requests("")); n > 0 {
		t.Errorf("the model was called %d times", n)
	}
}
