package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/delivery"
)

// DefaultBranch implements [delivery.Forge].
func (c *Client) DefaultBranch(ctx context.Context) (string, error) {
	repo, _, err := c.api.Repositories.Get(ctx, c.owner, c.repo)
	if hasStatus(err, http.StatusNotFound) {
		err = fmt.Errorf("GitHub has no repository %s/%s that the token can see: check github.repo, and the token", c.owner, c.repo)
	}
	return repo.GetDefaultBranch(), err
}

// OpenPull implements [delivery.Forge].
func (c *Client) OpenPull(ctx context.Context, p delivery.PullSpec) (delivery.PullRequest, error) {
	found, err := c.findPull(ctx, p)
	if err == nil && found == nil {
		found, _, err = c.api.PullRequests.Create(ctx, c.owner, c.repo, gh.CreatePullRequest{
			Title: &p.Title, Head: p.Branch, Base: p.Base, Body: new(withMarker(p.Body, p.Marker)), Draft: &p.Draft,
		})
		if hasStatus(err, http.StatusUnprocessableEntity) && strings.Contains(err.Error(), "already exists") {
			if found, _ = c.findPull(ctx, p); found != nil { // Another process may have just opened the pull request. If none is found, GitHub's error is the best explanation.
				err = nil
			}
		}
	}
	if err != nil {
		return delivery.PullRequest{}, fmt.Errorf("open a pull request: %w", err)
	}
	return pullOf(found), nil
}

func (c *Client) findPull(ctx context.Context, p delivery.PullSpec) (*gh.PullRequest, error) {
	pulls, err := collect(c.api.PullRequests.ListIter(ctx, c.owner, c.repo, &gh.PullRequestListOptions{State: "all", Head: c.owner + ":" + p.Branch, ListOptions: *fullPages()}))
	for _, pull := range pulls {
		if pull.GetState() == "open" || markerOf(pull.GetBody()) == p.Marker {
			return pull, nil
		}
	}
	return nil, err
}

func pullOf(p *gh.PullRequest) delivery.PullRequest {
	pull := delivery.PullRequest{
		Number: p.GetNumber(), Title: p.GetTitle(), ID: p.GetNodeID(), URL: p.GetHTMLURL(), Draft: p.GetDraft(), Closed: p.GetState() == "closed",
		Base: p.GetBase().GetRef(), BaseTip: change.Commit(p.GetBase().GetSHA()), Head: change.Commit(p.GetHead().GetSHA()),
		Conflicts: p.Mergeable != nil && !*p.Mergeable, Clean: p.GetMergeableState() == "clean" || p.GetMergeableState() == "has_hooks",
	}
	if p.GetMerged() {
		pull.Merged = change.Commit(p.GetMergeCommitSHA())
	}
	return pull
}

// Pull implements [delivery.Forge].
func (c *Client) Pull(ctx context.Context, number int) (delivery.PullRequest, error) {
	raw, _, err := c.api.PullRequests.Get(ctx, c.owner, c.repo, number)
	if err != nil {
		return delivery.PullRequest{}, err
	}
	pull := pullOf(raw)
	if err = c.readComments(ctx, &pull); err == nil && !pull.Closed {
		pull.CIChecks, err = c.CIChecks(ctx, pull.Head)
	}
	return pull, err
}

const (
	toDraft = `mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }`
	toReady = `mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }`
)

// UpdatePull implements [delivery.Forge].
func (c *Client) UpdatePull(ctx context.Context, pull delivery.PullRequest, p delivery.PullSpec) error {
	edit := &gh.PullRequest{Body: new(withMarker(p.Body, p.Marker))}
	if p.Title != pull.Title {
		edit.Title = &p.Title
	}
	_, _, err := c.api.PullRequests.Edit(ctx, c.owner, c.repo, pull.Number, edit)
	if err == nil && pull.Draft != p.Draft {
		_, err = graphql[struct{}](ctx, c, map[bool]string{true: toDraft, false: toReady}[p.Draft], map[string]any{"id": pull.ID})
	}
	return err
}

// PostPullComment implements [delivery.Forge].
func (c *Client) PostPullComment(ctx context.Context, pull delivery.PullRequest, thread string, comment delivery.Comment) (err error) {
	switch body := withMarker(comment.Text, comment.Marker); {
	case thread == "":
		return c.postIssueComment(ctx, pull.Number, comment)
	case comment.ID != "":
		_, _, err = c.api.PullRequests.UpdateComment(ctx, c.owner, c.repo, commentNumber(comment.ID), gh.UpdatePullRequestCommentRequest{Body: body})
	default:
		err = c.post(ctx, fmt.Sprintf("pulls/%d/comments/%s/replies", pull.Number, thread), gh.IssueCommentRequest{Body: body})
	}
	if hasStatus(err, http.StatusNotFound) {
		return nil // The thread has been deleted.
	}
	return err
}

// Merge implements [delivery.Forge].
func (c *Client) Merge(ctx context.Context, pull delivery.PullRequest, method string) error {
	_, _, err := c.api.PullRequests.Merge(ctx, c.owner, c.repo, pull.Number, "", &gh.PullRequestOptions{SHA: string(pull.Head), MergeMethod: method})
	return err
}
