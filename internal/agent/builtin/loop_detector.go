package builtin

import (
	"crypto/sha256"
	"fmt"

	"github.com/symphony/symphony/internal/model"
)

// A cycle of up to longestCycle steps gets a warning once it has run warnAfterRounds times. It ends the turn
// if it runs once more.
const (
	longestCycle    = 6
	warnAfterRounds = 3
)

// loopDetector notices an agent that repeats itself. It holds a digest of each step of the turn. Two steps
// are the same only if both their calls and their results are, so running a test again after an edit is not
// a loop.
type loopDetector [][sha256.Size]byte

type loopState int

const (
	progressing loopState = iota
	looping
	stuck
)

// addStep records a step, and says whether the agent should now be warned (looping) or stopped (stuck).
func (d *loopDetector) addStep(calls []model.Call, results []model.Result) loopState {
	var step []byte
	for i, call := range calls {
		step = fmt.Appendf(step, "%q %q %q\n", call.Tool, call.Args, results[i].Text)
	}
	*d = append(*d, sha256.Sum256(step))
	found := progressing
	for cycle := 1; cycle <= longestCycle; cycle++ {
		switch d.repeatedSteps(cycle) {
		case cycle * (warnAfterRounds + 1):
			return stuck
		case cycle * warnAfterRounds:
			found = looping
		}
	}
	return found
}

// repeatedSteps counts the latest steps that form a cycle with this period.
func (d *loopDetector) repeatedSteps(period int) int {
	steps := *d
	first := max(len(steps)-period, 0)
	for first > 0 && steps[first-1] == steps[first-1+period] {
		first--
	}
	return len(steps) - first
}
