package app

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Host works on many runs in one long-lived process. They share its agent
// slots and its daily budget.
type Host struct {
	Project
	// Engine has the settings of its start. Each run reads them again when it is opened.
	Engine *engine.Engine
	Store  *store.Store

	warn    func(error)
	ctx     context.Context
	stop    context.CancelFunc
	working sync.WaitGroup
	stirred chan struct{} // a hosted run's log has grown

	mu    sync.Mutex
	turns map[run.ID]*sync.Mutex // held while a run is being opened
}

// Host opens the project's store, and from then on resumes each hosted run that
// was interrupted or has been answered. Faults that no caller waits for go to warn.
func (p Project) Host(ctx context.Context, warn func(error)) (*Host, error) {
	e, err := p.Engine(ctx)
	if err != nil {
		return nil, err
	}
	h := &Host{Project: p, Engine: e, warn: warn, stirred: make(chan struct{}, 1), turns: map[run.ID]*sync.Mutex{}}
	if h.Store, err = p.Store(ctx, e.Repo); err != nil {
		return nil, err
	}
	if err := p.Attach(ctx, e, h.Store); err != nil {
		return nil, errors.Join(err, h.Store.Close())
	}
	h.ctx, h.stop = context.WithCancel(context.WithoutCancel(ctx))
	h.working.Go(h.revive)
	h.working.Go(h.allocate)
	return h, nil
}

// Close stops the agents. Their runs are not cancelled: the next host resumes them.
func (h *Host) Close() error {
	h.stop()
	h.working.Wait()
	return errors.Join(h.Engine.Memory.Close(), h.Store.Close())
}

// Start returns once the run is recorded and at work, here or in another
// process. It is safe to repeat for a request with an ID. The run outlives ctx.
func (h *Host) Start(ctx context.Context, r Request) (run.ID, error) {
	e, err := h.Project.Engine(ctx)
	if err != nil {
		return "", err
	}
	l, err := h.Check(e, r)
	if err != nil {
		return "", err
	}
	owner, err := h.open(ctx, l)
	if err != nil {
		if errors.Is(err, store.ErrOwned) {
			return l.Created.ID, nil
		}
		return "", err
	}
	driving, driven := context.WithCancel(h.ctx)
	h.working.Go(func() {
		defer e.Memory.Close()
		defer driven()
		if err := l.Drive(h.ctx, owner); err != nil && h.ctx.Err() == nil {
			h.warn(fmt.Errorf("run %s: %w", l.Created.ID, err))
		}
	})
	h.working.Go(func() { h.heed(driving, l.Log) })
	return l.Created.ID, nil
}

func (h *Host) open(ctx context.Context, l *Launch) (*store.Owner, error) {
	defer h.takeTurn(l.Created.ID)()
	if status, err := h.Store.Log(l.Created.ID).Status(ctx); err != nil {
		return nil, err
	} else if status.Live {
		return nil, store.ErrOwned
	}
	if err := h.Attach(ctx, l.Engine, h.Store); err != nil {
		return nil, err
	}
	if err := l.Locate(ctx, h.Store); err != nil {
		return nil, err
	}
	l.Opened.Rules.Hosted = true
	if err := l.CheckAgents(ctx, nil); err != nil {
		return nil, err
	}
	return l.Open(context.WithoutCancel(ctx))
}

func (h *Host) takeTurn(id run.ID) (done func()) {
	h.mu.Lock()
	if h.turns[id] == nil {
		h.turns[id] = new(sync.Mutex)
	}
	turn := h.turns[id]
	h.mu.Unlock()
	turn.Lock()
	return turn.Unlock
}

// Resume goes on with a run, unless it is live.
func (h *Host) Resume(ctx context.Context, id run.ID) error {
	_, err := h.Start(ctx, Request{ID: id})
	return err
}

// Post passes on a person's word, and resumes the run if that gives it work.
func (h *Host) Post(ctx context.Context, id run.ID, in run.Input) (run.Decision, error) {
	log := h.Store.Log(id)
	decision, err := log.Post(ctx, in)
	if err != nil {
		return decision, err
	}
	var due bool
	if err := log.View(ctx, func(s *run.State) { due = s.NeedsResume(time.Now()) }); err != nil || !due {
		return decision, err
	}
	return decision, h.Resume(ctx, id)
}
