package delivery

import (
	"errors"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
)

// A person is asked once something has failed this many times in a row. The first tries mend a race with
// another writer. The tries of an outage take about a quarter of an hour: see [backoff].
const (
	askAfterRefusals = 3
	askAfterOutages  = 11
)

// needsPerson reports whether more tries are unlikely to mend a failure. failures includes the one with err.
func needsPerson(err error, failures int) bool {
	return failures >= askAfterOutages || failures >= askAfterRefusals && !isOutage(err)
}

func isOutage(err error) bool {
	_, ok := errors.AsType[Outage](err)
	return ok || git.IsOutage(err)
}

// asks reports whether the run has an open question of a kind.
func (v *runView) asks(kind run.QuestionKind) bool {
	return v != nil && slices.ContainsFunc(v.Questions, func(q run.Question) bool { return q.Kind == kind })
}

// knowsOf reports whether the run has an obstacle of a kind that is open or skipped.
func (v *runView) knowsOf(kind run.QuestionKind) bool {
	return v != nil && (v.asks(kind) || v.Obstacles[kind].Skipped)
}

func hasObstacle(questions []run.Question) bool {
	return slices.ContainsFunc(questions, func(q run.Question) bool { return q.Kind.IsObstacle() })
}

// answerRule passes on the answers to obstacles. Unlike other commands, they count after the work has ended, and
// come before the step that keeps failing.
func (s itemState) answerRule() step {
	if s.run == nil || !hasObstacle(s.run.Questions) {
		return nil
	}
	for _, c := range s.commands() {
		answer, _ := c.input(s.run.Status).(run.Answer)
		if answer.Task == "" && (answer.Verb == run.Retry || answer.Verb == run.Skip) && s.awaitsRelay(c) {
			return postInput{run.Relayed{Key: c.ID, From: c.By.Name, Input: answer}}
		}
	}
	return nil
}

// feedbackLimitRule keeps a question open while there is feedback that no round may take.
func (s itemState) feedbackLimitRule() step {
	if s.run == nil || s.pull == nil {
		return nil
	}
	limited := s.settings.Rounds > 0 && s.roundLimitReached() && !s.pullClosed() && !s.Withdrawn
	switch waiting := len(s.newFeedback()) > 0; {
	case !limited && s.run.knowsOf(run.FeedbackLimit), !waiting && s.run.asks(run.FeedbackLimit):
		return postInput{run.QuestionWithdrawn{Kind: run.FeedbackLimit}}
	case limited && waiting && s.unattended && s.run.done() && s.pullAtHead() && !s.run.knowsOf(run.FeedbackLimit):
		return askPerson{Kind: run.FeedbackLimit, Text: fmt.Sprintf(
			"there is more feedback after %s of changes, which is the limit: retry allows as many again, and skip leaves the feedback to people",
			english.Count(s.run.Rounds, "round"))}
	}
	return nil
}

// afterMergeRule keeps a question open while the afterMerge command has failed, and acts on the answer.
func (s itemState) afterMergeRule() step {
	if s.run == nil || !s.unattended {
		return nil
	}
	switch history := s.run.Obstacles[run.AfterMergeFailed]; {
	case s.AfterMergeFailure == "":
		if s.run.asks(run.AfterMergeFailed) {
			return postInput{run.QuestionWithdrawn{Kind: run.AfterMergeFailed}}
		}
	case history.Skipped, s.deployedLater, s.relabelled() && s.ticket.asksForWork():
		return forgetAfterMergeFailure{}
	case history.Retries > s.AfterMergeRetries:
		return retryAfterMerge{}
	case !s.run.asks(run.AfterMergeFailed):
		return askAboutAfterMerge{}
	}
	return nil
}

// heldByUntrustedEdit reports whether a server would start the ticket's run, if a stranger had not edited the ticket.
func (s itemState) heldByUntrustedEdit() bool {
	return s.unattended && s.Open && !s.Withdrawn && s.run == nil && s.ticket != nil && !s.ticket.textTrusted()
}
