package team

import (
	"context"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/run"
)

type approachArgs struct {
	Text  string   `json:"text" required:"true" jsonschema:"What you will change and why, in a few sentences."`
	Paths glob.Set `json:"paths,omitempty" jsonschema:"The paths or patterns that you expect to change, from the root of the repository."`
}

func (c *session) approach(ctx context.Context, a approachArgs) (string, error) {
	decision, err := c.post(ctx, run.ApproachStated{Job: c.Job, Text: a.Text, Paths: a.Paths})
	if stated, _ := firstEvent[run.ApproachStated](decision); len(stated.Clashes) > 0 {
		return "Recorded, but mind these before you write:\n- " + brief.Clip(strings.Join(stated.Clashes, "\n- "), maxResult), err
	}
	return "Recorded. Nothing stands in your way.", err
}

type claimArgs struct {
	Paths glob.Set `json:"paths" required:"true" jsonschema:"Paths or patterns, from the root of the repository."`
	Why   string   `json:"why" required:"true" jsonschema:"Why the task needs them. Reviewers read this."`
}

func (c *session) claim(ctx context.Context, a claimArgs) (string, error) {
	_, err := c.post(ctx, run.LeaseClaimed{Job: c.Job, Paths: a.Paths, Why: a.Why})
	return "Granted: " + english.List(a.Paths), err
}

func (c *session) runGates(ctx context.Context, _ struct{}) (string, error) {
	c.gates.Lock()
	defer c.gates.Unlock()
	report, passed, err := c.RunGates(ctx)
	if report = brief.Clip(report, maxResult); err == nil && !passed {
		return "", run.Refusal(report)
	}
	return report, err
}

type noteArgs struct {
	Text string `json:"text" required:"true" jsonschema:"The decision and its reason."`
}

func (c *session) noteDecision(ctx context.Context, a noteArgs) (string, error) {
	_, err := c.post(ctx, run.DecisionRecorded{Job: c.Job, Text: a.Text})
	return "Recorded. To tell a task that is working now, send it mail.", err
}

type askArgs struct {
	Question string `json:"question" required:"true" jsonschema:"With what you would do, so that a plain yes answers it."`
}

// ask never returns a result: the call is either refused or parked.
func (c *session) ask(ctx context.Context, a askArgs) (string, error) {
	_, err := c.post(ctx, run.AskPerson{Job: c.Job, Text: a.Question})
	return "", err
}

type reportArgs struct {
	Summary      string   `json:"summary" required:"true" jsonschema:"One line. In Conventional Commits form, it becomes the subject of the commit."`
	Why          string   `json:"why,omitempty" jsonschema:"Why you did it this way."`
	Dependencies []string `json:"dependencies,omitempty" jsonschema:"What the work relies on: libraries, settings, other tasks."`
	Risks        []string `json:"risks,omitempty" jsonschema:"What could go wrong, and what you did not verify."`
}

func (c *session) report(ctx context.Context, a reportArgs) (string, error) {
	_, err := c.post(ctx, run.ReportGiven{Job: c.Job, Report: run.Report(a)})
	return "Recorded. End your turn with your final answer.", err
}

type publishArgs struct {
	Topic string `json:"topic" required:"true"`
	Text  string `json:"text,omitempty" jsonschema:"What those who wait need to know."`
}

func (c *session) publish(ctx context.Context, a publishArgs) (string, error) {
	_, err := c.post(ctx, run.TopicPublished{Job: c.Job, Topic: a.Topic, Text: a.Text})
	return "Published.", err
}

type waitForArgs struct {
	Topic string `json:"topic" required:"true"`
}

func (c *session) waitFor(ctx context.Context, a waitForArgs) (string, error) {
	if _, err := c.post(ctx, run.TopicAwaited{Job: c.Job, Topic: a.Topic}); err != nil {
		return "", err
	}
	return c.answerFromState(ctx, func(s *run.State) (string, error) {
		p := s.Topics[a.Topic]
		return fmt.Sprintf("Task %s published:\n%s", p.Task, brief.Quote(a.Topic+"\n"+p.Text)), nil
	})
}
