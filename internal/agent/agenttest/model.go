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

// Every reply of a [Model] reports these tokens, and a cache read of everything before it. Symphony does not
// count cache reads, so each reply costs TokensPerReply.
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

// On sets the replies to a prompt that contains match. It replaces an earlier script for the same text.
//
// The newest user message that contains any script's match selects the script. If no message does, the
// system prompt selects it. If several scripts match, the first one given wins. The number of replies since
// that message selects the step, so retries and parallel agents do not disturb one another. After the last
// step, or with no script, the reply is "Done."
func (m *Model) On(match string, steps ...Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := slices.IndexFunc(m.scripts, func(s script) bool { return s.match == match }); i >= 0 {
		m.scripts[i].steps = steps
		return
	}
	m.scripts = append(m.scripts, script{match, steps})
}

// Requests returns the requests that the script for match answered, in order. An empty match returns all
// requests, except for side requests such as asking for a session's title. Those are answered outside any
// script, and cost nothing.
func (m *Model) Requests(match string) []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.requests), func(r Request) bool { return match != "" && r.match != match })
}

// Command returns a shell script for a command agent, which follows the scripts given so far. It does not
// support [Call] steps.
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
	if step.release != nil {
		select {
		case <-step.release:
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
	if !req.isSideRequest() {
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
	if req.isSideRequest() {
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
	w.Header().Set("Retry-After-Ms", "1") // A client that retries then does so at once.
	writeJSON(w, status, object{"type": "error", "error": object{"type": kind, "message": message}})
}

func writeJSON(w http.ResponseWriter, status int, value object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(value))
}

// object is a JSON object in a reply.
type object = map[string]any

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
