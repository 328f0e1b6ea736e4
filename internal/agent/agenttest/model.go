// Package agenttest is for tests that involve agents. It has a scripted model
// server, the set-up that runs the real agent programs against it, and the
// suite that every kind of agent must pass.
package agenttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Every reply of a [Model] reports these tokens, and a cache read of all that
// came before it. So each costs TokensPerReply, as Symphony counts.
const (
	InputTokens    = 100
	OutputTokens   = 20
	TokensPerReply = InputTokens + OutputTokens
)

// API is a provider's wire format.
type API string

// The formats that a [Model] speaks.
const (
	Anthropic API = "anthropic" // POST /v1/messages
	Chat      API = "chat"      // POST /v1/chat/completions
	Responses API = "responses" // POST /v1/responses
	Gemini    API = "gemini"    // POST /v1beta/models/MODEL:streamGenerateContent
)

// Model is a server on loopback that answers as a language model would, from scripts.
type Model struct {
	// URL has no path. OpenAI's clients want URL + "/v1".
	URL string

	closing  chan struct{}
	mu       sync.Mutex
	scripts  []script
	requests []Request
}

type script struct {
	match string
	steps []Step
}

// NewModel starts a model that lasts as long as the test.
func NewModel(t testing.TB) *Model {
	m := &Model{closing: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(m.serve))
	t.Cleanup(func() {
		close(m.closing)
		server.Close()
	})
	m.URL = server.URL
	return m
}

// On scripts the replies to a prompt that contains match, replacing an earlier
// script for the same text.
//
// The newest user message that contains any match picks the script, or else the
// system prompt does; of several scripts, the first given wins. The step is
// the number of replies since that message, so retries and parallel agents do
// not disturb one another. Past the last step, or with no script, the reply is "Done."
func (m *Model) On(match string, steps ...Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := slices.IndexFunc(m.scripts, func(s script) bool { return s.match == match }); i >= 0 {
		m.scripts[i].steps = steps
		return
	}
	m.scripts = append(m.scripts, script{match, steps})
}

// Requests returns what the model has been asked under the script for match,
// in order. An empty match returns them all, but for a program's asides, such as
// asking for a title. Those are answered outside any script, and cost nothing.
func (m *Model) Requests(match string) []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.requests), func(r Request) bool { return match != "" && r.match != match })
}

// Command returns a command agent's script that acts as the model would, by the
// scripts given so far. It cannot [Call].
func (m *Model) Command() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	command := "case $(cat) in\n"
	for _, s := range m.scripts {
		command += "*" + quote(s.match) + "*)\n"
		for i, step := range s.steps {
			command += fmt.Sprintf(`echo '{"usage": {"inputTokens": %d, "outputTokens": %d}}' >"$SYMPHONY_REPORT"`+"\n%s\n",
				(i+1)*InputTokens, (i+1)*OutputTokens, step.asShell())
		}
		command += ";;\n"
	}
	return command + "esac"
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	format, ok := formatOf(r)
	if !ok {
		http.NotFound(w, r)
		return
	}
	req := Request{API: format.api, Header: r.Header}
	body, err := io.ReadAll(r.Body)
	if err == nil {
		req.Body = string(body)
		err = format.read(r, body, &req)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	step := m.choose(req)
	if step.gate != nil {
		select {
		case <-step.gate:
		case <-r.Context().Done():
			return
		case <-m.closing:
			return
		}
	}
	if step.status != 0 {
		fail(w, step.status, step.text)
		return
	}
	answer := reply{id: nextID(), text: step.text, call: step.callFor(req)}
	if !req.aside() {
		answer.input, answer.output = InputTokens, OutputTokens
		for _, message := range req.Messages {
			if message.From == FromModel {
				answer.cached += TokensPerReply
			}
		}
	}
	format.write(w, req, answer)
}

func (m *Model) choose(req Request) Step {
	if req.aside() {
		return Say(`{"title": "Scripted work"}`)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	step, replies := Say("Done."), 0
	for _, message := range slices.Backward(append([]Message{{FromUser, req.System}}, req.Messages...)) {
		if message.From == FromModel {
			replies++
		}
		i := slices.IndexFunc(m.scripts, func(s script) bool { return strings.Contains(message.Text, s.match) })
		if message.From == FromUser && i >= 0 {
			if req.match = m.scripts[i].match; replies < len(m.scripts[i].steps) {
				step = m.scripts[i].steps[replies]
			}
			break
		}
	}
	m.requests = append(m.requests, req)
	return step
}

// fail answers in a shape that the clients of all four formats understand.
func fail(w http.ResponseWriter, status int, message string) {
	kind, ok := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 403: "permission_error",
		404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error",
	}[status]
	if !ok {
		kind = "api_error"
	}
	if strings.Contains(message, "quota") {
		kind = "insufficient_quota"
	}
	w.Header().Set("Retry-After-Ms", "1") // clients that retry get it over with
	writeJSON(w, status, object{"type": "error", "error": object{"type": kind, "message": message}})
}

func writeJSON(w http.ResponseWriter, status int, value object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(value))
}

// object is JSON on its way to the wire.
type object = map[string]any

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
