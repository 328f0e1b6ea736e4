package run

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/english"
)

// SharedLimits are the limits that the hosted runs of one repository share.
type SharedLimits struct {
	Slots int
	// Daily limits what the runs spend in one day. A field that is zero sets no limit.
	Daily Usage
}

// SharedUsage is how much of the [SharedLimits] one run uses, and what more it asks for.
type SharedUsage struct {
	Run ID
	// Slots counts the run's working agents, plus a granted slot that it has not used yet.
	Slots int
	// Spent is what the run has spent today. Reserved is what its working agents may still add.
	Spent, Reserved Usage
	// Eligible is true if the run is live and hosted (see [Rules]), and the allocator has not refused it.
	Eligible bool
	// Request is the run's open request for a slot, which it made at Since.
	Request *SlotRequested
	Since   time.Time
	// Overdue is true if people should now be told that the request waits.
	Overdue bool
}

// SharedUsage returns the run's usage at the given time. A turn counts towards the day on which it ends.
func (s *State) SharedUsage(now time.Time) SharedUsage {
	usage := SharedUsage{Run: s.ID, Spent: s.Ledger.byDay[dayOf(now)]}
	if !s.Live {
		return usage
	}
	usage.Eligible = s.Rules.Hosted && s.slot.refusal == ""
	usage.Reserved = s.Reserved()
	for _, j := range s.jobsWhere(runsAgent) {
		usage.Slots++
		usage.Spent = usage.Spent.Plus(j.Used.Usage)
	}
	if s.slot.granted {
		usage.Slots++
		usage.Reserved = usage.Reserved.Plus(s.slot.request.Reserved)
	} else {
		usage.Request, usage.Since, usage.Overdue = s.slot.request, s.slot.since, s.slot.overdue(now)
	}
	return usage
}

// rank puts a request for a spare slot after all others.
func (u SharedUsage) rank() int {
	if u.Request != nil && u.Request.Spare {
		return 1
	}
	return 0
}

// Allocation is the allocator's answer to one run.
type Allocation struct {
	Run   ID
	Input Input
}

// Allocate grants requests in the order in which they were made. An agent whose reservation exceeds the
// day's remaining budget may still start if no other agent is working, so that a small budget can be used.
func (l SharedLimits) Allocate(usages []SharedUsage) (allocations []Allocation) {
	var slots int
	var spent, reserved Usage
	for _, s := range usages {
		slots, spent, reserved = slots+s.Slots, spent.Plus(s.Spent), reserved.Plus(s.Reserved)
	}
	eligible := slices.DeleteFunc(slices.Clone(usages), func(s SharedUsage) bool { return !s.Eligible })
	slices.SortStableFunc(eligible, func(a, b SharedUsage) int { return cmp.Or(a.rank()-b.rank(), a.Since.Compare(b.Since)) })
	for _, s := range eligible {
		if reason := l.refusal(spent); reason != "" {
			allocations = append(allocations, Allocation{s.Run, SlotsRefused{Reason: reason}})
		} else if s.Request != nil {
			reserved = reserved.Plus(s.Request.Reserved)
			if slots >= l.Slots || slots > 0 && !l.fitsDay(spent.Plus(reserved)) {
				break
			}
			allocations, slots = append(allocations, Allocation{s.Run, SlotGranted{}}), slots+1
		}
	}
	for _, s := range eligible {
		if s.Overdue && !slices.ContainsFunc(allocations, func(a Allocation) bool { return a.Run == s.Run }) {
			allocations = append(allocations, Allocation{s.Run, SlotAwaited{}})
		}
	}
	return allocations
}

// HaveRoom reports whether the runs have left some of the day's budget unspent.
func (l SharedLimits) HaveRoom(usages []SharedUsage) bool {
	var spent Usage
	for _, s := range usages {
		spent = spent.Plus(s.Spent)
	}
	return l.refusal(spent) == ""
}

func (l SharedLimits) fitsDay(u Usage) bool {
	return (l.Daily.Tokens == 0 || u.Tokens <= l.Daily.Tokens) && (l.Daily.USD == 0 || u.USD <= l.Daily.USD)
}

func (l SharedLimits) refusal(spent Usage) string {
	const next = "the run goes on after midnight UTC, or raise dailyBudget in symphony.yaml"
	switch {
	case l.Daily.Tokens > 0 && spent.Tokens >= l.Daily.Tokens:
		return fmt.Sprintf("today's budget of %d tokens is spent: %s", l.Daily.Tokens, next)
	case l.Daily.USD > 0 && spent.USD >= l.Daily.USD:
		return fmt.Sprintf("today's budget of %s is spent: %s", english.Dollars(l.Daily.USD), next)
	}
	return ""
}
