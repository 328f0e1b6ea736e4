package github

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/delivery/visible"
)

// Labelled implements [delivery.Tracker].
func (c *Client) Labelled(ctx context.Context) (keys []string, err error) {
	issues, err := collect(c.api.Issues.ListByRepoIter(ctx, c.owner, c.repo, &gh.IssueListByRepoOptions{
		State: "open", Labels: []string{c.settings.Label}, Direction: "asc", ListOptions: *fullPages(),
	}))
	for _, issue := range issues {
		if !issue.IsPullRequest() {
			keys = append(keys, strconv.Itoa(issue.GetNumber()))
		}
	}
	return keys, err
}

// Ticket implements [delivery.Tracker].
func (c *Client) Ticket(ctx context.Context, key string) (delivery.Ticket, error) {
	t := delivery.Ticket{Ref: delivery.Ref{Tracker: delivery.GitHub, Key: key}}
	n, _ := strconv.Atoi(key)
	issue, _, err := c.api.Issues.Get(ctx, c.owner, c.repo, n)
	switch {
	case hasStatus(err, http.StatusGone): // The issue was deleted.
		t.Closed = true
		return t, nil
	case hasStatus(err, http.StatusNotFound), err == nil && issue.IsPullRequest():
		return t, delivery.ErrNoTicket
	case err != nil:
		return t, err
	}
	t.ID, t.URL, t.Closed = issue.GetNodeID(), issue.GetHTMLURL(), issue.GetState() == "closed"
	t.Title, t.Body = visible.Text(issue.GetTitle()), visible.Markdown(issue.GetBody())
	if t.Comments, err = c.conversation(ctx, n); err != nil || t.Closed {
		return t, err
	}
	blockers, err := collect(c.api.Issues.ListBlockedByIter(ctx, c.owner, c.repo, int64(n), fullPages()))
	if err != nil && !hasStatus(err, http.StatusNotFound) { // Older Enterprise Servers have no issue dependencies.
		return t, err
	}
	for _, blocker := range blockers {
		if blocker.GetState() != "closed" {
			t.BlockedBy = append(t.BlockedBy, fmt.Sprint("#", blocker.GetNumber()))
		}
	}
	return t, c.readHistory(ctx, issue, &t)
}

const editorQuery = `query($id: ID!) { node(id: $id) { ... on Issue {
	lastEditedAt editor { login } userContentEdits(first: 100) { nodes { editedAt editor { login } } } } } }`

// readHistory fills in who put the label on, and who edited the title and the body.
func (c *Client) readHistory(ctx context.Context, issue *gh.Issue, t *delivery.Ticket) error {
	events, err := collect(c.api.Issues.ListIssueEventsIter(ctx, c.owner, c.repo, issue.GetNumber(), fullPages()))
	if err != nil {
		return err
	}
	type act struct {
		by string
		at time.Time
	}
	label, title := act{issue.GetUser().GetLogin(), issue.GetCreatedAt().Time}, act{}
	for _, e := range events {
		if e.GetEvent() == "labeled" && c.isLabel(e.GetLabel()) {
			label = act{e.GetActor().GetLogin(), e.GetCreatedAt().Time}
		} else if e.GetEvent() == "renamed" {
			title = act{e.GetActor().GetLogin(), e.GetCreatedAt().Time}
		}
	}
	if slices.ContainsFunc(issue.Labels, c.isLabel) {
		t.Labelled = &delivery.Action{At: label.at}
		t.Labelled.By, err = c.person(ctx, label.by)
	}
	if err != nil {
		return err
	}
	edited, err := graphql[struct {
		Node struct {
			LastEditedAt     time.Time
			Editor           struct{ Login string }
			UserContentEdits struct {
				Nodes []struct {
					EditedAt time.Time
					Editor   struct{ Login string }
				}
			}
		}
	}](ctx, c, editorQuery, map[string]any{"id": t.ID})
	body := act{edited.Node.Editor.Login, edited.Node.LastEditedAt}
	for _, edit := range []act{title, body} {
		if err == nil && !edit.at.IsZero() {
			var by delivery.Person
			by, err = c.person(ctx, edit.by)
			t.LastEdits = append(t.LastEdits, delivery.Action{By: by, At: edit.at})
		}
	}
	for _, edit := range edited.Node.UserContentEdits.Nodes {
		// The list of edits includes the issue's original text, which is no edit.
		if err == nil && edit.EditedAt.After(issue.GetCreatedAt().Time) {
			var by delivery.Person
			by, err = c.person(ctx, edit.Editor.Login)
			t.EditHistory = append(t.EditHistory, delivery.Action{By: by, At: edit.EditedAt})
		}
	}
	return err
}

