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

// The size limits of one response, and of the whole cache, in bytes.
const (
	maxResponse = 16 << 20
	maxCache    = 64 << 20
)

// transport keeps requests within GitHub's rate limits. It paces writes. It caches reads and makes them
// conditional, since a 304 response costs no quota.
type transport struct {
	next   delivery.RateLimitTransport
	writes *rate.Limiter

	mu    sync.Mutex
	cache map[string]cachedResponse
	size  int
}

type cachedResponse struct {
	header http.Header
	body   []byte
}

func newTransport() *transport {
	return &transport{
		next:   delivery.RateLimitTransport{Service: "GitHub", Limit: rateLimit},
		writes: rate.NewLimiter(1, 20), // at most 80 in a minute
		cache:  map[string]cachedResponse{},
	}
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasSuffix(r.URL.Path, "/graphql") { // GraphQL requests are not paced: nearly all of Symphony's are reads, and they have a separate quota.
		return t.next.RoundTrip(r)
	}
	if r.Method != http.MethodGet {
		if err := t.writes.Wait(r.Context()); err != nil {
			return nil, err
		}
		return t.next.RoundTrip(r)
	}
	key := r.URL.String() + " " + r.Header.Get("Accept")
	t.mu.Lock()
	old, known := t.cache[key]
	t.mu.Unlock()
	if known {
		r = r.Clone(r.Context())
		r.Header.Set("If-None-Match", old.header.Get("ETag"))
	}
	response, err := t.next.RoundTrip(r)
	switch {
	case err != nil:
		return nil, err
	case known && response.StatusCode == http.StatusNotModified:
		response.Body.Close()
		response.StatusCode, response.Header, response.Body = http.StatusOK, old.header.Clone(), io.NopCloser(bytes.NewReader(old.body))
	case response.StatusCode == http.StatusOK && response.Header.Get("ETag") != "":
		body, err := delivery.ReadBody(response, maxResponse)
		if err != nil {
			return nil, err
		}
		// A full page is not cached. When a next page appears, the page's ETag stays the same although its
		// Link header changes.
		if gjson.GetBytes(body, "#").Int() < pageSize {
			t.store(key, cachedResponse{response.Header.Clone(), body})
		}
	}
	return response, nil
}

func (t *transport) store(key string, a cachedResponse) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.size += len(a.body) - len(t.cache[key].body); t.size > maxCache {
		t.cache, t.size = map[string]cachedResponse{}, len(a.body)
	}
	t.cache[key] = a
}

func rateLimit(response *http.Response, body []byte) (wait time.Duration, limited bool) {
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
