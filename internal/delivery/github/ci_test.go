package github

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/delivery"
)

// answering returns a client of a server that answers by the last part of a path, and otherwise refuses.
func answering(t *testing.T, header http.Header, answers map[string]string) *Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		maps.Copy(w.Header(), header)
		if answer, known := answers[path.Base(r.URL.Path)]; known {
			fmt.Fprint(w, answer)
		} else {
			http.Error(w, `{"message": "Resource not accessible by personal access token"}`, http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	c, err := New(config.GitHub{Repo: "acme/shop", Tracker: config.Tracker{URL: server.URL}}, "dummy")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestCIChecks(t *testing.T) {
	const status = `{"statuses": [{"context": "ci", "state": "success"}]}`
	for want, answers := range map[string]map[string]string{
		// A fine-grained token cannot read check runs. What cannot be seen is not green.
		"[check runs, which this token cannot read:false ci:true]": {"status": status},
		// The first suite was run again. The third belongs to another workflow.
		"[test:true test:false ci:true]": {
			"status": status,
			"check-runs": `{"check_runs": [{"name": "test", "conclusion": "cancelled", "check_suite": {"id": 1}},
				{"name": "test", "conclusion": "success", "check_suite": {"id": 2}}, {"name": "test", "conclusion": "failure", "check_suite": {"id": 3}}]}`,
			"runs": `{"workflow_runs": [{"id": 12, "workflow_id": 7, "event": "push", "check_suite_id": 2},
				{"id": 11, "workflow_id": 7, "event": "push", "check_suite_id": 1}, {"id": 10, "workflow_id": 8, "event": "push", "check_suite_id": 3}]}`,
		},
	} {
		checks, err := answering(t, nil, answers).CIChecks(t.Context(), "abc")
		var got []string
		for _, c := range checks {
			got = append(got, fmt.Sprint(c.Name, ":", c.Passed))
		}
		if fmt.Sprint(got) != want || err != nil {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
}

func TestGraphQLRateLimitHasStatus200(t *testing.T) {
	spent := http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(time.Now().Add(time.Hour).Unix())}}
	c := answering(t, spent, map[string]string{"graphql": `{"errors": [{"message": "API rate limit exceeded"}]}`})
	_, err := graphql[struct{}](t.Context(), c, "{viewer {login}}", nil)
	if _, outage := errors.AsType[delivery.Outage](err); !outage {
		t.Errorf("got %v", err)
	}
}
