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
	apply(ctx context.Context, rc *reconciliation) error
}

// reconciliation is one pass of a [Reconciler] over one work item. Steps change its WorkItem, which is saved
// after each step.
type reconciliation struct {
	*Reconciler
	itemState
	// observed is false if the last observation failed, so that itemState is incomplete.
	observed bool
}

// maxSteps ends a pass that would otherwise loop, for example because a tracker does not yet show a change
// that a step made.
const maxSteps = 100

// reconcile locks a work item, applies every step that the rules ask for, and returns the last state that it
// observed. A key that is not in the store must be a ticket's. If the pass fails with an error that
// lasting accepts, a person is asked.
func (r *Reconciler) reconcile(ctx context.Context, key string, lasting func(error) bool) (itemState, error) {
	unlock, err := r.lockItem(ctx, key)
	if err != nil {
		return itemState{}, err
	}
	defer unlock()
	rc := &reconciliation{Reconciler: r}
	if rc.WorkItem, err = r.loadItem(ctx, key); err != nil {
		return rc.itemState, err
	}
	if rc.Key == "" {
		rc.Key = key
		rc.Ticket.Tracker, rc.Ticket.Key, _ = strings.Cut(key, ":")
	}
	if err = rc.applySteps(ctx); err == nil {
		rc.reportUntrustedEdit()
		err = rc.withdrawFailure(ctx)
	}
	if err == nil || rc.Run == "" && errors.Is(err, ErrNoTicket) { // A webhook may name a ticket that is gone.
		rc.People.ForgetProblem(rc.Key)
		return rc.itemState, nil
	}
	if ctx.Err() == nil && lasting(err) {
		err = errors.Join(err, rc.askAboutFailure(ctx, err))
	}
	return rc.itemState, fmt.Errorf("%s: %w", rc.name(), err)
}

// applySteps observes and applies one step at a time, until the rules have no more. It then posts the
// updates, and records whether the work item stays open. A ticket that gets no work item is left untouched.
func (rc *reconciliation) applySteps(ctx context.Context) (err error) {
	for range maxSteps {
		rc.itemState, err = rc.observe(ctx, rc.WorkItem)
		if rc.observed = err == nil; err != nil {
			return err
		}
		if next := rc.nextStep(); next != nil {
			if err := rc.applyAndSave(ctx, next); err != nil {
				return rc.reportFailure(ctx, err)
			}
			continue
		}
		if rc.Run == "" {
			return nil
		}
		if err := rc.applyUpdates(ctx); err != nil {
			return err
		}
		// A round of feedback waits until the pull request is up to date, so an update may allow another step.
		if rc.nextStep() == nil {
			break
		}
	}
	if open := !rc.canClose(); open != rc.Open {
		if rc.Open = open; !open {
			rc.ClosedAt = rc.now
		}
		return rc.saveItem(ctx, rc.WorkItem)
	}
	return nil
}

// reportFailure shows a step's error in the ticket's progress comment. It returns that error, with any
// errors from the updates.
func (rc *reconciliation) reportFailure(ctx context.Context, err error) error {
	if rc.Run == "" {
		return err
	}
	rc.stepError = rc.Masker.Mask(err.Error())
	return errors.Join(rc.applyUpdates(ctx), err)
}

// applyUpdates posts every update that is due. It goes on after an update fails.
func (rc *reconciliation) applyUpdates(ctx context.Context) error {
	var failures []error
	for _, step := range rc.updates() {
		if err := rc.applyAndSave(ctx, step); err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func (rc *reconciliation) applyAndSave(ctx context.Context, s step) error {
	if err := s.apply(ctx, rc); err != nil {
		return err
	}
	rc.Open = true // The work item stays open until applySteps has seen that nothing is left to do.
	return rc.saveItem(ctx, rc.WorkItem)
}
