// Package deliverytest has a fake GitHub and a fake Linear that listen on loopback. A [Record] keeps their
// requests and responses, and validates them against the API definitions that the vendors publish on npm.
package deliverytest

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// Token is the API token that both services accept, and Secret is the key with which they sign webhooks.
const (
	Token  = "dummy-token"
	Secret = "dummy-secret"
)

// Picture is a file that starts like a PNG image.
const Picture = "\x89PNG\r\n\x1a\nthe picture"

type object = map[string]any

// service is the part that both fakes share. Its mutex also guards the state of the fake that embeds it.
type service struct {
	URL string

	t      testing.TB
	record *Record
	name   string

	mu       sync.Mutex
	clock    time.Time
	requests []string
	refuse   func(request string) http.HandlerFunc
	wrote    func(request string)
}

func (s *service) listen(t testing.TB, record *Record, name string, routes http.Handler) {
	s.t, s.record, s.name, s.clock = t, record, name, time.Now().UTC().Truncate(time.Second)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The caller was killed.
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		reply := httptest.NewRecorder()
		s.answer(reply, r, body, routes)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
}

func (s *service) answer(reply *httptest.ResponseRecorder, r *http.Request, body []byte, routes http.Handler) {
	var operation struct{ Query, OperationName string }
	_ = json.Unmarshal(body, &operation) // Only GraphQL has these.
	request := strings.TrimSpace(r.Method + " " + r.URL.Path + " " + operation.OperationName)
	s.mu.Lock()
	s.requests = append(s.requests, request)
	if s.refuse != nil {
		if refusal := s.refuse(request); refusal != nil {
			refusal(reply, r)
			s.mu.Unlock()
			return
		}
	}
	routes.ServeHTTP(reply, r)
	wrote := s.wrote
	s.mu.Unlock()
	if !strings.HasPrefix(r.URL.Path, "/files/") {
		s.record.add(exchange{Service: s.name, Method: r.Method, URL: r.URL.RequestURI(), Request: string(body), Status: reply.Code, Reply: reply.Body.String()})
	}
	if wrote != nil && r.Method != http.MethodGet && !strings.HasPrefix(strings.TrimSpace(operation.Query), "query") {
		wrote(request)
	}
}

// Do calls a function with the service locked, so that the function can read or change the service's state.
func (s *service) Do(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// Refuse sets a function that sees each request first. If the function returns a handler, that handler
// responds instead of the service. A request is described by its method, its path and any GraphQL
// operation's name.
func (s *service) Refuse(refuse func(request string) http.HandlerFunc) {
	s.Do(func() { s.refuse = refuse })
}

// AfterWrite sets a function that is called after a request has changed something, and before the client
// gets the response.
func (s *service) AfterWrite(wrote func(request string)) { s.Do(func() { s.wrote = wrote }) }

// Asked returns the number of requests whose description ends with suffix.
func (s *service) Asked(suffix string) (n int) {
	s.Do(func() {
		for _, request := range s.requests {
			if strings.HasSuffix(request, suffix) {
				n++
			}
		}
	})
	return n
}

// now returns a time one second after the last, since GitHub's timestamps have a resolution of one second.
func (s *service) now() time.Time {
	s.clock = s.clock.Add(time.Second)
	return s.clock
}

// Sign returns the HMAC that both vendors put on a webhook.
func Sign(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}

// Post sends a webhook, and returns the status of the response, or 0 if there is none.
func Post(address string, body []byte, header map[string]string) int {
	request, _ := http.NewRequest(http.MethodPost, address, bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	for name, value := range header {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

func decode[T any](r *http.Request) (value T) {
	_ = json.NewDecoder(r.Body).Decode(&value) // [Record.Validate] reports a bad body.
	return value
}

func each[T any](items []T, render func(T) object) []object {
	list := []object{}
	for _, item := range items {
		list = append(list, render(item))
	}
	return list
}

// pageSize is small, so that a client which reads only one page fails the tests.
const pageSize = 25
