package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/report/errorline"
	"github.com/symphony/symphony/internal/run"
)

// These limit what a [Need] says beside its question. maxFailures is in lines, and the others are in bytes.
const (
	maxNeedGoal    = 1000
	maxNeedAnswer  = 2000
	maxFailures    = 20
	maxFailureLine = 400
)

// AgentAnswer returns the final answer of a task's last attempt, or else the summary of its report.
func AgentAnswer(output string, r run.Report) string {
	return cmp.Or(strings.TrimSpace(output), r.Summary)
}

// diagnostic matches a message about a line of a file, as compilers, linters and test runners print it.
var diagnostic = regexp.MustCompile(`^\S+\.\w+(:\d+)+: \S`)

// Failures returns the first lines of a question's evidence that say what has failed, each once.
func Failures(q run.Question) (lines []string) {
	var failing func(string) bool
	switch {
	case q.AboutFindings():
		failing = func(line string) bool { return strings.HasPrefix(line, "- ") }
	case q.AboutChecks():
		failing = func(line string) bool { return line != "" }
	case slices.Contains([]run.QuestionKind{run.ConfirmPlan, run.ConfirmAmendment, run.NeedsApproval, run.Clashing, run.ToolCall}, q.Kind):
		return nil // The evidence is what the person is to approve, and not the output of a failure.
	default:
		failing = func(line string) bool { return errorline.Match(line) || diagnostic.MatchString(line) }
	}
	for line := range strings.Lines(q.Evidence) {
		line = strings.TrimSpace(line)
		if shown := english.Shorten(strings.TrimPrefix(line, "- "), maxFailureLine); failing(line) && !slices.Contains(lines, shown) {
			if lines = append(lines, shown); len(lines) == maxFailures {
				break
			}
		}
	}
	return lines
}
