package fleet_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/run/fleet"
)

func TestChoose(t *testing.T) {
	worker := func(name string, busy int, labels ...string) fleet.Worker {
		return fleet.Worker{Name: name, State: fleet.Ready, Offer: fleet.Offer{Slots: fleet.Load{Agents: 4}, Labels: labels}, Busy: fleet.Load{Agents: busy}}
	}
	workers := []fleet.Worker{worker("busy", 3), worker("full", 4), worker("gpu", 1, "gpu"), worker("plain", 1)}
	for want, need := range map[string]fleet.Need{
		"plain": {Role: "api", Prefer: "full"},
		"busy":  {Role: "api", Prefer: "busy"},
		"gpu":   {Role: "api", Labels: []string{"gpu"}, Prefer: "plain"},
		"":      {}, // None has a slot for gates.
	} {
		if got := fleet.Choose(need, workers); got != want {
			t.Errorf("%+v goes to %q, want %q", need, got, want)
		}
	}
}

func TestJobsFillEverySlotThatIsOfferedAndNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		some := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 0, 2)
		need := fleet.Need{Role: "a", Labels: some.Draw(t, "needs")}
		workers, want := make([]fleet.Worker, rapid.IntRange(0, 5).Draw(t, "workers")), map[string]int{}
		for i := range workers {
			w := fleet.Worker{Name: fmt.Sprint(i), State: rapid.SampledFrom([]fleet.State{fleet.Ready, fleet.Ready, fleet.Draining, fleet.Silent}).Draw(t, "state")}
			w.Slots.Agents, w.Roles, w.Labels = rapid.IntRange(0, 3).Draw(t, "slots"), some.Draw(t, "roles"), some.Draw(t, "labels")
			w.Overdue = rapid.IntRange(0, 4).Draw(t, "overdue") == 4
			lacking := slices.DeleteFunc(slices.Clone(need.Labels), func(label string) bool { return slices.Contains(w.Labels, label) })
			if workers[i] = w; w.State == fleet.Ready && !w.Overdue && len(lacking) == 0 && (len(w.Roles) == 0 || slices.Contains(w.Roles, "a")) {
				want[w.Name] = w.Slots.Agents
			}
		}
		for name := fleet.Choose(need, workers); name != ""; name = fleet.Choose(need, workers) {
			workers[slices.IndexFunc(workers, func(w fleet.Worker) bool { return w.Name == name })].Busy.Agents++
		}
		for _, w := range workers {
			if w.Busy.Agents != want[w.Name] {
				t.Fatalf("%+v should have %d jobs", w, want[w.Name])
			}
		}
	})
}
