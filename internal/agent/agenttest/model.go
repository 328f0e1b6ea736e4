// Package agenttest is for tests that involve agents. It has a scripted model
// server, the set-up that runs the real agent programs against it, and the
// suite that every kind of agent must pass.
package agenttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/symphony/symphony/internal/proc"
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

	closing    chan struct{}
	mu         sync.Mutex
	scripts    []script
	requests   []Request
	port       *port
	fault      Fault
	omitsUsage bool
	served     int64
	failures   int
	held       atomic.Int64
	// failureWaiters holds the channels to close at each count of failures.
	failureWaiters map[int][]chan struct{}
}

type script struct {
	match string
	steps []Step
}

// NewModel starts a model that lasts as long as the test.
func NewModel(t testing.TB) *Model {
	m := &Model{closing: make(chan struct{}), failureWaiters: map[int][]chan struct{}{}}
	m.port = openPort(t, http.HandlerFunc(m.serve))
	t.Cleanup(func() {
		close(m.closing)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.port.release()
	})
	m.URL = fmt.Sprint("http://127.0.0.1:", m.port.number)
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

// Served returns the tokens of all the replies that the model has sent. That is what a true bill says.
func (m *Model) Served() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.served
}

// Held returns the number of requests that wait for a step's release. The model learns that a client has gone
// only a moment later, and would count a reply that it sends in that moment as served.
func (m *Model) Held() int { return int(m.held.Load()) }

// OmitUsage says whether replies leave out their usage from now on. [Model.Served] still counts them.
func (m *Model) OmitUsage(omit bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.omitsUsage = omit
}

// Command returns a shell script for a command agent, which follows the scripts given so far. It does not
// support [Call] steps.
func (m *Model) Command() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	command := "case $(cat) in\n"
	for _, s := range m.scripts {
		command += "*" + proc.Quote(s.match) + "*)\n"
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
	step, index := m.choose(req)
	if step.release != nil && !m.await(r, step.release) {
		return
	}
	fault, omitsUsage := m.settle(step, index)
	switch {
	case fault != Fault{}:
		m.failWith(fault, w, r, format, req)
		return
	case step.status != 0:
		fail(w, step.status, step.text)
		return
	}
	answer := reply{id: nextID(), text: step.text, call: step.callFor(req), omitsUsage: omitsUsage}
	if index == sideRequest {
		answer.cached = 1 // A usage of nothing at all would be taken for a server that does not count.
	} else {
		answer.input, answer.output = InputTokens, OutputTokens
		for _, message := range req.Messages {
			if message.From == FromModel {
				answer.cached += TokensPerReply
			}
		}
	}
	format.write(w, req, answer)
}

// await reports whether release was closed before the client left or the test ended.
func (m *Model) await(r *http.Request, release <-chan struct{}) bool {
	m.held.Add(1)
	defer m.held.Add(-1)
	select {
	case <-release:
		return r.Context().Err() == nil
	case <-r.Context().Done():
	case <-m.closing:
	}
	return false
}

// settle decides whether the request with this index fails, and counts it as failed or as served.
func (m *Model) settle(step Step, index int) (fault Fault, omitsUsage bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fault = cmp.Or(m.fault, step.fault)
	switch {
	case index == sideRequest:
	case fault == Fault{} && step.status == 0:
		m.served += TokensPerReply
	default:
		m.requests[index].Failed = true
		m.failures++
		for _, waiter := range m.failureWaiters[m.failures] {
			close(waiter)
		}
	}
	return fault, m.omitsUsage
}

// sideRequest stands for the index of a request that is not recorded.
const sideRequest = -1

// choose records a request. It returns the step that answers the request, and the request's index.
func (m *Model) choose(req Request) (Step, int) {
	if req.isSideRequest() {
		return Say(`{"title": "Scripted work"}`), sideRequest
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
	if m.fault != (Fault{}) {
		step = FailWith(m.fault)
	}
	m.requests = append(m.requests, req)
	return step, len(m.requests) - 1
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
