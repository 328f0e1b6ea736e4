package run

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// Setback is a reason for a task to go back to its agent.
type Setback struct {
	Cause   Cause  `json:"cause"`
	Summary string `json:"summary"`
	// Evidence is what the agent needs to see, such as a gate's output.
	Evidence string          `json:"evidence,omitempty"`
	Paths    []string        `json:"paths,omitempty"`
	Symbols  []change.Symbol `json:"symbols,omitempty"`
	// Waiver, if set, is the approval with which a person can overrule the setback.
	Waiver VerdictKey `json:"waiver,omitzero"`
}

func (s Setback) String() string {
	if s.Evidence == "" {
		return s.Summary
	}
	return s.Summary + "\n" + s.Evidence
}

// Cause is the kind of a setback.
type Cause string

// These causes are the fault of the work, and use a retry.
const (
	RedGate     Cause = "gate"
	Unaccepted  Cause = "acceptance"
	FailedCheck Cause = "check"
	OutOfBounds Cause = "paths"
	NoChange    Cause = "no-change"
	AgentError  Cause = "error"
	Timeout     Cause = "timeout"
	// Infeasible uses all retries, since another attempt at the same task would end in the same way.
	Infeasible Cause = "infeasible"
)

// These causes use no retry.
const (
	Conflict    Cause = "conflict"
	StaleRead   Cause = "stale-read"
	NewMail     Cause = "mail"
	Crash       Cause = "crash"
	LeftBehind  Cause = "left-behind"
	Parking     Cause = "parked"
	Findings    Cause = "findings"
	Rejected    Cause = "rejected"
	Replanned   Cause = "replanned"
	Interrupted Cause = "interrupted"
	HandedBack  Cause = "handed-back"
	// ProviderFailed is the cause if the turn ended as [Away], [RateLimited] or [Denied].
	ProviderFailed Cause = "provider"
)

// maxSetbacks is how often each cause that uses no retry may send a task back. Zero means no limit: either
// another rule limits that cause, or a person causes it.
var maxSetbacks = map[Cause]int{
	Conflict: 20, StaleRead: 20, NewMail: 20, Parking: 20, Crash: 10,
	LeftBehind: 0, Findings: 0, Rejected: 0, Replanned: 0, Interrupted: 0, HandedBack: 0, ProviderFailed: 0,
}

func (c Cause) usesRetry() bool {
	_, free := maxSetbacks[c]
	return !free
}

const (
	firstBackoff = time.Second
	maxBackoff   = 5 * time.Minute
)

func backoff(first time.Duration, earlier int) time.Duration {
	return min(first<<min(earlier, 16), maxBackoff)
}

// setbackHistory counts a task's setbacks since it was last restored.
type setbackHistory struct {
	setbackCounts map[Cause]int
	// failures counts the setbacks that used a retry, and lastFailure is the fingerprint of the last one.
	failures    int
	lastFailure string
	// prioritySince is the Seq at which other tasks' landings had sent the task back so often that it goes first.
	prioritySince int64
}

// SentBack records a setback. The task is pending again.
type SentBack struct {
	Setback
	// Failure is a fingerprint of the diff and the failure. It is set only if a retry is used.
	Failure   string    `json:"failure,omitempty"`
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Wasted is true if the attempt has to be repeated because it worked ahead.
	Wasted bool `json:"wasted,omitempty"`
}

