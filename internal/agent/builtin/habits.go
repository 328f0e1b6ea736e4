package builtin

import (
	"crypto/sha256"
	"fmt"

	"github.com/symphony/symphony/internal/model"
)

// A cycle of up to longestCycle steps earns a warning when it has run
// warnedRounds times, and ends the turn when it has run once more.
const (
	longestCycle = 6
	warnedRounds = 3
)

// habits has a digest of each step of a turn. Steps are the same if their calls
// and results are, so a test that is run again after an edit is no repeat.
type habits [][sha256.Size]byte

type verdict int

const (
	progressing verdict = iota
	looping
	stuck
)

func (h *habits) add(calls []model.Call, results []model.Result) verdict {
	var step []byte
	for i, call := range calls {
		step = fmt.Appendf(step, "%q %q %q\n", call.Tool, call.Args, results[i].Text)
	}
	*h = append(*h, sha256.Sum256(step))
	found := progressing
	for cycle := 1; cycle <= longestCycle; cycle++ {
		switch h.streak(cycle) {
		case cycle * (warnedRounds + 1):
			return stuck
		case cycle * warnedRounds:
			found = looping
		}
	}
	return found
}

// streak counts the latest steps that repeat with this period.
func (h *habits) streak(period int) int {
	steps := *h
	first := max(len(steps)-period, 0)
	for first > 0 && steps[first-1] == steps[first-1+period] {
		first--
	}
	return len(steps) - first
}
