package github

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/delivery"
)

func TestRateLimitsDifferFromOtherErrors(t *testing.T) {
	spent := http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(time.Now().Add(time.Hour).Unix())}}
	for _, c := range []struct {
		status int
		header http.Header
		body   string
		want   time.Duration
	}{
		{403, http.Header{"Retry-After": {"180"}}, "", 3 * time.Minute},
		{403, spent, "", time.Hour},
		{429, nil, "", time.Minute},
		{403, nil, "You have exceeded a secondary rate limit", time.Minute},
		{403, nil, "Resource not accessible by personal access token", 0},
		{404, spent, "", 0},
	} {
		if wait, limited := rateLimit(&http.Response{StatusCode: c.status, Header: c.header}, []byte(c.body)); limited != (c.want > 0) || limited && wait.Round(time.Minute) != c.want {
			t.Errorf("%+v: got %v, %v", c, wait, limited)
		}
	}
}

func TestNothingIsSentWhileLimited(t *testing.T) {
	asked := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked++
		w.Header().Set("Retry-After", "3000")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	client := http.Client{Transport: newTransport()}
	for range 3 {
		_, err := client.Get(server.URL) //nolint:bodyclose // There is none.
		if _, outage := errors.AsType[delivery.Outage](err); !outage || asked != 1 {
			t.Errorf("got %v, after %d requests", err, asked)
		}
	}
}
