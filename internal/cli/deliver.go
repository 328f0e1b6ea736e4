package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/launch"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/tui"
)

// courier does what --issue and --pr ask for, beside a run at a terminal.
type courier struct {
	*desk
	current delivery.Case
}

var (
	linearTicket = regexp.MustCompile(`^(?:https://linear\.app/[^/]+/issue/)?([A-Za-z][A-Za-z0-9]*-\d+)(?:/.*)?$`)
	githubTicket = regexp.MustCompile(`^(?:#|https?://[^/]+/([^/]+/[^/]+)/issues/)?([1-9]\d{0,8})(?:[/?#].*)?$`)
)

// newCourier refuses a missing token before anything is spent. With --issue, it fills in the goal.
func newCourier(ctx context.Context, s *session, o *runOptions, screen *tui.Screen) (_ *courier, err error) {
	if o.issue != "" && o.goal != "" {
		return nil, errors.New(`give a "GOAL" or an --issue, not both: the ticket is the goal`)
	}
	c := &courier{}
	if c.desk, err = newDesk(ctx, s.Project, s.engine, screen); err != nil {
		return nil, err
	}
	ticket, err := c.parseTicket(o.issue)
	if err == nil && (ticket.Tracker == delivery.GitHub || c.onGitHub() || o.pr && c.remote != nil) {
		err = c.reachGitHub(ctx, true)
	}
	if err == nil && (ticket.Tracker == delivery.Linear || c.project.Getenv("LINEAR_API_KEY") != "") {
		err = c.reachLinear()
	}
	if err == nil {
		c.Store, err = s.openStore(ctx)
	}
	if err != nil || o.issue == "" {
		return c, err
	}
	var request launch.Request
	if request, c.current, err = c.Request(ctx, ticket, run.ID(o.id)); err != nil {
		return nil, err
	}
	o.id, o.goal, o.images = string(request.ID), request.Goal, request.Attachments
	return c, nil
}

func (c *courier) parseTicket(text string) (delivery.Ref, error) {
	linear, github := linearTicket.FindStringSubmatch(text), githubTicket.FindStringSubmatch(text)
	switch {
	case text == "":
		return delivery.Ref{}, nil
	case linear != nil:
		return delivery.Ref{Tracker: delivery.Linear, Key: strings.ToUpper(linear[1])}, nil
	case github == nil:
		return delivery.Ref{}, fmt.Errorf("--issue %.80q: give a Linear identifier such as ENG-123, a GitHub issue's number, or the address of either", text)
	case c.github.Repo == "":
		c.github.Repo = github[1]
	case github[1] != "" && !strings.EqualFold(github[1], c.github.Repo):
		return delivery.Ref{}, fmt.Errorf("--issue: that issue is in %s, and this repository is %s: run Symphony in a checkout of that one", github[1], c.github.Repo)
	}
	return delivery.Ref{Tracker: delivery.GitHub, Key: github[2]}, nil
}

// escort keeps the ticket up to date while work runs, and delivers the branch when that returns.
func (c *courier) escort(ctx context.Context, id run.ID, work func() error) (outcome delivery.Outcome, failure, err error) {
	if c.current.Key == "" {
		if c.current, err = c.CaseOf(ctx, id); err != nil {
			return outcome, nil, err
		}
	}
	for again := true; again; again = failure == nil && outcome.MoreWork {
		stop, err := c.Attend(ctx, c.current)
		if err != nil {
			return outcome, nil, err
		}
		err = work()
		if stop(); err != nil {
			return outcome, nil, err
		}
		outcome, failure = c.Deliver(ctx, c.current)
	}
	return outcome, failure, nil
}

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