func (c *Client) isLabel(l *gh.Label) bool { return strings.EqualFold(l.GetName(), c.settings.Label) }

var imageTag = regexp.MustCompile(`<img\b[^>]*?\ssrc="([^"]+)"`)

// Images implements [delivery.Tracker]. It reads the issue as HTML, where GitHub has signed the addresses of
// private images, and has replaced the addresses on other hosts with its own proxy.
func (c *Client) Images(ctx context.Context, t delivery.Ticket) ([]app.File, error) {
	if len(t.Body.Images) == 0 {
		return nil, nil
	}
	request, err := c.api.NewRequest(ctx, http.MethodGet, fmt.Sprintf("repos/%s/%s/issues/%s", c.owner, c.repo, t.Key), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/vnd.github.full+json")
	var issue struct {
		Body string `json:"body"`
		HTML string `json:"body_html"`
	}
	if _, err := c.api.Do(request, &issue); err != nil {
		return nil, err
	}
	if !slices.Equal(visible.Markdown(issue.Body).Images, t.Body.Images) {
		return nil, errors.New("the issue's images were changed while it was being read")
	}
	var addresses []string
	for _, tag := range imageTag.FindAllStringSubmatch(issue.HTML, -1) {
		addresses = append(addresses, html.UnescapeString(tag[1]))
	}
	return delivery.DownloadImages(ctx, addresses, func(u *url.URL) (string, bool) {
		return "", u.Host == c.base.Host || u.Scheme == "https" && (u.Host == Host(c.base.String()) || strings.HasSuffix(u.Host, ".githubusercontent.com"))
	})
}

// PostComment implements [delivery.Tracker].
func (c *Client) PostComment(ctx context.Context, t delivery.Ticket, comment delivery.Comment) error {
	if t.ID == "" {
		return nil // The issue was deleted.
	}
	n, _ := strconv.Atoi(t.Key)
	return c.postIssueComment(ctx, n, comment)
}

// SetStatus implements [delivery.Tracker]. It shows the status as a label, since an issue is only open or
// closed. [delivery.Done] also closes the issue.
func (c *Client) SetStatus(ctx context.Context, t delivery.Ticket, to delivery.TicketStatus) (err error) {
	if t.ID == "" {
		return nil
	}
	n, _ := strconv.Atoi(t.Key)
	issue, _, err := c.api.Issues.Get(ctx, c.owner, c.repo, n)
	for _, status := range []delivery.TicketStatus{delivery.InProgress, delivery.InReview, delivery.Done} {
		name := status.Name(c.settings.States)
		switch has := slices.ContainsFunc(issue.GetLabels(), func(l *gh.Label) bool { return strings.EqualFold(l.GetName(), name) }); {
		case err != nil || name == "":
		case status == to && !has:
			// go-github sends a bare list, which GitHub no longer documents.
			err = c.post(ctx, fmt.Sprintf("issues/%d/labels", n), map[string][]string{"labels": {name}})
		case status != to && has:
			_, err = c.api.Issues.RemoveLabelForIssue(ctx, c.owner, c.repo, n, url.PathEscape(name))
		}
	}
	if err == nil && to == delivery.Done && issue.GetState() != "closed" {
		_, _, err = c.api.Issues.Update(ctx, c.owner, c.repo, n, gh.UpdateIssueRequest{State: new("closed"), StateReason: new("completed")})
	}
	return err
}
