package report

import (
	"fmt"
	"maps"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/run"
)

// FormatUsage returns an amount such as "1200 tokens, $0.25". It leaves out a part that is zero.
func FormatUsage(u run.Usage) string {
	var parts []string
	if u.Tokens > 0 || u.USD == 0 {
		parts = append(parts, fmt.Sprintf("%d tokens", u.Tokens))
	}
	if u.USD > 0 {
		parts = append(parts, english.Dollars(u.USD))
	}
	return strings.Join(parts, ", ")
}

// FormatEstimate says how much of a cost is estimated. It returns "" if all of the cost was reported.
func FormatEstimate(c run.Cost) string {
	switch c.Estimated {
	case run.Usage{}:
		return ""
	case c.Usage:
		return "estimated"
	}
	return FormatUsage(c.Estimated) + " of that estimated"
}

// isUnreported reports whether a job is an agent's turn that has said nothing of its cost yet.
func isUnreported(j *run.Job) bool { return j.Reservation.Agent != "" && j.Used == run.Cost{} }

// openTurns returns what the turns that have not ended add to a cost: the budget that is set aside for them, and
// whether one of them has yet to report. Nothing is set aside while the run is not live.
func openTurns(s *run.State, match func(*run.Job) bool) (reserved run.Usage, unreported bool) {
	for _, j := range s.OpenTurns() {
		if !match(j) {
			continue
		}
		if unreported = unreported || isUnreported(j); s.Live {
			reserved = reserved.Plus(j.StillReserved())
		}
	}
	return reserved, unreported
}

func anyTurn(*run.Job) bool { return true }

// spendByRole is [run.State.Spend] for each role that has had a turn.
func spendByRole(s *run.State) map[string]run.Account {
	byRole := maps.Clone(s.Ledger.ByRole)
	for _, j := range s.OpenTurns() {
		byRole[j.Reservation.Role] = byRole[j.Reservation.Role].Plus(run.Account{Cost: j.Used})
	}
	return byRole
}
