// Package fleet decides which worker machine does a job. It does no I/O.
package fleet

import (
	"cmp"
	"slices"
	"strings"
)

// Offer describes the jobs that a worker accepts.
type Offer struct {
	// Slots is how many jobs of each kind the worker runs at once.
	Slots Load `json:"slots"`
	// Roles, if set, are the only roles whose agents the worker runs.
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
	// Overdue is true if the worker would count as silent, had the store not just had an outage. The worker
	// may have died long before. It keeps its jobs, and gets no more until its next heartbeat.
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

// Meets reports whether the worker would accept such a job when it has a free slot.
func (w Worker) Meets(n Need) bool {
	lacks := func(label string) bool { return !slices.Contains(w.Labels, label) }
	return w.State == Ready && w.Slots.of(n) > 0 && !slices.ContainsFunc(n.Labels, lacks) &&
		(n.Role == "" || len(w.Roles) == 0 || slices.Contains(w.Roles, n.Role))
}

// Offered reports whether any worker meets a need.
func Offered(n Need, workers []Worker) bool {
	return slices.ContainsFunc(workers, func(w Worker) bool { return w.Meets(n) })
}

// Choose returns the worker for a job, or "" if no suitable worker has a free slot. It takes the preferred
// worker, or else the least busy one. Among equals it takes the worker with the fewest labels, which keeps
// workers with rare labels free.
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
