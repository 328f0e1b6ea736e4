package store

import (
	"slices"
	"testing"

	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/run"
)

func TestPanicInTheRulesChangesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, store opener) {
		ctx := t.Context()
		owner := must(store.open(t).Log("r").Own(ctx, opening(created, opened)))
		before := types(t, owner.Log)
		broken := struct{ run.Input }{} // Deciding on it calls a nil interface.

		for name, halfDone := range map[string]func(*update){
			"state changed": func(u *update) { u.state.Goal = "half changed" },
			"event written": func(u *update) { must(u.decide(run.Notice{Text: "half written"})) },
		} {
			err := owner.update(ctx, func(u *update) error {
				halfDone(u)
				_, err := u.decide(broken)
				return err
			})
			if !panics.Is(err) {
				t.Fatalf("%s: got %v", name, err)
			}
			check(t, owner.View(ctx, func(s *run.State) {
				if s.Goal != created.Goal || len(s.Notices) > 0 {
					t.Errorf("%s: the state has the goal %q and the notices %q", name, s.Goal, s.Notices)
				}
			}))
			if after := types(t, owner.Log); !slices.Equal(after, before) {
				t.Errorf("%s: the log was %v, and is %v", name, before, after)
			}
		}

		// Another process can write, so no transaction is still open.
		must(store.open(t).Log("r").Post(ctx, run.Notice{Text: "later"}))
		check(t, owner.Release(ctx))
	})
}
