// Package fleet decides which worker machine does a job. It does no I/O.
package fleet

import (
	"cmp"
	"slices"
	"strings"
)

// Offer is what a worker takes on.
type Offer struct {
	// Slots is how many jobs of each kind it does at once.
	Slots Load `json:"slots"`
	// Roles, if set, are the only ones whose agents it runs.
	Roles  []string `json:"roles,omitempty"`
	Labels []string `json:"labels,omitempty"`
}

// Load counts jobs: those that run an agent, and those that run gates.
type Load struct {
	Agents int `json:"agents"`
	Gates  int `json:"gates"`
}

func (l Load) of(n Need) int {
	if n.Role != "" {
		return l.Agents
	}
	return l.Gates
}

// Need is what a job asks of a worker.
type Need struct {
	// Role is empty for a job that runs gates.
	Role   string
	Labels []string
	// Prefer names a worker that has the job's caches or conversation.
	Prefer string
}

func (n Need) String() string {
	what := "gates"
	if n.Role != "" {
		what = "the role " + n.Role
	}
	if len(n.Labels) > 0 {
		what += " with the labels " + strings.Join(n.Labels, ", ")
	}
	return what
}

// Worker is a process that has offered to do jobs.
type Worker struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	Offer
	Busy Load `json:"busy"`
	// Overdue says that only an outage keeps it from counting as silent. It may have
	// died long before, so it keeps its jobs, and gets no more until it is heard.
	Overdue bool `json:"-"`
}

// State says whether a worker takes jobs.
type State string

// The states of a worker.
const (
	Ready    State = "ready"
	Draining State = "draining" // it finishes its jobs, and takes no more
	Silent   State = "silent"   // it has died, frozen or been cut off
)

// Meets says that the worker would do such a job, once it has a free slot.
func (w Worker) Meets(n Need) bool {
	lacks := func(label string) bool { return !slices.Contains(w.Labels, label) }
	return w.State == Ready && w.Slots.of(n) > 0 && !slices.ContainsFunc(n.Labels, lacks) &&
		(n.Role == "" || len(w.Roles) == 0 || slices.Contains(w.Roles, n.Role))
}

// Offered says that some worker meets a need.
func Offered(n Need, workers []Worker) bool {
	return slices.ContainsFunc(workers, func(w Worker) bool { return w.Meets(n) })
}

// Choose returns the worker for a job, or "" if none that meets its need has a
// free slot. The preferred one comes first, then the least busy. Of equals, the
// one with the fewest labels is taken, which keeps the rare ones free.
func Choose(n Need, workers []Worker) string {
	free := slices.DeleteFunc(slices.Clone(workers), func(w Worker) bool { return !w.Meets(n) || w.Overdue || w.Busy.of(n) >= w.Slots.of(n) })
	if len(free) == 0 {
		return ""
	}
	if slices.ContainsFunc(free, func(w Worker) bool { return w.Name == n.Prefer }) {
		return n.Prefer
	}
	return slices.MinFunc(free, func(a, b Worker) int {
		return cmp.Or(a.Busy.of(n)*b.Slots.of(n)-b.Busy.of(n)*a.Slots.of(n), len(a.Labels)-len(b.Labels), cmp.Compare(a.Name, b.Name))
	}).Name
}
