// Package github implements [delivery.Tracker] and [delivery.Forge] for GitHub.
package github

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	gh "github.com/google/go-github/v93/github"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/delivery/visible"
)

const pageSize = 100

// Client is an API client for one repository.
type Client struct {
	api         *gh.Client
	base        *url.URL
	owner, repo string
	settings    config.Tracker

	mu      sync.Mutex
	writers map[string]cachedAccess
}

// cachedAccess records whether a user had write access, and when GitHub was asked.
type cachedAccess struct {
	writes bool
	at     time.Time
}

// accessCacheTime is how long a user who has lost write access may still be trusted.
const accessCacheTime = time.Minute

// New returns a client for the repository in the settings. It sends nothing yet.
func New(settings config.GitHub, token string) (*Client, error) {
	c := &Client{settings: settings.Tracker, writers: map[string]cachedAccess{}}
	c.owner, c.repo, _ = strings.Cut(settings.Repo, "/")
	var err error
	if c.base, err = url.Parse(strings.TrimSuffix(settings.URL, "/") + "/"); err != nil {
		return nil, err
	}
	// The library also sends the token to its upload address, which defaults to github.com. So both addresses
	// are set.
	c.api, err = gh.NewClient(gh.WithURLs(new(c.base.String()), new(c.base.String())), gh.WithAuthToken(token), gh.WithUserAgent("symphony"),
		gh.WithTransport(newTransport()), gh.WithDisableRateLimitCheck())
	return c, err
}

// Host returns the host of the site whose API is at an address.
func Host(api string) string { return site(api).Hostname() }

// Site returns the origin of the site whose API is at an address, such as https://github.com.
func Site(api string) string { return site(api).String() }

func site(api string) *url.URL {
	u, err := url.Parse(api)
	if err != nil {
		return new(url.URL)
	}
	if strings.Trim(u.Path, "/") == "" { // Enterprise Server serves its API under a path, and has no "api." subdomain.
		u.Host = strings.TrimPrefix(u.Host, "api.")
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}
}

var remoteForm = regexp.MustCompile(`^(?:\w+://)?(?:[^@/]+@)?([\w.-]+)(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$`)

// ParseRemote returns the host and the owner/name in a git remote's address, or empty strings if the address
// has another form.
func ParseRemote(address string) (host, repo string) {
	if parts := remoteForm.FindStringSubmatch(address); parts != nil && parts[1] != ".." && parts[1] != "." {
		return parts[1], parts[2]
	}
	return "", ""
}

// person returns a user, and whether the settings trust that user. It asks GitHub for the user's permission,
// since a comment's author_association does not show write access.
func (c *Client) person(ctx context.Context, login string) (delivery.Person, error) {
	p := delivery.Person{Name: login, Trusted: delivery.Allowed(c.settings.Allow, login), Bot: strings.HasSuffix(login, "[bot]")}
	if p.Trusted || login == "" || p.Bot || !delivery.Allowed(c.settings.Allow, config.Writers) {
		return p, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.writers[login].at) > accessCacheTime {
		level, _, err := c.api.Repositories.GetPermissionLevel(ctx, c.owner, c.repo, login)
		if err != nil && !hasStatus(err, http.StatusNotFound) {
			return p, fmt.Errorf("ask whether %s has write access: %w", login, err)
		}
		c.writers[login] = cachedAccess{level.GetPermission() == "admin" || level.GetPermission() == "write", time.Now()}
	}
	p.Trusted = c.writers[login].writes
	return p, nil
}

// markerLine matches a marker only on the last line of a text, so that a reply which quotes Symphony's
// comment is not mistaken for that comment.
var markerLine = regexp.MustCompile(`(?:^|\n)<!-- symphony (\S+) -->\s*$`)

func withMarker(text string, marker delivery.Marker) string {
	return fmt.Sprintf("%s\n\n<!-- symphony %s -->", text, marker)
}

func markerOf(text string) delivery.Marker {
	if parts := markerLine.FindStringSubmatch(text); parts != nil {
		return delivery.Marker(parts[1])
	}
	return ""
}

// comment converts a comment. Its ID includes its kind, since GitHub numbers each kind of comment
// separately.
func (c *Client) comment(ctx context.Context, kind string, id int64, author *gh.User, text string, posted gh.Timestamp) (delivery.Comment, error) {
	comment := delivery.Comment{ID: fmt.Sprintf("%s %d", kind, id), Text: strings.TrimSpace(visible.Markdown(text).Text), Marker: markerOf(text)}
	if !posted.IsZero() {
		comment.Written = posted.Add(time.Second) // GitHub gives whole seconds.
	}
	var err error
	if comment.Marker == "" {
		comment.By, err = c.person(ctx, author.GetLogin())
	}
	return comment, err
}

func commentNumber(commentID string) (id int64) {
	_, _ = fmt.Sscanf(commentID, "%s %d", new(string), &id) // [Client.comment] made the id, so it is well formed.
	return id
}

// conversation returns the comments of an issue, or those of a pull request that are not about its code.
func (c *Client) conversation(ctx context.Context, issue int) (comments []delivery.Comment, err error) {
	for raw, err := range c.api.Issues.ListCommentsIter(ctx, c.owner, c.repo, issue, &gh.IssueListCommentsOptions{ListOptions: *fullPages()}) {
		if err != nil {
			return nil, err
		}
		comment, err := c.comment(ctx, "comment", raw.GetID(), raw.GetUser(), raw.GetBody(), raw.GetCreatedAt())
		if err != nil {
			return nil, err
		}
		comments = append(comments, comment)
	}
	return comments, nil
}

func (c *Client) postIssueComment(ctx context.Context, issue int, comment delivery.Comment) (err error) {
	body := gh.IssueCommentRequest{Body: withMarker(comment.Text, comment.Marker)}
	if comment.ID == "" {
		_, _, err = c.api.Issues.CreateComment(ctx, c.owner, c.repo, issue, body)
	} else {
		_, _, err = c.api.Issues.UpdateComment(ctx, c.owner, c.repo, commentNumber(comment.ID), body)
	}
	return err
}

// post sends a POST request directly, for the few operations that go-github does not send as GitHub
// documents them.
func (c *Client) post(ctx context.Context, path string, body any) error {
	request, err := c.api.NewRequest(ctx, http.MethodPost, fmt.Sprintf("repos/%s/%s/%s", c.owner, c.repo, path), body)
	if err == nil {
		_, err = c.api.Do(request, nil)
	}
	return err
}

// graphql runs a GraphQL query, for what the REST API does not offer.
func graphql[T any](ctx context.Context, c *Client, query string, variables map[string]any) (T, error) {
	var reply struct {
		Data   T
		Errors []struct{ Message string }
	}
	// Enterprise Server has /api/graphql beside /api/v3.
	endpoint := strings.TrimSuffix(c.base.String(), "v3/") + "graphql"
	request, err := c.api.NewRequest(ctx, http.MethodPost, endpoint, map[string]any{"query": query, "variables": variables})
	if err == nil {
		_, err = c.api.Do(request, &reply)
	}
	if err == nil && len(reply.Errors) > 0 {
		err = fmt.Errorf("GitHub: %s", reply.Errors[0].Message)
	}
	return reply.Data, err
}

func fullPages() *gh.ListOptions { return &gh.ListOptions{PerPage: pageSize} }

// collect returns the items of collect pages, or the first error.
func collect[T any](items iter.Seq2[T, error]) (list []T, err error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*gh.ErrorResponse](err)
	return ok && e.Response.StatusCode == status
}
