package team

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

type sendArgs struct {
	To   plan.ID `json:"to" required:"true" jsonschema:"The id of a task that has not finished."`
	Text string  `json:"text" required:"true"`
}

func (c *session) send(ctx context.Context, a sendArgs) (string, error) {
	_, err := c.post(ctx, run.SendMail{Job: c.Job, To: a.To, Text: a.Text})
	return "Sent.", err
}

type inboxArgs struct {
	Number int `json:"number,omitempty" jsonschema:"To read one earlier message in full: its number, from 1."`
}

// inbox returns new mail. It also repeats the mail that was added to the results of other tools, because a
// script that waits for an answer may have discarded those results.
func (c *session) inbox(ctx context.Context, a inboxArgs) (string, error) {
	if a.Number != 0 {
		return c.reread(ctx, a.Number)
	}
	if _, err := c.collect(ctx); err != nil {
		return "", err
	}
	c.mu.Lock()
	mail := c.inboxMail
	c.inboxMail = nil
	c.mu.Unlock()
	text, err := c.show(ctx, mail)
	return cmp.Or(text, "No new mail."), err
}

func (c *session) reread(ctx context.Context, number int) (string, error) {
	return c.answerFromState(ctx, func(s *run.State) (string, error) {
		t := s.Task(c.Task)
		if number < 1 || number > len(t.Mail) {
			return "", refuse("there is no message %d: the task has had %d", number, len(t.Mail))
		}
		m := t.Mail[number-1]
		return brief.Mail(t, []run.MailSent{{From: m.From, Text: m.Text, About: m.About}}, c.Mark, c.Inbox), nil
	})
}

// withMail adds the caller's new mail to a result.
func (c *session) withMail(ctx context.Context, result string) (string, error) {
	mail, err := c.newMail(ctx)
	if err != nil || mail == "" {
		return result, err
	}
	return strings.TrimRight(result, "\n") + "\n\n" + mail, nil
}

func (c *session) newMail(ctx context.Context) (string, error) {
	var text string
	fresh, err := c.collect(ctx)
	if err == nil && len(fresh) > 0 {
		text, err = c.show(ctx, fresh)
	}
	if err == nil && c.Notices != nil {
		text = strings.TrimSpace(text + "\n\n" + c.Notices())
	}
	return text, err
}

// collect returns the mail that the caller has not been shown, and marks it as delivered. If the caller has
// disconnected, it collects nothing, because that mail would be lost.
func (c *session) collect(ctx context.Context) ([]run.MailSent, error) {
	select {
	case <-ctx.Done():
		return nil, nil
	default:
	}
	decision, err := c.record(ctx, run.CollectMail{Job: c.Job})
	if _, hasNoInbox := errors.AsType[run.Refusal](err); hasNoInbox || errors.Is(err, run.ErrLate) {
		return nil, nil
	}
	delivered, _ := firstEvent[run.MailDelivered](decision)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inboxMail = append(c.inboxMail, delivered.Mail...)
	return delivered.Mail, err
}

func (c *session) show(ctx context.Context, mail []run.MailSent) (string, error) {
	return c.answerFromState(ctx, func(s *run.State) (string, error) { return brief.Mail(s.Task(c.Task), mail, c.Mark, c.Inbox), nil })
}
