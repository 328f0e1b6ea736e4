package run

import (
	"fmt"
	"slices"
	"time"
)

// Throttle is a pause in the use of an agent whose provider limits its rate.
type Throttle struct {
	Until time.Time `json:"until"`
	Count int       `json:"strikes"`

	seq int64
}

const (
	firstThrottle = 2 * time.Second
	// maxRateLimits is how many rate limits in a row are tolerated before a person is asked. That many take
	// about five hours, which is the usage window of common subscriptions.
	maxRateLimits = 70
)

// available reports whether an agent may take a turn. After a pause, a single turn runs first, to test
// whether the provider answers.
func (d *decider) available(agent string) bool {
	throttle, throttled := d.Throttles[agent]
	switch {
	case d.denied(agent):
		d.blockers.denial = true
	case throttle.Until.After(d.now):
		d.blockers.backoff = true
	default:
		return !throttled || d.countJobs(func(j *Job) bool { return j.Reservation.Agent == agent && int64(j.ID) > throttle.seq }) == 0
	}
	return false
}

func (s *State) denied(agent string) bool {
	return slices.ContainsFunc(s.Questions, func(q Question) bool { return q.Kind == AgentDenied && q.Agent == agent })
}

// handleProviderErrors throttles an agent that was rate limited, and asks a person about an agent that was refused.
func (d *decider) handleProviderErrors(j *Job, turn Turn) {
	agent := j.Reservation.Agent
	throttle := d.Throttles[agent]
	switch {
	case turn.Ending == Denied:
		d.ask(Question{Kind: AgentDenied, Agent: agent, Text: fmt.Sprintf("agent %q was refused by its provider", agent), Evidence: turn.Detail})
	// A turn that started before the pause does not extend the pause.
	case turn.Ending != RateLimited || int64(j.ID) < throttle.seq:
	case throttle.Count >= maxRateLimits:
		d.ask(Question{Kind: AgentDenied, Agent: agent, Text: fmt.Sprintf("agent %q has been rate limited %d times in a row", agent, maxRateLimits), Evidence: turn.Detail})
	default:
		until := d.now.Add(backoff(firstThrottle, throttle.Count))
		d.emit("", Throttled{Agent: agent, Throttle: Throttle{Until: until, Count: throttle.Count + 1}})
	}
}

// Throttled records a pause in the use of an agent.
type Throttled struct {
	Agent string `json:"agent"`
	Throttle
}

func (b Throttled) apply(s *State, e Event) {
	b.seq = e.Seq
	s.Throttles[b.Agent] = b.Throttle
}

// unthrottle ends the pause of j's agent, if j started after the pause began.
func (s *State) unthrottle(j *Job) {
	if int64(j.ID) > s.Throttles[j.Reservation.Agent].seq {
		delete(s.Throttles, j.Reservation.Agent)
	}
}
