package doctor

import (
	"github.com/symphony/symphony/internal/config/gatespec"
)

// reportGateProblems reports each detected gate that is adapted or left out.
func (d *Doctor) reportGateProblems(problems []gatespec.Problem) {
	for _, problem := range problems {
		verdict := Warning
		if problem.OnlyTests {
			verdict = Failed
		}
		d.report("gates", verdict, "%s", problem)
	}
}
