package tui

import (
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/run/fleet"
)

// DescribeOffer describes a worker's slots, roles and labels.
func DescribeOffer(o fleet.Offer) string {
	text := fmt.Sprintf("%s and %s at once", english.Count(o.Slots.Agents, "agent"), english.Count(o.Slots.Gates, "gate job"))
	if len(o.Roles) > 0 {
		text += "; roles " + strings.Join(o.Roles, ", ")
	}
	if len(o.Labels) > 0 {
		text += "; labels " + strings.Join(o.Labels, ", ")
	}
	return text
}

// Workers lists the workers, and how busy each is.
func (s *Screen) Workers(workers []fleet.Worker) {
	if len(workers) == 0 {
		s.print("There are no workers. `symphony worker` starts one.")
		return
	}
	var rows [][]string
	for _, w := range workers {
		rows = append(rows, []string{
			w.Name, string(w.State), fmt.Sprintf("%d/%d", w.Busy.Agents, w.Slots.Agents), fmt.Sprintf("%d/%d", w.Busy.Gates, w.Slots.Gates),
			strings.Join(w.Roles, ", "), strings.Join(w.Labels, ", "),
		})
	}
	s.Table([]string{"worker", "state", "agents", "gates", "roles", "labels"}, rows)
}
