package linear

import (
	"context"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/delivery/visible"
)

// Ticket implements [delivery.Tracker].
func (c *Client) Ticket(ctx context.Context, key string) (delivery.Ticket, error) {
	issue, err := c.readIssue(ctx, key)
	if err != nil {
		return delivery.Ticket{}, err
	}
	t := delivery.Ticket{
		Ref: delivery.Ref{Tracker: delivery.Linear, Key: key}, ID: issue.Id,
		Title: visible.Text(issue.Title), Body: visible.Markdown(issue.Description), URL: issue.Url,
		// An issue that moved to another team has a new identifier, and counts as closed for this team.
		Closed: issue.Trashed || closed(issue.State.Type) || issue.Identifier != key,
	}
	for _, relation := range issue.InverseRelations.Nodes {
		if relation.Type == "blocks" && !closed(relation.Issue.State.Type) {
			t.BlockedBy = append(t.BlockedBy, relation.Issue.Identifier)
		}
	}
	slices.SortStableFunc(issue.Comments.Nodes, func(a, b CommentsNodesComment) int { return a.CreatedAt.Compare(b.CreatedAt) })
	for _, raw := range issue.Comments.Nodes {
		comment := delivery.Comment{ID: raw.Id, By: c.person(raw.User), Text: visible.Markdown(raw.Body).Text, Written: raw.CreatedAt}
		if delivery.IsMarker(raw.Id) {
			comment.Marker = delivery.Marker(raw.Id)
		}
		t.Comments = append(t.Comments, comment)
	}
	c.readHistory(issue, &t)
	return t, nil
}

// readIssue returns an issue with all pages of its comments and history.
func (c *Client) readIssue(ctx context.Context, key string) (*ticketIssue, error) {
	reply, err := ticket(ctx, c.api, key, c.settings.Label)
	if err != nil && strings.Contains(err.Error(), "Entity not found") {
		return nil, delivery.ErrNoTicket
	} else if err != nil {
		return nil, err
	}
	issue := &reply.Issue
	for page := issue.Comments.PageInfo; page.HasNextPage; {
		more, err := moreComments(ctx, c.api, issue.Id, page.EndCursor)
		if err != nil {
			return nil, err
		}
		issue.Comments.Nodes, page = append(issue.Comments.Nodes, more.Issue.Comments.Nodes...), more.Issue.Comments.PageInfo
	}
	for page := issue.History.PageInfo; page.HasNextPage; {
		more, err := moreHistory(ctx, c.api, issue.Id, page.EndCursor)
		if err != nil {
			return nil, err
		}
		issue.History.Nodes, page = append(issue.History.Nodes, more.Issue.History.Nodes...), more.Issue.History.PageInfo
	}
	return issue, nil
}

// readHistory fills in who put the label on, and who edited the title and the body. If the readHistory has no
// entry for the label, the issue was created with it.
func (c *Client) readHistory(issue *ticketIssue, t *delivery.Ticket) {
	label := delivery.Action{By: c.person(issue.Creator), At: issue.CreatedAt}
	var title, body []delivery.Action
	entries := issue.History.Nodes
	slices.SortStableFunc(entries, func(a, b HistoryNodesIssueHistory) int { return a.UpdatedAt.Compare(b.UpdatedAt) })
	for _, e := range entries {
		// Linear merges changes that are close in time into one entry. UpdatedAt is the time of the last.
		act := delivery.Action{By: c.person(e.Actor), At: e.UpdatedAt}
		for _, ours := range issue.Labels.Nodes {
			if slices.Contains(e.AddedLabelIds, ours.Id) {
				label = delivery.Action{By: act.By, At: e.CreatedAt}
			}
		}
		if e.ToTitle != "" {
			title = []delivery.Action{act}
		}
		if e.UpdatedDescription {
			body = []delivery.Action{act}
			for _, editor := range e.DescriptionUpdatedBy {
				body = append(body, delivery.Action{By: c.person(editor), At: act.At})
			}
			t.EditHistory = append(t.EditHistory, body...)
		}
	}
	if t.LastEdits = slices.Concat(title, body); len(issue.Labels.Nodes) > 0 {
		t.Labelled = &label
	}
}

// person returns a user, and whether the settings trust that user. Active members count as writers, and
// guests and apps do not.
func (c *Client) person(u Someone) delivery.Person {
	member := u.Active && !u.Guest && !u.App
	return delivery.Person{Name: u.DisplayName, Bot: u.App, Trusted: delivery.Allowed(c.settings.Allow, u.Email) || member && delivery.Allowed(c.settings.Allow, config.Writers)}
}

func closed(stateType string) bool {
	return stateType == "completed" || stateType == "canceled" || stateType == "duplicate"
}
