package run_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata, to be reviewed as a diff")

// TestTranscripts plays each scenario in testdata. One begins with "== title".
// Its other lines are comments, commands (see [scene.do]) and, indented, what
// the rules decided.
func TestTranscripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no transcripts")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		scenarios := strings.Split("\n"+string(data), "\n== ")
		for i, want := range scenarios[1:] {
			title, _, _ := strings.Cut(want, "\n")
			t.Run(filepath.Base(file)+"/"+title, func(t *testing.T) {
				if scenarios[i+1] = play(t, want); scenarios[i+1] != want && !*update {
					t.Errorf("got:\n%s\nwant:\n%s", scenarios[i+1], want)
				}
			})
		}
		if *update {
			if err := os.WriteFile(file, []byte(strings.Join(scenarios, "\n== ")[1:]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func play(t *testing.T, scenario string) string {
	lines := strings.Split(scenario, "\n")
	s, played := newScene(t), lines[:1:1]
	for _, line := range lines[1:] {
		if strings.HasPrefix(line, "  ") {
			continue
		}
		played = append(played, line)
		if line != "" && line[0] != '#' {
			for _, said := range s.do(line) {
				played = append(played, "    "+strings.ReplaceAll(said, "\n", "\n    "))
			}
		}
	}
	return strings.Join(played, "\n")
}

// tell words an event, or returns nothing for one that only repeats its input.
func tell(s *run.State, e run.Event) string {
	switch b := e.Body.(type) {
	case run.AttemptStarted:
		if b.Submission != nil {
			return fmt.Sprintf("check the files of %s for %s #%d on %s", b.Person, e.Task, b.Attempt, b.Onto)
		}
		text := fmt.Sprintf("start %s #%d on %s", e.Task, b.Attempt, b.Onto)
		for _, change := range b.BuildsOn {
			text += " over " + string(change.After)
		}
		if b.Carry != nil {
			text += " with " + string(b.Carry.After)
		}
		return text + when(b.Ahead != nil, ", ahead of "+english.List(b.Ahead)) + tellReservation(b.Reservation)
	case run.RoleAsked:
		if b.Purpose != (run.Purpose{}) {
			return "ask the planner " + when(b.Amendment > 0, fmt.Sprint("about amendment ", b.Amendment)) + when(b.Reshape != "", "to reshape "+string(b.Reshape))
		}
		return strings.TrimSuffix(fmt.Sprintf("ask the %s #%d about %s", b.Role, b.Round, e.Task), " about ") +
			when(b.Ahead != nil, ", ahead of "+english.List(b.Ahead)) + when(b.Covers != nil, ", also for the "+english.List(b.Covers)) + tellReservation(b.Reservation)
	case run.FinalReviewOutdated:
		return "the final review is outdated"
	case run.AmendmentEnded:
		return fmt.Sprintf("amendment %d is %s%s", b.Number, b.Outcome, when(b.Reason != "", ": "+b.Reason))
	case run.PlanAccepted:
		var written []plan.ID
		for _, t := range b.Tasks {
			written = append(written, t.ID)
		}
		return when(b.ByPlanner && b.Revised, "revise the plan"+when(written != nil, ", write "+english.List(written))+when(b.Dropped != nil, ", drop "+english.List(b.Dropped)))
	case run.BaseCheckStarted:
		return "look at the base branch from " + string(b.Head)
	case run.BaselineStarted:
		return "check " + string(b.Commit)
	case run.VerifyStarted:
		var parts []string
		for _, part := range b.Parts {
			parts = append(parts, string(part.Task)+when(b.Merges != "", fmt.Sprintf(" (%s..%s, merging %s)", part.Change.Before, part.Change.After, b.Merges)))
		}
		return fmt.Sprintf("verify %s%s on %s%s", when(b.Revert, "the revert of "), english.List(parts), b.Onto, when(len(b.AllowedFailures) > 0, " allowing failure of "+english.List(b.AllowedFailures)))
	case run.VerifyDiscarded:
		return "discard the verification of " + cmp.Or(string(e.Task), "the revert")
	case run.Landed:
		return "the branch is " + string(b.Commit)
	case run.UndoStarted:
		return "undo " + string(e.Task)
	case run.SentBack:
		return fmt.Sprintf("send back %s (%s%s%s): %s", e.Task, b.Cause, when(b.Failure != "", ", a retry")+when(b.Wasted, ", wasted"),
			when(!b.NotBefore.IsZero(), ", in "+b.NotBefore.Sub(e.Time).String()), b.Summary)
	case run.JobStopping:
		if j := s.Jobs[b.Job]; j != nil && j.Reservation.Agent != "" {
			return strings.TrimSpace(fmt.Sprintf("%s the %s of %s", b.Why, j.Reservation.Role, e.Task))
		}
	case run.LeaseAwaited:
		return fmt.Sprintf("%s waits for the lease of %s", e.Task, b.Holder)
	case run.LeaseWidened:
		return fmt.Sprintf("widen the lease of %s to %s", e.Task, english.List(b.Paths))
	case run.Parked:
		return fmt.Sprintf("park %s: %s", e.Task, b.Why)
	case run.TaskAdded:
		return fmt.Sprintf("add %s (%s, by %s)%s", e.Task, b.Spec.Role, b.By, when(len(b.Spec.Writes) > 0, " to write "+english.List(b.Spec.Writes)))
	case run.TaskEnded:
		return fmt.Sprintf("%s is %s%s", e.Task, b.Phase, when(b.Reason != "", ": "+b.Reason))
	case run.PersonAsked:
		return fmt.Sprintf("ask%s (%s): %s", when(e.Task != "", " about "+string(e.Task)), b.Kind, b.Text)
	case run.ChangeWarning:
		return fmt.Sprintf("warn %s: %s", e.Task, strings.Split(b.Text, "\n")[0])
	case run.Clash:
		return fmt.Sprintf("clash (%s): %s", b.Remedy, b.Text)
	case run.AnswerUnusable:
		return "unusable: " + b.Problem
	case run.AgentPaused:
		return fmt.Sprintf("pause agent %s for %s%s", b.Agent, b.Until.Sub(e.Time), when(b.Announce, ", and notify"))
	case run.AgentResumed:
		return "resume agent " + b.Agent
	case run.QuestionWithdrawn:
		return fmt.Sprintf("withdraw the question (%s)", b.Kind)
	case run.MailDelivered:
		var mail []string
		for _, m := range b.Mail {
			mail = append(mail, "{"+m.From+" "+m.Text+"}")
		}
		return fmt.Sprintf("deliver %v", mail)
	case run.Relayed:
		return when(b.Refusal != "", "to be replied: "+b.Refusal)
	case run.EffectStarted:
		return "call " + b.Call
	case run.FailuresAllowed:
		return "allow failure of " + english.List(b.Gates)
	case run.SandboxRefused:
		return b.String()
	case run.Notice:
		return "notice: " + b.Text
	case run.Ended:
		return fmt.Sprintf("the run is %s%s", b.Status, when(b.Reason != "", ": "+b.Reason))
	}
	return ""
}

func tellReservation(r run.Reservation) string {
	return when(r.Agent != "script", " by "+r.Agent) + when(r.Reserved.Tokens > 0, fmt.Sprint(", reserving ", r.Reserved.Tokens))
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
