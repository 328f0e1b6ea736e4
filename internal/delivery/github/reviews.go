package github

import (
	"cmp"
	"context"
	"strconv"

	gh "github.com/google/go-github/v93/github"

	"github.com/symphony/symphony/internal/delivery"
)

// notes reads the three lists in which a pull request has feedback.
func (c *Client) notes(ctx context.Context, pull *delivery.PullRequest) error {
	comments, err := c.conversation(ctx, pull.Number)
	if err != nil {
		return err
	}
	for _, comment := range comments {
		pull.Comments = append(pull.Comments, delivery.PullComment{Comment: comment})
	}
	unsent, err := c.reviews(ctx, pull)
	if err != nil {
		return err
	}
	inline, err := all(c.api.PullRequests.ListCommentsIter(ctx, c.owner, c.repo, pull.Number, &gh.PullRequestListCommentsOptions{ListOptions: *fullPages()}))
	if err != nil || len(inline) == 0 {
		return err
	}
	resolved, err := c.resolvedThreads(ctx, pull.ID)
	if err != nil {
		return err
	}
	for _, raw := range inline {
		note := delivery.PullComment{Thread: strconv.FormatInt(cmp.Or(raw.GetInReplyTo(), raw.GetID()), 10), File: raw.GetPath(), Line: cmp.Or(raw.GetLine(), raw.GetOriginalLine())}
		if note.Comment, err = c.comment(ctx, "inline", raw.GetID(), raw.GetUser(), raw.GetBody()); err != nil {
			return err
		}
		if note.Resolved = resolved[note.Thread]; !unsent[raw.GetPullRequestReviewID()] {
			pull.Comments = append(pull.Comments, note)
		}
	}
	return nil
}

// reviews returns the ids of those that the token's owner is still writing.
func (c *Client) reviews(ctx context.Context, pull *delivery.PullRequest) (unsent map[int64]bool, err error) {
	reviews, err := all(c.api.PullRequests.ListReviewsIter(ctx, c.owner, c.repo, pull.Number, fullPages()))
	if err != nil {
		return nil, err
	}
	unsent, objects := map[int64]bool{}, map[string]bool{}
	for _, raw := range reviews {
		state := raw.GetState()
		if unsent[raw.GetID()] = state == "PENDING"; state == "PENDING" {
			continue
		}
		note := delivery.PullComment{Resolved: state == "APPROVED" || state == "DISMISSED"}
		if note.Comment, err = c.comment(ctx, "review", raw.GetID(), raw.GetUser(), raw.GetBody()); err != nil {
			return nil, err
		}
		if pull.Comments = append(pull.Comments, note); state != "COMMENTED" && note.By.Trusted {
			objects[note.By.Name] = state == "CHANGES_REQUESTED"
		}
	}
	for _, objection := range objects {
		pull.ChangesRequested = pull.ChangesRequested || objection
	}
	return unsent, nil
}

const threadsQuery = `query($id: ID!, $after: String) { node(id: $id) { ... on PullRequest {
	reviewThreads(first: 100, after: $after) {
		nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
		pageInfo { hasNextPage endCursor }
	} } } }`

type threadsPage struct {
	Node struct {
		ReviewThreads struct {
			Nodes []struct {
				IsResolved bool
				Comments   struct {
					Nodes []struct{ FullDatabaseID string }
				}
			}
			PageInfo struct {
				HasNextPage bool
				EndCursor   *string
			}
		}
	}
}

// resolvedThreads knows a thread by its first comment.
func (c *Client) resolvedThreads(ctx context.Context, pullID string) (map[string]bool, error) {
	resolved := map[string]bool{}
	for after := (*string)(nil); ; {
		page, err := graphql[threadsPage](ctx, c, threadsQuery, map[string]any{"id": pullID, "after": after})
		threads := page.Node.ReviewThreads
		for _, thread := range threads.Nodes {
			for _, first := range thread.Comments.Nodes {
				resolved[first.FullDatabaseID] = thread.IsResolved
			}
		}
		if after = threads.PageInfo.EndCursor; err != nil || !threads.PageInfo.HasNextPage {
			return resolved, err
		}
	}
}
