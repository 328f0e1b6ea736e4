package run

import (
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
)

// Pause is a time in which an agent gets no turns, because its provider is away or has limited it. When the
// time is over, one turn is the probe: the other turns wait until the provider has answered it.
type Pause struct {
	// Cause is [Away] or [RateLimited]. Detail has the provider's own words.
	Cause  Ending `json:"cause,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Until is when the next probe may start. Resets is true if the provider named that time.
	Until  time.Time `json:"until"`
	Resets bool      `json:"resets,omitempty"`
	// Failures counts the failed turns of this outage or limit. Each of them began or extended a pause.
	Failures int `json:"strikes"`
}

// provider is what a run knows about the provider of one agent.
type provider struct {
	// pause is nil unless the agent is paused. It was last extended by the event pausedAt, because a turn of
	// the task failedTask had failed.
	pause      *Pause
	pausedAt   int64
	failedTask plan.ID
	// failures keeps [Pause.Failures] of the latest pause, even after that pause. resumedAt is when it ended.
	failures  int
	resumedAt time.Time
	// outages counts the pauses for [Away] since a turn of the agent last ran to its end.
	outages int
	// announcedReset is the last reset time that people were notified of.
	announcedReset time.Time
}

const (
	firstPause = 2 * time.Second
	// announceAfter is the number of failures after which people are notified of a pause with no known end.
	// That many take about a quarter of an hour.
	announceAfter = 10
	// maxFailures is the number of failures after which a person is asked. That many take about a day.
	maxFailures = 300
	// maxOutages keeps a provider that breaks off every turn from spending the whole budget.
	maxOutages = 20
	// relapseWithin is how soon after a pause a failure counts as part of the same outage. A provider may
	// answer a small side request, such as for a session's title, while it still fails the real ones.
	relapseWithin = time.Minute
	// silentProbeTime is how long the probe of an agent that reports nothing must run to count as answered.
	silentProbeTime = 30 * time.Second
	// maxReset is the longest limit that a provider has: a monthly one. A later reset time is a mistake.
	maxReset = 32 * 24 * time.Hour
	// sameTaskDelay delays the task whose probe has just failed, so that another task makes the next probe.
	// Otherwise one request that the provider cannot handle would hold up every task.
	sameTaskDelay = time.Second
)

// PauseOf returns the pause of an agent, or nil if the agent is not paused.
func (s *State) PauseOf(agent string) *Pause { return s.providers[agent].pause }

// PausedAgents returns the names of the paused agents, sorted.
func (s *State) PausedAgents() (agents []string) {
	for agent, p := range s.providers {
		if p.pause != nil {
			agents = append(agents, agent)
		}
	}
	slices.Sort(agents)
	return agents
}

// WithFallbacks returns an agent, and then the agents that take its turns while it cannot, in order.
func (r Rules) WithFallbacks(agent string) []string {
	agents := []string{agent}
	for next := r.Fallbacks[agent]; next != "" && !slices.Contains(agents, next); next = r.Fallbacks[next] {
		agents = append(agents, next)
	}
	return agents
}

// FallbackOf returns the agent that takes a paused agent's turns now, or "" if none does.
func (s *State) FallbackOf(agent string) string {
	for _, fallback := range s.Rules.WithFallbacks(agent)[1:] {
		if s.PauseOf(fallback) == nil && !s.denied(fallback) {
			return fallback
		}
	}
	return ""
}

// chooseAgent returns who may take a task's turn now: the wanted agent, or else one of its fallbacks. If none
// may, it returns the wanted agent and false.
func (d *decider) chooseAgent(wanted string, task plan.ID) (agent string, ok bool) {
	for _, agent := range d.Rules.WithFallbacks(wanted) {
		p := d.providers[agent]
		if !d.denied(agent) && (p.pause == nil || !p.nextProbe(task).After(d.now) && !d.probing(agent)) {
			return agent, true
		}
	}
	return wanted, false
}

// nextProbe returns when a turn of the task may probe a paused provider.
func (p provider) nextProbe(task plan.ID) time.Time {
	if task == p.failedTask && p.pause.Cause == Away && p.pause.Failures > 1 {
		return p.pause.Until.Add(sameTaskDelay)
	}
	return p.pause.Until
}

// resumeSilentProbes ends the pause of an agent that need not report, once its probe has run for a while
// without failing. Otherwise its other tasks would wait for that whole turn.
func (d *decider) resumeSilentProbes() {
	for _, j := range d.jobsWhere(d.isSilentProbe) {
		if !j.startedAt.Add(silentProbeTime).After(d.now) {
			d.providerAnswered(j)
		}
	}
}

func (s *State) isSilentProbe(j *Job) bool {
	return s.IsProbe(j) && j.Wait == Wait{} && j.Stop == "" && slices.Contains(s.Rules.Unmetered, j.Reservation.Agent)
}

func (s *State) probing(agent string) bool {
	return s.countJobs(func(j *Job) bool { return j.Reservation.Agent == agent && s.IsProbe(j) }) > 0
}

// IsProbe reports whether a job started during its agent's pause, and has had no answer yet.
func (s *State) IsProbe(j *Job) bool {
	p := s.providers[j.Reservation.Agent]
	return p.pause != nil && int64(j.ID) > p.pausedAt
}

func (s *State) denied(agent string) bool {
	return slices.ContainsFunc(s.Questions, func(q Question) bool { return q.Kind == AgentDenied && q.Agent == agent })
}

// allDenied reports whether an agent and all its fallbacks wait for a person.
func (s *State) allDenied(agent string) bool {
	return !slices.ContainsFunc(s.Rules.WithFallbacks(agent), func(a string) bool { return !s.denied(a) })
}

// providerAnswered ends the pause of a job's agent, if the job is the probe.
func (d *decider) providerAnswered(j *Job) {
	if d.IsProbe(j) {
		d.emit("", AgentResumed{Agent: j.Reservation.Agent})
	}
}

// endTurn emits the event that ends an agent's job, and acts on what the turn shows about the provider.
func (d *decider) endTurn(j *Job, turn Turn, bill Bill, ended Body) {
	if turn.Ending.ranToItsEnd() || bill.Usage != (Usage{}) {
		d.providerAnswered(j)
	}
	d.emit(j.Task, ended)
	switch agent := j.Reservation.Agent; turn.Ending {
	case Denied:
		d.ask(Question{Kind: AgentDenied, Agent: agent, Text: fmt.Sprintf("agent %q was refused by its provider", agent), Evidence: turn.Detail})
	case Away, RateLimited:
		d.pauseAgent(j, turn, bill)
	default:
	}
}

// pauseAgent begins or extends the pause of a job's agent. If waiting has not helped for too long, it asks a person.
func (d *decider) pauseAgent(j *Job, turn Turn, bill Bill) {
	agent := j.Reservation.Agent
	p := d.providers[agent]
	pause := nextPause(p.earlierFailures(turn, bill, d.now), turn, d.now)
	outlasts := pause.Resets && isLaterReset(pause.Until, p.until())
	giveUp := func(format string, n int) {
		d.ask(Question{Kind: AgentDenied, Agent: agent, Text: fmt.Sprintf(format, agent, n), Evidence: turn.Detail})
	}
	switch {
	case d.denied(agent): // It waits for a person already.
	case int64(j.ID) < p.pausedAt && !outlasts: // The turn started before the last pause, and tells nothing new.
	case pause.Failures > maxFailures:
		giveUp("agent %q has had no answer from its provider in %d tries", maxFailures)
	case pause.Cause == Away && pause.Failures == 1 && p.outages >= maxOutages:
		giveUp("agent %q has finished no turn, because its provider broke off %d times", maxOutages)
	default:
		d.emit("", AgentPaused{Agent: agent, Pause: pause, Task: j.Task, Announce: p.shouldAnnounce(pause, d.now)})
	}
}

// earlierFailures returns how many failures belong to the same outage or limit as a failed turn. The count
// starts again if the provider has really worked in between.
func (p provider) earlierFailures(turn Turn, bill Bill, now time.Time) int {
	relapse := now.Sub(p.resumedAt) < relapseWithin && turn.ResetAt.IsZero()
	if p.pause == nil && !TurnedAway(turn.Ending, bill) && !relapse {
		return 0
	}
	return p.failures
}

// nextPause returns the pause after a failed turn. Its length doubles with each earlier failure. It lasts
// until the provider's reset time, if that is later.
func nextPause(earlierFailures int, turn Turn, now time.Time) Pause {
	pause := Pause{Cause: turn.Ending, Detail: turn.Detail, Failures: earlierFailures + 1}
	pause.Until = now.Add(backoff(firstPause, pause.Failures-1))
	if turn.Ending == RateLimited && turn.ResetAt.After(pause.Until) && turn.ResetAt.Sub(now) <= maxReset {
		pause.Until, pause.Resets = turn.ResetAt.UTC(), true
	}
	return pause
}

// until returns the end of the pause, or zero if there is no pause.
func (p provider) until() time.Time {
	if p.pause == nil {
		return time.Time{}
	}
	return p.pause.Until
}

// isLaterReset reports whether two times are too far apart to be the end of the same limit. Providers round them.
func isLaterReset(reset, known time.Time) bool { return reset.Sub(known) > time.Minute }

// shouldAnnounce reports whether people are notified of a pause. They hear once of each limit. Limits of
// less than a minute come often, so people hear only of the first.
func (p provider) shouldAnnounce(pause Pause, now time.Time) bool {
	if !pause.Resets {
		return pause.Failures == announceAfter
	}
	return p.announcedReset.IsZero() || isLaterReset(pause.Until, p.announcedReset) && isLaterReset(pause.Until, now)
}

// AgentPaused records that a [Pause] begins, or goes on after a failed probe.
type AgentPaused struct {
	Agent string `json:"agent"`
	Pause
	// Task is the task whose turn failed. It is empty if the turn was for the run as a whole.
	Task plan.ID `json:"task,omitempty"`
	// Announce is true if people are to be notified.
	Announce bool `json:"announce,omitempty"`
}

func (b AgentPaused) apply(s *State, e Event) {
	p := s.providers[b.Agent]
	if b.Failures == 1 && b.Cause == Away {
		p.outages++
	}
	if b.Announce && b.Resets {
		p.announcedReset = b.Until
	}
	p.pause, p.pausedAt, p.failedTask, p.failures = &b.Pause, e.Seq, b.Task, b.Failures
	s.providers[b.Agent] = p
}

// AgentResumed records that a paused agent's provider has answered the probe.
type AgentResumed struct {
	Agent string `json:"agent"`
}

func (b AgentResumed) apply(s *State, e Event) {
	p := s.providers[b.Agent]
	p.pause, p.resumedAt = nil, e.Time
	s.providers[b.Agent] = p
}

// forgetFailures ends an agent's pause, and its counts of failures and outages.
func (s *State) forgetFailures(agent string) {
	p := s.providers[agent]
	p.pause, p.failures, p.outages = nil, 0, 0
	s.providers[agent] = p
}

// Probe is a person's request that the paused agents try their providers now. It answers no question.
type Probe struct{}

func (Probe) decide(d *decider) error {
	if !d.canProbe() {
		return refuse("no agent of run %s is paused", d.ID)
	}
	d.emit("", PersonAnswered{Verb: Retry})
	return nil
}

func (s *State) canProbe() bool { return s.Live && len(s.PausedAgents()) > 0 }

// probeAtOnce lets each paused agent make a probe now. A person who resumes a run, or tells it to try
// again, may have changed the account or mended the network.
func (s *State) probeAtOnce() {
	for agent, p := range s.providers {
		if p.pause != nil {
			p.pause, p.failures = &Pause{Cause: p.pause.Cause, Detail: p.pause.Detail, Until: s.Now}, 0
			s.providers[agent] = p
		}
	}
}
