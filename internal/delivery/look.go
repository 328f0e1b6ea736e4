package delivery

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// A step is one thing that a look does. Each is safe to repeat after a kill at any point.
type step interface {
	take(ctx context.Context, l *look) error
}

// look is a desk at work on one case. Steps change its Case, which is saved after each.
type look struct {
	*Desk
	situation
}

// maxMoves bounds one look, in case a tracker does not show what was done to it.
const maxMoves = 100

// look does all that is due in a case, and returns it as it then stands.
func (d *Desk) look(ctx context.Context, key string) (situation, error) {
	unlock, err := d.Store.Lock(ctx, key)
	if err != nil {
		return situation{}, err
	}
	defer unlock()
	l := &look{Desk: d}
	if l.Case, err = d.load(ctx, key); err != nil {
		return l.situation, err
	}
	if l.Key == "" {
		l.Key = key
		l.Ticket.Tracker, l.Ticket.Key, _ = strings.Cut(key, ":")
	}
	if err := l.reconcile(ctx); err != nil && (l.Run != "" || !errors.Is(err, ErrNoTicket)) {
		return l.situation, fmt.Errorf("%s: %w", l.name(), err)
	}
	return l.situation, nil
}

func (l *look) reconcile(ctx context.Context) (err error) {
	var failures []error
	for range maxMoves {
		if l.situation, err = l.read(ctx, l.Case); err != nil {
			return err
		}
		move := l.move()
		if move == nil {
			if l.Run == "" {
				return nil
			}
			// What is told about a pull request may clear the way for the next move.
			if failures = l.tell(ctx); len(failures) > 0 || l.move() == nil {
				break
			}
		} else if err := l.do(ctx, move); err != nil {
			if l.Run == "" {
				return err
			}
			l.trouble = l.Engine.Checker.Mask(err.Error())
			failures = append(l.tell(ctx), err)
			break
		}
	}
	if open := !l.rests(); len(failures) == 0 && open != l.Open {
		l.Open = open
		return l.save(ctx, l.Case)
	}
	return errors.Join(failures...)
}

// tell passes on the news. One piece that cannot be told holds up no other.
func (l *look) tell(ctx context.Context) (failures []error) {
	for _, step := range l.news() {
		if err := l.do(ctx, step); err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

func (l *look) do(ctx context.Context, s step) error {
	if err := s.take(ctx, l); err != nil {
		return err
	}
	l.Open = true // until all that follows from the step has been done too
	return l.save(ctx, l.Case)
}

func (c Case) name() string {
	if c.Ticket != (Ref{}) {
		return "ticket " + c.Ticket.String()
	}
	return "run " + string(c.Run)
}
