package report

import (
	"slices"
	"time"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/run"
)

// TypicalDurations returns how long an attempt of each role takes: the median over the done
// tasks that agents did in these runs, each counted by the mean of its attempts.
func TypicalDurations(runs ...Status) map[string]document.Duration {
	took := map[string][]time.Duration{}
	for _, r := range runs {
		for _, t := range r.Tasks {
			if t.State == run.Done && t.Attempts > 0 && t.Author == "" {
				took[t.Role] = append(took[t.Role], time.Duration(t.Seconds/float64(t.Attempts)*float64(time.Second)))
			}
		}
	}
	typical := make(map[string]document.Duration, len(took))
	for role, times := range took {
		slices.Sort(times)
		median := (times[(len(times)-1)/2] + times[len(times)/2]) / 2
		typical[role] = document.Duration(max(median.Round(time.Millisecond), time.Millisecond)) // Zero would mean unknown.
	}
	return typical
}
