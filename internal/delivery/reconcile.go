package delivery

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// A step is one thing that a look does. Each is safe to repeat after a kill at any point.
type step interface {
	apply(ctx context.Context, l *reconciliation) error
}

// reconciliation is a desk at work on one case. Steps change its Case, which is saved after each.
type reconciliation struct {
	*Reconciler
	itemState
}

// maxSteps bounds one look, in case a tracker does not show what was done to it.
const maxSteps = 100

// reconcile does all that is due in a case, and returns it as it then stands.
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
		move := l.nextStep()
		if move == nil {
			if l.Run == "" {
				return nil
			}
			// What is told about a pull request may clear the way for the next move.
			if failures = l.applyUpdates(ctx); len(failures) > 0 || l.nextStep() == nil {
				break
			}
		} else if err := l.applyAndSave(ctx, move); err != nil {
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

// applyUpdates passes on the news. One piece that cannot be told holds up no other.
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
	l.Open = true // until all that follows from the step has been done too
	return l.saveItem(ctx, l.WorkItem)
}

func (c WorkItem) name() string {
	if c.Ticket != (Ref{}) {
		return "ticket " + c.Ticket.String()
	}
	return "run " + string(c.Run)
}
