package cli

import (
	"fmt"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/run"
)

// request returns the request that the flags stand for, and reads the files that they name.
// ticket, if set, is the request of --issue, and supplies the id, the goal and its images.
func (o runOptions) request(ticket *app.Request) (app.Request, error) {
	r := app.Request{
		ID: run.ID(o.id), Goal: o.goal, Workflow: o.workflow, Base: o.base,
		Parallel: o.parallel, Confirm: o.confirm, AllowRed: o.allowRed, PlanOnly: o.planOnly,
	}
	r.PullRequest = o.pr || o.issue != ""
	if ticket != nil {
		r.ID, r.Goal, r.TicketImages, r.FromTicket = ticket.ID, ticket.Goal, ticket.Attachments, true
	}
	if o.planFile != "" {
		data, err := readLimited(o.planFile, document.MaxSize)
		if err != nil {
			return r, fmt.Errorf("read the plan: %w", err)
		}
		r.Plan = &app.File{Name: o.planFile, Data: data}
	}
	for _, file := range o.attachments {
		data, err := readLimited(file, app.MaxAttachment)
		if err != nil {
			return r, fmt.Errorf("--attach %s: %w", file, err)
		}
		r.Attachments = append(r.Attachments, app.File{Name: file, Data: data})
	}
	return r, nil
}
