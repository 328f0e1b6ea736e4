package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/agent/agenttest"
)

func TestMemoryIsSearchedByMeaningWithAScriptedEmbeddingsModel(t *testing.T) {
	u := newUser(t)
	if u == nil {
		return
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model string
			Input []string
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Model != "text-embedding-3-small" {
			t.Errorf("asked for the model %q: %v", request.Model, err)
		}
		if strings.Contains(fmt.Sprint(r.Header), agenttest.Key) {
			t.Error("OpenAI's key was sent to another server")
		}
		var data []string
		for i, text := range request.Input {
			secrets := strings.Count(text, "argon2") + strings.Count(text, "credentials")
			data = append(data, fmt.Sprintf(`{"index": %d, "embedding": [%d, %d]}`, i, secrets, strings.Count(text, "Parcels")))
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(data, ","))
	}))
	defer server.Close()
	u.env = append(u.env, "OPENAI_API_KEY="+agenttest.Key)
	u.commit(map[string]string{
		"symphony.yaml": "agents: {default: {command: echo Chose argon2}}\nreview: false\nmemory: {embeddings: {url: " + server.URL + "/v1}}",
		"words.yaml":    "",
		"README.md":     "Parcels leave at noon.",
		"first.yaml":    "tasks: [{id: hash, goal: Pick a hash}]",
		"second.yaml":   "tasks: [{id: reset, goal: Renew credentials}]",
	})
	u.exits(0, "symphony", "run", "--plan", "first.yaml")
	u.expect("a search by words", u.exits(0, "symphony", "memory", "search", "credentials", "--config", "words.yaml"), "Nothing matches")
	u.expect("a search by meaning", u.exits(0, "symphony", "memory", "search", "credentials"), "Chose argon2", "!Parcels")
	u.exits(0, "symphony", "run", "--plan", "second.yaml", "--id", "r")
	u.expect("the brief", u.exits(0, "symphony", "context", "r", "reset"), "^  Chose argon2$", "!Parcels")

	server.Close()
	u.expect("a search without the server", u.exits(0, "symphony", "memory", "search", "argon2"), "by words only", "Chose argon2")
}
