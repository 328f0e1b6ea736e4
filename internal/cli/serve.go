package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/symphony/symphony/internal/tui"
)

type serveOptions struct {
	listen, settingsFile string
}

func (a *app) serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Work on runs as they come, until stopped",
		Long: `Work on runs as they come. They share the agent slots and the daily budget.
Stopping cancels nothing: the next start resumes what was at work.`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return a.serve(ctx, o)
		},
	}
	cmd.Flags().StringVar(&o.listen, "listen", "127.0.0.1:7373", "listen on `HOST:PORT`")
	cmd.Flags().StringVar(&o.settingsFile, "config", "", "read settings from `FILE`, not from symphony.yaml")
	return cmd
}

func (a *app) serve(ctx context.Context, o serveOptions) error {
	screen := tui.NewScreen(a.err, a.environ)
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return fmt.Errorf("%w: choose another --listen", err)
	}
	defer listener.Close()
	host, err := a.project(o.settingsFile).Host(ctx, func(err error) { screen.Note(err.Error()) })
	if err != nil {
		return err
	}
	defer host.Close()

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	screen.Field("listening", "http://"+listener.Addr().String())

	services, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _ = server.Close() })
	services.Go(func() error { return server.Serve(listener) })
	if err := services.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
