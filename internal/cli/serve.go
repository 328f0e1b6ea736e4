package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/connect"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/server"
	"github.com/symphony/symphony/internal/server/a2aserver"
)

type serveOptions struct {
	site         server.Options
	settingsFile string
}

func (a *invocation) serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the dashboard and the API, and work on runs as they come",
		Long: `Serve the dashboard and the API, and work on runs as they come. They share the
agent slots and the daily budget.
Stopping cancels nothing: the next start resumes the runs that were working.

Callers need a token: SYMPHONY_TOKEN, or else a random one that is printed.`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return a.serve(ctx, o)
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.site.Address, "listen", server.DefaultAddress, "listen on `HOST:PORT`")
	f.StringVar(&o.site.WebhookAddress, "webhook-listen", "", "serve webhooks, and nothing else, on `HOST:PORT`")
	f.StringVar(&o.site.PublicURL, "public-url", "", "the `URL` that people use, behind a proxy or by a name")
	settingsFlag(cmd, &o.settingsFile)
	return cmd
}

func (a *invocation) serve(ctx context.Context, o serveOptions) error {
	screen := tui.NewScreen(a.err, a.environ)
	project := a.project(o.settingsFile)
	o.site.Token = project.Getenv("SYMPHONY_TOKEN")
	site, err := server.Listen(o.site)
	if err != nil {
		return err
	}
	defer site.Close()
	project.Pages = site.URL() + "/runs/"
	loaded, err := project.Load(ctx)
	if err != nil {
		return err
	}
	defer loaded.Close()
	host, err := loaded.Serve(ctx, noteOn(screen))
	if err != nil {
		return err
	}
	defer host.Stop()
	confinement, err := loaded.Confinement()
	if err != nil {
		return err
	}
	site.AddAPI(backend(host))
	services, ctx := errgroup.WithContext(ctx)
	site.Guarded("POST /a2a", a2aserver.Handler(host))
	site.Open("GET /.well-known/agent-card.json", a2aserver.Card(site.URL()+"/a2a", version()))
	deliver, err := serveDelivery(ctx, host, site, screen)
	if err != nil {
		return err
	}
	services.Go(deliver)

	screen.Field("listening", site.Link("/"))
	if o.site.WebhookAddress != "" {
		screen.Field("webhooks", site.WebhookURL())
	}
	screen.Field("sandbox", confinement)
	if site.Exposed() {
		screen.Note("other machines can reach this address, and the token travels in the clear: put a TLS proxy before it, and give --public-url")
	}
	services.Go(func() error { return site.Serve(ctx) })
	return services.Wait()
}

// backend returns what the API and the dashboard need of a host whose store is open.
func backend(host *app.Host) server.Backend {
	return server.Backend{Runner: host, Changes: host, Store: host.Store, Patch: host.Patch, Problems: host.Problems, Contracts: host.Settings.Contracts}
}

// serveDelivery adds the webhooks to a site, and returns the service that works on tickets and schedules.
func serveDelivery(ctx context.Context, host *app.Host, site *server.Site, screen *tui.Screen) (func() error, error) {
	services, err := connect.New(ctx, host.App)
	if err != nil {
		return nil, err
	}
	wanted, err := services.ForServer(ctx)
	if err != nil {
		return nil, err
	}
	reconciler := services.Reconciler(host, noteOn(screen))
	reconciler.Unattended = true
	if wanted && reconciler.Forge == nil {
		screen.Note("no remote is on GitHub, so branches stay local, with no pull request")
	}
	site.Signed("POST /webhooks/", reconciler.Webhooks(services.Receivers()))
	return func() error {
		if wanted {
			reconciler.Serve(ctx)
		}
		return nil
	}, nil
}

// noteOn returns a function that prints an error as a note.
func noteOn(screen *tui.Screen) func(error) { return func(err error) { screen.Note(err.Error()) } }
