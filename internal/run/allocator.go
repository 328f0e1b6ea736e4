package run

import (
	"fmt"
	"slices"
	"time"
)

// Commons is what the runs of one repository share.
type Commons struct {
	Slots int
	// Daily bounds what they spend in a day. A zero part sets no bound.
	Daily Usage
}

// Share is what one run has taken of the commons, and what more it wants.
type Share struct {
	Run ID
	// Slots counts its agents at work, and an unused grant.
	Slots int
	// Spent is today's, and Reserved what those agents may yet add to it.
	Spent, Reserved Usage
	// Heeds says that the run is live, hosted, and not yet refused.
	Heeds bool
	// Wants is its open request, made at Since.
	Wants *SlotRequested
	Since time.Time
}

// Share returns the run's share at the given time. A turn counts towards the day on which it ends.
func (s *State) Share(now time.Time) Share {
	share := Share{Run: s.ID, Spent: s.Ledger.byDay[dayOf(now)]}
	if !s.Live {
		return share
	}
	share.Heeds = s.Rules.Hosted && s.slot.refusal == ""
	for _, j := range s.jobsWhere(runsAgent) {
		share.Slots++
		share.Spent = share.Spent.Plus(j.Used)
		share.Reserved = share.Reserved.Plus(Usage{Tokens: max(j.Hire.Reserved.Tokens-j.Used.Tokens, 0), USD: max(j.Hire.Reserved.USD-j.Used.USD, 0)})
	}
	if s.slot.granted {
		share.Slots++
		share.Reserved = share.Reserved.Plus(s.slot.request.Reserved)
	} else {
		share.Wants, share.Since = s.slot.request, s.slot.since
	}
	return share
}

// Allocation is the allocator's word to one run.
type Allocation struct {
	Run   ID
	Input Input
}

// Allocate grants requests in the order in which they were made. An agent whose
// reservation does not fit the day's budget may still work alone, so a small
// budget is not left unspent.
func (c Commons) Allocate(shares []Share) (words []Allocation) {
	var slots int
	var spent, reserved Usage
	for _, s := range shares {
		slots, spent, reserved = slots+s.Slots, spent.Plus(s.Spent), reserved.Plus(s.Reserved)
	}
	line := slices.DeleteFunc(slices.Clone(shares), func(s Share) bool { return !s.Heeds })
	slices.SortStableFunc(line, func(a, b Share) int { return a.Since.Compare(b.Since) })
	for _, s := range line {
		if reason := c.refusal(spent); reason != "" {
			words = append(words, Allocation{s.Run, SlotsRefused{Reason: reason}})
		} else if s.Wants != nil {
			reserved = reserved.Plus(s.Wants.Reserved)
			if slots >= c.Slots || slots > 0 && !c.holds(spent.Plus(reserved)) {
				break
			}
			words, slots = append(words, Allocation{s.Run, SlotGranted{}}), slots+1
		}
	}
	return words
}

func (c Commons) holds(u Usage) bool {
	return (c.Daily.Tokens == 0 || u.Tokens <= c.Daily.Tokens) && (c.Daily.USD == 0 || u.USD <= c.Daily.USD)
}

func (c Commons) refusal(spent Usage) string {
	const next = "the run goes on after midnight UTC, or raise dailyBudget in symphony.yaml"
	switch {
	case c.Daily.Tokens > 0 && spent.Tokens >= c.Daily.Tokens:
		return fmt.Sprintf("today's budget of %d tokens is spent: %s", c.Daily.Tokens, next)
	case c.Daily.USD > 0 && spent.USD >= c.Daily.USD:
		return fmt.Sprintf("today's budget of $%.2f is spent: %s", c.Daily.USD, next)
	}
	return ""
}
