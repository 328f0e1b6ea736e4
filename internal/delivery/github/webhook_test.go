package github

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/delivery/deliverytest"
)

func signed(event, signature string) http.Header {
	return http.Header{"X-Github-Event": {event}, "X-Hub-Signature-256": {"sha256=" + signature}}
}

func TestSignatureFromGitHubsDocumentation(t *testing.T) {
	const digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	if _, err := Receiver("a/b", "It's a Secret to Everybody")(signed("ping", digest), []byte("Hello, World!")); err != nil {
		t.Error(err)
	}
	if _, err := Receiver("a/b", "")(signed("ping", deliverytest.Sign("", nil)), nil); !errors.Is(err, delivery.ErrUnverified) {
		t.Errorf("with no secret: %v", err)
	}
}

func TestEveryPublishedExampleIsRead(t *testing.T) {
	about := map[string][2]string{
		"issues": {"github:", "issue.number"}, "issue_comment": {"github:", "issue.number"},
		"pull_request": {"pull:", "number"}, "pull_request_review": {"pull:", "pull_request.number"},
		"pull_request_review_comment": {"pull:", "pull_request.number"}, "pull_request_review_thread": {"pull:", "pull_request.number"},
		"check_run": {"commit:", "check_run.head_sha"}, "check_suite": {"commit:", "check_suite.head_sha"}, "status": {"commit:", "commit.sha"},
		"push": {"", "ref"},
	}
	read := 0
	for event, examples := range deliverytest.NewRecord(t).Examples {
		for _, body := range examples {
			want := about[event][0] + gjson.GetBytes(body, about[event][1]).String()
			switch {
			case gjson.GetBytes(body, "issue.pull_request").Exists():
				want = strings.Replace(want, "github:", "pull:", 1)
			case strings.HasPrefix(want, "refs/tags/"):
				want = ""
			}
			want = strings.Replace(want, "refs/heads/", "branch:", 1)
			receive := Receiver(gjson.GetBytes(body, "repository.full_name").Str, "secret")
			for _, body := range [][]byte{body, []byte("payload=" + url.QueryEscape(string(body)))} {
				if hook, err := receive(signed(event, deliverytest.Sign("secret", body)), body); err != nil || string(hook.Subject) != want {
					t.Errorf("%s: got %q, %v; want %q", event, hook.Subject, err, want)
				}
			}
			if want != "" {
				read++
			}
		}
	}
	if t.Logf("%d examples have a subject", read); read < len(about) {
		t.Error("that is too few")
	}
}

func TestParseRemote(t *testing.T) {
	for address, want := range map[string]string{
		"https://github.com/acme/shop.git":        "github.com acme/shop",
		"https://user:key@github.com/acme/shop/":  "github.com acme/shop",
		"git@github.com:acme/shop.js.git":         "github.com acme/shop.js",
		"ssh://git@git.example.com:2222/acme/app": "git.example.com acme/app",
		"/srv/git/shop.git":                       " ",
		"../acme/shop":                            " ",
	} {
		if host, repo := ParseRemote(address); host+" "+repo != want {
			t.Errorf("%s: got %q and %q", address, host, repo)
		}
	}
}
