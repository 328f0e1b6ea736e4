package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/connect"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/run"
)

// publisher does what --issue and --pr ask for, beside a run at a terminal.
type publisher struct {
	reconciler *delivery.Reconciler
	item       delivery.WorkItem
	// stopWatching ends what watchTicket began.
	stopWatching func()
	// interruptWatching cancels any request that stopWatching would wait for.
	interruptWatching context.CancelFunc
	// outcome and err are the result of the last call to publish.
	outcome delivery.Outcome
	err     error
}

// newPublisher refuses a missing token before anything is spent. With --issue, it also returns the ticket's request.
func newPublisher(ctx context.Context, host *app.Host, o runOptions, screen *tui.Screen) (*publisher, *app.Request, error) {
	if o.issue != "" && o.goal != "" {
		return nil, nil, errors.New(`give a "GOAL" or an --issue, not both: the ticket is the goal`)
	}
	services, err := connect.New(ctx, host.App)
	if err != nil {
		return nil, nil, err
	}
	ticket, err := services.ForRun(ctx, o.issue, o.pr)
	if err != nil {
		return nil, nil, err
	}
	if err := host.UseStore(ctx); err != nil {
		return nil, nil, err
	}
	p := &publisher{reconciler: services.Reconciler(host, noteOn(screen))}
	if o.issue == "" {
		return p, nil, nil
	}
	request, item, err := p.reconciler.Request(ctx, ticket, run.ID(o.id))
	p.item = item
	return p, &request, err
}

// register stores the run's work item before the run starts, so that a server can deliver the run if this process dies.
func (p *publisher) register(ctx context.Context, id run.ID) (err error) {
	if p.item.Key == "" {
		if p.item, err = p.reconciler.ItemOf(ctx, id); err != nil {
			return err
		}
	}
	return p.reconciler.Register(ctx, p.item)
}

func (p *publisher) watchTicket(ctx context.Context) {
	ctx, interrupt := context.WithCancel(ctx)
	stop := p.reconciler.WatchTicket(ctx, p.item)
	p.stopWatching, p.interruptWatching = func() { stop(); interrupt() }, interrupt
}

var errDeliveryInterrupted = errors.New("the delivery was interrupted")

// publish delivers the branch of a run that has stopped. Delivery may resume the run
// instead, for example to merge commits that others have pushed. A signal ends the delivery, along with git.
func (p *publisher) publish(ctx context.Context) {
	delivering, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	defer context.AfterFunc(delivering, p.interruptWatching)()
	p.stopWatching() // Otherwise each failure would be retried and reported twice.
	p.outcome, p.err = p.reconciler.Deliver(delivering, p.item)
	if p.err != nil && delivering.Err() != nil {
		p.err = errDeliveryInterrupted
	}
	p.watchTicket(ctx)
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
