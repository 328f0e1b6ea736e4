package doctor

import "github.com/symphony/symphony/internal/run"

// flaws tells of each found gate that is adapted or left out.
func (d *Doctor) flaws(flaws []run.Flaw) {
	for _, flaw := range flaws {
		verdict := Warning
		if flaw.OnlyTests {
			verdict = Failed
		}
		d.say("gates", verdict, "%s", flaw)
	}
}
