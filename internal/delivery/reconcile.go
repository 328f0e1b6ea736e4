package delivery

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// A step is one effect that the rules ask for. Every step is safe to repeat, even if the process was killed
// in the middle of it.
type step interface {
	apply(ctx context.Context, l *reconciliation) error
}

// reconciliation is one pass of a [Reconciler] over one work item. Steps change its WorkItem, which is saved
// after each step.
type reconciliation struct {
	*Reconciler
	itemState
}

// maxSteps ends a pass that would otherwise loop, as when a tracker does not show a change that was made to
// it.
const maxSteps = 100

// reconcile locks a work item, applies every step that the rules ask for, and returns the last state that it
// observed. A key that is not in the store must be a ticket's.
func (d *Reconciler) reconcile(ctx context.Context, key string) (itemState, error) {
	unlock, err := d.Store.Lock(ctx, key)
	if err != nil {
		return itemState{}, err
	}
	defer unlock()
	l := &reconciliation{Reconciler: d}
	if l.WorkItem, err = d.loadItem(ctx, key); err != nil {
		return l.itemState, err
	}
	if l.Key == "" {
		l.Key = key
		l.Ticket.Tracker, l.Ticket.Key, _ = strings.Cut(key, ":")
	}
	err = l.applySteps(ctx)
	if err == nil || l.Run == "" && errors.Is(err, ErrNoTicket) { // A webhook may name a ticket that is gone.
		return l.itemState, nil
	}
	return l.itemState, fmt.Errorf("%s: %w", l.name(), err)
}

// applySteps observes and applies one step at a time, until the rules have no more. It then posts the
// updates, and records whether the work item stays open. A ticket that gets no work item is left untouched.
func (l *reconciliation) applySteps(ctx context.Context) (err error) {
	for range maxSteps {
		if l.itemState, err = l.observe(ctx, l.WorkItem); err != nil {
			return err
		}
		if next := l.nextStep(); next != nil {
			if err := l.applyAndSave(ctx, next); err != nil {
				return l.reportFailure(ctx, err)
			}
			continue
		}
		if l.Run == "" {
			return nil
		}
		if err := l.applyUpdates(ctx); err != nil {
			return err
		}
		// A round of feedback waits until the pull request is up to date, so an update may allow another step.
		if l.nextStep() == nil {
			break
		}
	}
	if open := !l.canClose(); open != l.Open {
		l.Open = open
		return l.saveItem(ctx, l.WorkItem)
	}
	return nil
}

// reportFailure shows a step's error in the ticket's progress comment. It returns that error, with any
// errors from the updates.
func (l *reconciliation) reportFailure(ctx context.Context, err error) error {
	if l.Run == "" {
		return err
	}
	l.stepError = l.Masker.Mask(err.Error())
	return errors.Join(l.applyUpdates(ctx), err)
}

// applyUpdates posts every update that is due. It goes on after an update fails.
func (l *reconciliation) applyUpdates(ctx context.Context) error {
	var failures []error
	for _, step := range l.updates() {
		if err := l.applyAndSave(ctx, step); err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func (l *reconciliation) applyAndSave(ctx context.Context, s step) error {
	if err := s.apply(ctx, l); err != nil {
		return err
	}
	l.Open = true // The work item stays open until applySteps has seen that nothing is left to do.
	return l.saveItem(ctx, l.WorkItem)
}
