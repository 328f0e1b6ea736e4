package github

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/symphony/symphony/internal/delivery"
)

// payload holds the fields, from all kinds of event, that show what an event is about.
type payload struct {
	Repository struct {
		FullName string `json:"full_name"`
	}
	Issue struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	PullRequest struct{ Number int } `json:"pull_request"`
	CheckRun    checkEvent           `json:"check_run"`
	CheckSuite  checkEvent           `json:"check_suite"`
	SHA, Ref    string
}

type checkEvent struct {
	HeadSHA string `json:"head_sha"`
}

var subjects = map[string]func(payload) delivery.Subject{
	"issues": aboutIssue, "issue_comment": aboutIssue,
	"pull_request": aboutPull, "pull_request_review": aboutPull, "pull_request_review_comment": aboutPull, "pull_request_review_thread": aboutPull,
	"check_run": aboutCommit, "check_suite": aboutCommit, "status": aboutCommit,
	"push": aboutBranch,
}

func aboutIssue(p payload) delivery.Subject {
	if p.Issue.PullRequest != nil {
		return delivery.PullSubject(p.Issue.Number)
	}
	return delivery.Ref{Tracker: delivery.GitHub, Key: strconv.Itoa(p.Issue.Number)}.Subject()
}

func aboutPull(p payload) delivery.Subject { return delivery.PullSubject(p.PullRequest.Number) }

func aboutCommit(p payload) delivery.Subject {
	return delivery.CommitSubject(cmp.Or(p.CheckRun.HeadSHA, p.CheckSuite.HeadSHA, p.SHA))
}

func aboutBranch(p payload) delivery.Subject {
	if name, ok := strings.CutPrefix(p.Ref, "refs/heads/"); ok {
		return delivery.BranchSubject(name)
	}
	return ""
}

// Receiver returns a receiver for one repository's webhooks. Without a secret, it refuses every webhook.
func Receiver(repo, secret string) delivery.Receiver {
	return func(header http.Header, body []byte) (hook delivery.Webhook, err error) {
		signature := header.Get(gh.SHA256SignatureHeader)
		if secret == "" {
			return hook, fmt.Errorf("%w: GITHUB_WEBHOOK_SECRET is not set", delivery.ErrUnverified)
		}
		if !strings.HasPrefix(signature, "sha256=") || gh.ValidateSignature(signature, body, []byte(secret)) != nil {
			return hook, fmt.Errorf("%w: its signature is wrong", delivery.ErrUnverified)
		}
		subject := subjects[header.Get(gh.EventTypeHeader)]
		if subject == nil {
			return hook, nil
		}
		// By default, GitHub sends the JSON inside a form.
		if form, ok := strings.CutPrefix(string(body), "payload="); ok {
			form, _ = url.QueryUnescape(form) // After an error the form is empty, which Unmarshal refuses.
			body = []byte(form)
		}
		var p payload
		if err := json.Unmarshal(body, &p); err != nil {
			return hook, fmt.Errorf("the body is not an event: %w", err)
		}
		if strings.EqualFold(p.Repository.FullName, repo) {
			hook = delivery.Webhook{ID: header.Get(gh.DeliveryIDHeader), Subject: subject(p)}
		}
		return hook, nil
	}
}
