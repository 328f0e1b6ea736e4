package cli

import (
	"context"
	"errors"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/delivery/connect"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server"
)

// courier does what --issue and --pr ask for, beside a run at a terminal.
type courier struct {
	*connect.Reconciler
	current delivery.WorkItem
	// ticket is what --issue asks for.
	ticket *app.Request
}

// newCourier refuses a missing token before anything is spent.
func newCourier(ctx context.Context, s *session, o runOptions, screen *tui.Screen) (_ *courier, err error) {
	if o.issue != "" && o.goal != "" {
		return nil, errors.New(`give a "GOAL" or an --issue, not both: the ticket is the goal`)
	}
	c := &courier{}
	if c.Reconciler, err = connect.New(ctx, s.Project, s.engine, noteOn(screen)); err != nil {
		return nil, err
	}
	ticket, err := c.ForRun(ctx, o.issue, o.pr)
	if err == nil {
		c.Store, err = s.openStore(ctx)
	}
	if err == nil && o.issue != "" {
		c.ticket = new(app.Request)
		*c.ticket, c.current, err = c.Request(ctx, ticket, run.ID(o.id))
	}
	return c, err
}

// receipt says where a branch went, or why it did not.
type receipt struct {
	delivery.Outcome
	undelivered error
}

// escort keeps the ticket up to date while work runs, and delivers the branch when that returns.
func (c *courier) escort(ctx context.Context, id run.ID, work func() error) (r receipt, err error) {
	if c.current.Key == "" {
		if c.current, err = c.ItemOf(ctx, id); err != nil {
			return r, err
		}
	}
	for again := true; again; again = r.undelivered == nil && r.MoreWork {
		stop, err := c.Attend(ctx, c.current)
		if err != nil {
			return r, err
		}
		err = work()
		if stop(); err != nil {
			return r, err
		}
		r.Outcome, r.undelivered = c.Deliver(ctx, c.current)
	}
	return r, nil
}

// serveDelivery adds the webhooks to a site, and returns the service that works on tickets and schedules.
func serveDelivery(ctx context.Context, host *app.Host, site *server.Site, screen *tui.Screen) (func() error, error) {
	d, err := connect.New(ctx, host.Project, host.Engine, noteOn(screen))
	if err != nil {
		return nil, err
	}
	webhooks, asked, err := d.ForServer(ctx, host)
	if err != nil {
		return nil, err
	}
	if asked && d.Forge == nil {
		screen.Note("no remote is on GitHub, so branches stay local, with no pull request")
	}
	site.Signed("POST /webhooks/", webhooks)
	return func() error {
		if asked {
			d.Serve(ctx)
		}
		return nil
	}, nil
}

func noteOn(screen *tui.Screen) func(error) { return func(err error) { screen.Note(err.Error()) } }

func showOutcome(screen *tui.Screen, outcome delivery.Outcome) {
	switch {
	case outcome.Closed:
		screen.Field("pull", outcome.URL+"  (closed, so nothing was pushed)")
	case outcome.Draft:
		screen.Field("pull", outcome.URL+"  (a draft)")
	default:
		screen.Field("pull", outcome.URL)
	}
}
