package app

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/run/fleet"
	"github.com/symphony/symphony/internal/store"
)

// Worker does agents' and gates' jobs for runs that other processes own. It follows each run's settings, but
// takes programs, environment variables and copied files from its own machine.
type Worker struct {
	*store.Worker
	// OnJob is called as each job begins. OnInfo is called with facts that a person should know. Both must be set.
	OnJob  func(*store.Assignment)
	OnInfo func(label, text string)

	project Project
	store   *store.Store
	offer   fleet.Offer

	mu      sync.Mutex
	engines map[string]*engine.Engine // by the text of their settings
}

// maxEngines bounds the cache of engines. It exceeds the number of versions of the settings that are in use
// at one time.
const maxEngines = 8

// NewWorker registers this process as a worker in the shared store. Call [Worker.Serve] next.
func (p Project) NewWorker(ctx context.Context, offer fleet.Offer) (*Worker, error) {
	if !p.Shared() {
		return nil, fmt.Errorf("a worker needs the database that the other machines use: set %s", DatabaseVariable)
	}
	repo, err := git.Open(ctx, p.Dir, p.Environ)
	if err != nil {
		return nil, err
	}
	if remotes, err := repo.Remotes(ctx); err != nil || len(remotes) == 0 {
		return nil, errors.Join(err, errors.New("a worker gets and sends commits through a git remote, and this repository has none: start it in a clone"))
	}
	w := &Worker{project: p, offer: offer, engines: map[string]*engine.Engine{}}
	if w.store, err = p.OpenStore(ctx, repo); err != nil {
		return nil, err
	}
	if w.Worker, err = w.store.RegisterWorker(ctx, offer); err != nil {
		return nil, errors.Join(err, w.store.Close())
	}
	return w, nil
}

// Serve takes jobs until draining is closed, and then waits for its jobs to end. If ctx ends too, Serve
// stops those jobs cleanly, so that other workers can continue them.
func (w *Worker) Serve(ctx context.Context, draining <-chan struct{}) error {
	defer w.store.Close()
	jobs, interrupt := context.WithCancel(ctx)
	defer interrupt()
	alive, end := context.WithCancelCause(context.WithoutCancel(ctx))
	var services sync.WaitGroup
	services.Go(func() { end(w.Heartbeat(alive)) })
	services.Go(func() {
		end(w.Work(alive, func(a *store.Assignment) {
			if err := w.runAssignment(jobs, a); err != nil {
				end(fmt.Errorf("run %s: %w", a.ID, err))
			}
		}))
	})
	select {
	case <-draining:
		end(w.Drain(alive))
	case <-alive.Done():
	}
	interrupt()
	services.Wait()
	if cause := context.Cause(alive); !errors.Is(cause, context.Canceled) {
		return cause // The worker stays registered, so after a quick restart it can still hand in finished jobs.
	}
	return w.Leave(ctx)
}

func (w *Worker) runAssignment(ctx context.Context, a *store.Assignment) error {
	ctx = jobContext(ctx, a.Log)
	var e *engine.Engine
	err := panics.Catch(func() (err error) { // The queue would discard a panic, and the run would wait for ever.
		w.OnJob(a)
		e, err = w.engineFor(context.WithoutCancel(ctx), a.Log)
		return err
	})
	if panics.Is(err) {
		err = errors.New(w.store.Mask(err.Error()))
	}
	if err != nil {
		w.OnInfo("note", err.Error())
		return remote.Decline(ctx, a, err)
	}
	return e.RunAssignment(ctx, a)
}

// engineFor returns an engine for a run's settings. Engines are cached, because they hold verified agents
// and warm code maps.
func (w *Worker) engineFor(ctx context.Context, log *store.Log) (*engine.Engine, error) {
	text, err := log.ReadFile(ctx, log.Files().Settings())
	if err != nil {
		return nil, fmt.Errorf("read the run's settings: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if e := w.engines[string(text)]; e != nil {
		return e, nil
	}
	settings, err := config.Parse(config.FileName, text)
	if err != nil {
		return nil, err
	}
	settings.Parallel = min(settings.Parallel, w.offer.Slots.Agents) // The engine prepares that many workspaces.
	repo, err := git.Open(ctx, w.project.Dir, w.project.Environ)
	if err != nil {
		return nil, err
	}
	e, err := w.project.newEngine(repo, settings)
	if err == nil {
		e.LearnCopiedSecrets(ctx, settings.Copy)
		err = attachStore(ctx, e, w.store)
	}
	if err == nil {
		err = e.Exchange.AwaitPushAccess(ctx)
	}
	var confinement string
	if err == nil {
		confinement, err = e.Confinement()
	}
	if err != nil {
		return nil, err
	}
	w.OnInfo("sandbox", confinement)
	e.Agents.OnReady = func(name, about string) { w.OnInfo("agent", name+": "+about) }
	if len(w.engines) == maxEngines {
		clear(w.engines)
	}
	w.engines[string(text)] = e
	return e, nil
}
