package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/symphony/symphony/internal/run"
)

// OneAgent is an estimate of what one agent would have needed for a run's tasks. It is the same planning, the tasks'
// attempts in turn, one review and one run of the gates. It leaves out the work that only coordination caused.
type OneAgent struct {
	// Time is the sum of Parts.
	Time  Duration              `json:"seconds"`
	Parts map[Activity]Duration `json:"time"`
	run.Account
	// RunTime is what to compare Time with: how long anything of the run was at work. Neither has waits for people
	// or providers.
	RunTime Duration `json:"runSeconds"`
	// Verdict says in words how the run compares, in time and in tokens.
	Verdict string `json:"verdict"`
}

// coordination lists the causes for which one agent would never have had to go back to a task.
var coordination = []run.Cause{run.Conflict, run.StaleRead, run.NewMail, run.OutOfBounds}

func (h *history) oneAgent() *OneAgent {
	if h.Status() != run.RunDone {
		return nil
	}
	one := OneAgent{Parts: map[Activity]Duration{}, RunTime: h.timeAtWork()}
	add := func(j *job) {
		one.Parts[j.Activity] += j.parts.timeOn(j.Activity)
		one.Account = one.Plus(j.bill)
	}
	stranded := h.stranded()
	for _, j := range h.jobs {
		if j.Activity == Planning || j.Activity == Agent && !slices.Contains(coordination, j.Cause) && !h.gain.coordinating[j.task] && !stranded[j] {
			add(j)
		}
	}
	if one.Parts[Agent] == 0 {
		return nil
	}
	if review := h.oneReview(); review != nil {
		add(review)
	}
	for _, gate := range h.GateSet.Gates {
		one.Parts[Gates] += h.gain.gateTook[gate.Name]
	}
	for _, took := range one.Parts {
		one.Time += took
	}
	one.Verdict = verdict(one, h.Spend().Tokens)
	return &one
}

// oneReview returns the turn that best stands for a review of the whole change, or nil if nothing was reviewed. That is
// the first final review. Without one, it is the longest review of a task.
func (h *history) oneReview() (longest *job) {
	for _, j := range h.jobs {
		switch asked, _ := j.order.(run.RoleAsked); {
		case asked.Verdict.Kind != run.FromReviewer || !j.succeeded:
		case j.task == "":
			return j
		case longest == nil || j.parts.timeOn(Review) > longest.parts.timeOn(Review):
			longest = j
		}
	}
	return longest
}

// timeAtWork returns for how long at least one job was at work. So a wait is left out only while it held up everything.
func (h *history) timeAtWork() (sum Duration) {
	var spans []Span
	for _, j := range h.jobs {
		spans = append(spans, j.parts...)
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	var covered Duration
	for _, span := range spans {
		if span.Activity.isWork() && span.End > covered {
			sum, covered = sum+span.End-max(span.Start, covered), span.End
		}
	}
	return sum
}

// verdict compares a run that has spent some tokens with the estimate.
func verdict(one OneAgent, tokens int64) string {
	percent := func(of, estimate float64) int { return int(math.Round(100 * (of/estimate - 1))) }
	text := "this run was no faster"
	if longer := percent(one.RunTime.Seconds(), one.Time.Seconds()); longer > 0 {
		text = fmt.Sprintf("this run was slower: it took %d%% longer", longer)
	} else if longer < 0 {
		text = fmt.Sprintf("this run was faster: it took %d%% less time", min(-longer, 99))
	}
	// The estimate is a part of the run's own turns, so the run never spends less.
	if one.Tokens > 0 {
		if more := percent(float64(tokens), float64(one.Tokens)); more > 0 {
			text += fmt.Sprintf(", and spent %d%% more tokens", more)
		}
	}
	return text
}
