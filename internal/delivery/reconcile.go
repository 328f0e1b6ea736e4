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
	if err := l.applySteps(ctx); err != nil && (l.Run != "" || !errors.Is(err, ErrNoTicket)) {
		return l.itemState, fmt.Errorf("%s: %w", l.name(), err)
	}
	return l.itemState, nil
}

func (l *reconciliation) applySteps(ctx context.Context) (err error) {
	var failures []error
	for range maxSteps {
		if l.itemState, err = l.observe(ctx, l.WorkItem); err != nil {
			return err
		}
		next := l.nextStep()
		if next == nil {
			if l.Run == "" {
				return nil
			}
			// A round of feedback waits until the pull request is up to date, so an update may allow another
			// step.
			if failures = l.applyUpdates(ctx); len(failures) > 0 || l.nextStep() == nil {
				break
			}
		} else if err := l.applyAndSave(ctx, next); err != nil {
			if l.Run == "" {
				return err
			}
			l.stepError = l.Masker.Mask(err.Error())
			failures = append(l.applyUpdates(ctx), err)
			break
		}
	}
	if open := !l.canClose(); len(failures) == 0 && open != l.Open {
		l.Open = open
		return l.saveItem(ctx, l.WorkItem)
	}
	return errors.Join(failures...)
}

// applyUpdates posts every update that is due. It goes on after an update fails.
func (l *reconciliation) applyUpdates(ctx context.Context) (failures []error) {
	for _, step := range l.updates() {
		if err := l.applyAndSave(ctx, step); err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

func (l *reconciliation) applyAndSave(ctx context.Context, s step) error {
	if err := s.apply(ctx, l); err != nil {
		return err
	}
	l.Open = true // The work item stays open until applySteps has seen that nothing is left to do.
	return l.saveItem(ctx, l.WorkItem)
}
