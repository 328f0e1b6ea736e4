package github

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"

	"github.com/symphony/symphony/internal/delivery"
)

// Bounds on the answers that are kept, in bytes.
const (
	maxAnswer = 16 << 20
	maxKept   = 64 << 20
)

// transport keeps within GitHub's limits. It paces writes, and makes reads
// conditional, since an unchanged answer costs no quota.
type transport struct {
	courtesy delivery.RateLimitTransport
	writes   *rate.Limiter

	mu   sync.Mutex
	kept map[string]answer
	size int
}

type answer struct {
	header http.Header
	body   []byte
}

func newTransport() *transport {
	return &transport{
		courtesy: delivery.RateLimitTransport{Service: "GitHub", Limit: limit},
		writes:   rate.NewLimiter(1, 20), // at most 80 in a minute
		kept:     map[string]answer{},
	}
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasSuffix(r.URL.Path, "/graphql") { // Nearly all of ours are reads, and they have a quota of their own.
		return t.courtesy.RoundTrip(r)
	}
	if r.Method != http.MethodGet {
		if err := t.writes.Wait(r.Context()); err != nil {
			return nil, err
		}
		return t.courtesy.RoundTrip(r)
	}
	key := r.URL.String() + " " + r.Header.Get("Accept")
	t.mu.Lock()
	old, known := t.kept[key]
	t.mu.Unlock()
	if known {
		r = r.Clone(r.Context())
		r.Header.Set("If-None-Match", old.header.Get("ETag"))
	}
	response, err := t.courtesy.RoundTrip(r)
	switch {
	case err != nil:
		return nil, err
	case known && response.StatusCode == http.StatusNotModified:
		response.Body.Close()
		response.StatusCode, response.Header, response.Body = http.StatusOK, old.header.Clone(), io.NopCloser(bytes.NewReader(old.body))
	case response.StatusCode == http.StatusOK && response.Header.Get("ETag") != "":
		body, err := delivery.ReadBody(response, maxAnswer)
		if err != nil {
			return nil, err
		}
		// A full page stays the same when another begins behind it, but its Link header does not.
		if gjson.GetBytes(body, "#").Int() < pageSize {
			t.keep(key, answer{response.Header.Clone(), body})
		}
	}
	return response, nil
}

func (t *transport) keep(key string, a answer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.size += len(a.body) - len(t.kept[key].body); t.size > maxKept {
		t.kept, t.size = map[string]answer{}, len(a.body)
	}
	t.kept[key] = a
}

func limit(response *http.Response, body []byte) (wait time.Duration, limited bool) {
	refused := response.StatusCode == http.StatusOK && gjson.GetBytes(body, "errors").IsArray()
	if !refused && response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		return 0, false
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if reset, err := strconv.ParseInt(response.Header.Get("X-RateLimit-Reset"), 10, 64); err == nil && response.Header.Get("X-RateLimit-Remaining") == "0" {
		return time.Until(time.Unix(reset, 0)), true
	}
	return time.Minute, response.StatusCode == http.StatusTooManyRequests || bytes.Contains(bytes.ToLower(body), []byte("rate limit"))
}
