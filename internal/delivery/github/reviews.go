package github

import (
	"cmp"
	"context"
	"strconv"

	gh "github.com/google/go-github/v93/github"

	"github.com/symphony/symphony/internal/delivery"
)

// readComments fills in a pull request's comments from GitHub's three lists: the conversation, the reviews,
// and the comments on the code.
func (c *Client) readComments(ctx context.Context, pull *delivery.PullRequest) error {
	comments, err := c.conversation(ctx, pull.Number)
	if err != nil {
		return err
	}
	for _, comment := range comments {
		pull.Comments = append(pull.Comments, delivery.PullComment{Comment: comment})
	}
	unsent, err := c.readReviews(ctx, pull)
	if err != nil {
		return err
	}
	inline, err := collect(c.api.PullRequests.ListCommentsIter(ctx, c.owner, c.repo, pull.Number, &gh.PullRequestListCommentsOptions{ListOptions: *fullPages()}))
	if err != nil || len(inline) == 0 {
		return err
	}
	resolved, err := c.resolvedThreads(ctx, pull.ID)
	if err != nil {
		return err
	}
	for _, raw := range inline {
		comment := delivery.PullComment{Thread: strconv.FormatInt(cmp.Or(raw.GetInReplyTo(), raw.GetID()), 10), File: raw.GetPath(), Line: cmp.Or(raw.GetLine(), raw.GetOriginalLine())}
		if comment.Comment, err = c.comment(ctx, "inline", raw.GetID(), raw.GetUser(), raw.GetBody(), raw.GetCreatedAt()); err != nil {
			return err
		}
		if comment.Resolved = resolved[comment.Thread]; !unsent[raw.GetPullRequestReviewID()] {
			pull.Comments = append(pull.Comments, comment)
		}
	}
	return nil
}

// readReviews adds the submitted readReviews to pull.Comments, and sets pull.ChangesRequested. It returns the
// ids of the reviews that the token's owner has not submitted yet.
func (c *Client) readReviews(ctx context.Context, pull *delivery.PullRequest) (unsent map[int64]bool, err error) {
	reviews, err := collect(c.api.PullRequests.ListReviewsIter(ctx, c.owner, c.repo, pull.Number, fullPages()))
	if err != nil {
		return nil, err
	}
	unsent, wantsChanges := map[int64]bool{}, map[string]bool{}
	for _, raw := range reviews {
		state := raw.GetState()
		if unsent[raw.GetID()] = state == "PENDING"; state == "PENDING" {
			continue
		}
		comment := delivery.PullComment{Resolved: state == "APPROVED" || state == "DISMISSED"}
		if comment.Comment, err = c.comment(ctx, "review", raw.GetID(), raw.GetUser(), raw.GetBody(), raw.GetSubmittedAt()); err != nil {
			return nil, err
		}
		if pull.Comments = append(pull.Comments, comment); state != "COMMENTED" && comment.By.Trusted {
			wantsChanges[comment.By.Name] = state == "CHANGES_REQUESTED"
		}
	}
	for _, wants := range wantsChanges {
		pull.ChangesRequested = pull.ChangesRequested || wants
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

// resolvedThreads reports, for each review thread, whether it is resolved. A thread's key is the id of its
// first comment.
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
