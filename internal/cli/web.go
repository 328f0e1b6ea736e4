package cli

import (
	"context"
	"time"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server"
	"github.com/symphony/symphony/internal/store"
)

// lastLook is how long the dashboard outlives its run, so that an open page shows the end.
const lastLook = 1500 * time.Millisecond

// openWeb serves the dashboard on a free port, until stop is called.
func (l *attendance) openWeb(ctx context.Context) (stop func(), err error) {
	site, err := server.Listen(server.Options{Address: "127.0.0.1:0", Token: l.project("").Getenv("SYMPHONY_TOKEN")})
	if err != nil {
		return nil, err
	}
	site.Show(server.Backend{
		Runner: bystander{l.store}, Store: l.store, Patch: l.Engine.Patch, Contracts: l.Engine.Settings.Contracts,
	})
	l.screen.Field("dashboard", site.Link("/runs/"+string(l.Log.ID)))
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error)
	go func() { served <- site.Serve(ctx) }()
	return func() {
		time.Sleep(lastLook)
		cancel()
		if err := <-served; err != nil {
			l.screen.Note("the dashboard: " + err.Error())
		}
	}, nil
}

// bystander passes on a person's word, and starts nothing: this process ends with its one run.
type bystander struct{ store *store.Store }

func (b bystander) Post(ctx context.Context, id run.ID, in run.Input) (run.Decision, error) {
	return b.store.Log(id).Post(ctx, in)
}

func (bystander) Start(context.Context, app.Request) (run.ID, error) {
	return "", run.Refusal("this dashboard lasts only as long as one run: to start or resume runs from a browser, use `symphony serve`")
}