func (b SentBack) apply(s *State, e Event) {
	t := s.byID[e.Task]
	s.setPhase(t, Pending)
	if n := len(t.Setbacks); n > 0 && t.Setbacks[n-1].Cause == ProviderFailed && b.Cause == ProviderFailed {
		t.Setbacks = t.Setbacks[: n-1 : n-1] // The agent need not hear of each probe of a long outage.
	}
	t.NotBefore, t.Setbacks = b.NotBefore, append(t.Setbacks, b.Setback)
	if t.setbackCounts == nil {
		t.setbackCounts = map[Cause]int{}
	}
	t.setbackCounts[b.Cause]++
	if b.Failure != "" {
		t.failures, t.lastFailure = t.failures+1, b.Failure
	}
	if t.prioritySince == 0 && t.setbackCounts[Conflict]+t.setbackCounts[StaleRead] >= priorityAfter {
		t.prioritySince = e.Seq
	}
	if b.Wasted {
		s.recentWaste.add(true)
	}
	// The work beneath the task may be at fault, so no more retries or rounds of review are spent before it lands.
	if len(t.Latest().Ahead) > 0 && (b.Wasted || b.Failure != "" || b.Cause == Findings) {
		t.awaitsLanding = true
	}
	t.HoldsLease = t.HoldsLease && b.Cause != Parking
	if t.Takeover != nil && !t.handingBack() {
		s.returnToPerson(t, &b.Setback)
	}
}

// sendBack makes a task pending again, for another attempt. If the task has had too many setbacks, it does
// what the task's OnFailure says. A task that a person has taken goes back to that person.
func (d *decider) sendBack(t *Task, setback Setback) {
	d.withdraw(t)
	setback, wasted := d.excuse(t, setback)
	event := SentBack{Setback: setback, Wasted: wasted}
	if t.Takeover != nil {
		d.emit(t.ID, event)
		return
	}
	var whyGiveUp string
	if setback.Cause.usesRetry() {
		event.Failure = d.fingerprint(t, setback)
		switch {
		case setback.Cause == Infeasible:
			whyGiveUp = "another attempt would not help"
		case t.failures >= t.Retries:
			whyGiveUp = "no retries are left"
		case event.Failure == t.lastFailure:
			whyGiveUp = "two attempts in a row made the same change and failed in the same way"
		}
	} else if limit := maxSetbacks[setback.Cause]; limit > 0 && t.setbackCounts[setback.Cause] >= limit {
		whyGiveUp = fmt.Sprintf("it has been sent back %d times for the same cause (%s)", limit, setback.Cause)
	}
	if setback.Cause == AgentError && whyGiveUp == "" {
		event.NotBefore = d.now.Add(backoff(firstBackoff, t.setbackCounts[AgentError]))
	}
	d.emit(t.ID, event)
	if whyGiveUp != "" {
		d.giveUp(t, setback, whyGiveUp)
	}
}

// noise matches the times, addresses and ids that differ between two runs of one failing command.
var noise = regexp.MustCompile(`\d+\.\d+|\d+ ?(ms|s)\b|\d\d:\d\d:\d\d|0x[0-9a-f]+|\d{5,}`)

func (s *State) fingerprint(t *Task, setback Setback) string {
	hash := sha256.New()
	fmt.Fprintln(hash, setback.Cause, noise.ReplaceAllString(setback.String(), ""))
	for _, m := range s.GroupOf(t) {
		if len(m.Files()) > 0 {
			fmt.Fprintln(hash, m.Work().Digest)
		} else if len(m.Writes) == 0 {
			fmt.Fprintln(hash, m.Output())
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

func (d *decider) giveUp(t *Task, last Setback, whyGiveUp string) {
	reason := last.Summary + "; " + whyGiveUp
	switch t.OnFailure {
	case plan.Degrade:
		d.emit(t.ID, TaskEnded{Phase: Degraded, Reason: reason})
	case plan.Fail:
		d.emit(t.ID, TaskEnded{Phase: Failed, Reason: reason})
		if !d.Compensating { // A compensation also ends the run as failed, but must finish first.
			d.halt(RunFailed, fmt.Sprintf("task %s failed", t.ID))
		}
	case plan.Compensate:
		d.emit(t.ID, TaskEnded{Phase: Failed, Reason: reason})
		if !d.Compensating {
			d.emit(t.ID, CompensationStarted{})
		}
	default:
		d.escalate(t, last, Question{Kind: RetriesExhausted, Text: reason, Evidence: last.Evidence, Verdict: last.Waiver})
	}
}
