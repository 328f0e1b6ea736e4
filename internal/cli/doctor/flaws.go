package doctor

import (
	"github.com/symphony/symphony/internal/config/gatespec"
)

// flaws tells of each found gate that is adapted or left out.
func (d *Doctor) flaws(flaws []gatespec.Problem) {
	for _, flaw := range flaws {
		verdict := Warning
		if flaw.OnlyTests {
			verdict = Failed
		}
		d.say("gates", verdict, "%s", flaw)
	}
}
