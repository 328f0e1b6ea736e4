package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/model"
	"github.com/symphony/symphony/internal/run"
)

const (
	// maxRoom applies whatever the window: every step pays to read the whole conversation.
	maxRoom       = 150_000
	minRoom       = 4_000
	bytesPerToken = 4
	// maxQuoted is the bytes of one call or result that a summary is written from.
	maxQuoted = 4 << 10
)

// outgrows reports whether the conversation is larger than room, and compacting
// would help: a long prompt alone must not be compacted at every step.
func (c *conversation) outgrows(room int64) bool {
	return c.size() > room && estimate(c.work()) > room/4
}

// size does not rely on the server's count alone, which is low if it drops what does not fit.
func (c *conversation) size() int64 {
	return max(c.Size+estimate(c.Messages[c.Measured:]), estimate(c.Messages))
}

// work is the messages from the model's first reply on, which a summary can replace.
func (c *conversation) work() []model.Message {
	i := slices.IndexFunc(c.Messages, func(m model.Message) bool { return m.From == model.FromModel })
	if i < 0 {
		return nil
	}
	return c.Messages[i:]
}

func estimate(messages []model.Message) int64 {
	total := 0
	for _, m := range messages {
		plain, native := len(m.Text), 0
		for _, call := range m.Calls {
			plain += len(call.Args)
		}
		for _, result := range m.Results {
			plain += len(result.Text)
		}
		for _, part := range m.Native {
			native += len(part)
		}
		total += max(plain, native)
	}
	return int64(total / bytesPerToken)
}

// shrink answers a model that found the conversation too long, sooner than its
// window suggested. If nothing can be taken out, it returns why.
func (t *turn) shrink(ctx context.Context, why error) error {
	if len(t.talk.work()) == 0 {
		return fmt.Errorf("the task's prompt does not fit the model, so choose one with a larger context window: %w", why)
	}
	t.room = min(t.room, max(t.talk.size()*3/4, minRoom))
	return t.compact(ctx)
}

// compact ends a stage: the model's summary replaces all but the prompt and the latest follow-up.
func (t *turn) compact(ctx context.Context) error {
	c := t.talk
	t.note("summarising stage %d of the conversation", c.Stages+1)
	summary, err := t.summarise(ctx, max(int(t.room)*bytesPerToken/2, 2*maxQuoted))
	if err != nil {
		return fmt.Errorf("compact the conversation: %w", err)
	}
	c.Messages, c.Size, c.Measured = c.Messages[:1], 0, 0
	if c.FollowUp != "" {
		c.tell(c.FollowUp)
	}
	c.tell(fmt.Sprintf("<summary>\n%s\n</summary>\n\n%s", summary, prompt("compacted")))
	c.Stages++
	return t.save()
}

// summarise shows the model a record of about limit bytes, or less if that is
// too long. It is plain text, so it fits where the conversation no longer does.
func (t *turn) summarise(ctx context.Context, limit int) (string, error) {
	reply, err := t.ask(ctx, model.Request{
		System:   prompt("compact"),
		Messages: []model.Message{{From: model.FromUser, Text: t.talk.record(limit)}},
	})
	fault, _ := errors.AsType[*model.Error](err)
	summary := strings.TrimSpace(reply.Text)
	switch tooLong := fault != nil && fault.Kind == model.TooLong || reply.Stop == model.WindowFull; {
	case tooLong && limit > maxQuoted:
		return t.summarise(ctx, limit/2)
	case err != nil:
		return "", err
	case summary == "" || reply.Stop == model.Refused:
		return "", end(run.Errored, "the conversation is too long, and the model wrote no summary of it").spoilt()
	}
	return summary, nil
}

func (c *conversation) record(limit int) string {
	var steps strings.Builder
	for i, m := range c.Messages[1:] {
		if m.Text != "" {
			fmt.Fprintf(&steps, "<%s>\n%s\n</%[1]s>\n", m.From, m.Text)
		}
		for _, call := range m.Calls {
			fmt.Fprintf(&steps, "<call tool=%q>\n%s\n</call>\n", call.Tool, clip(call.Args, maxQuoted))
		}
		for _, result := range m.Results {
			if unseen := i+2 == len(c.Messages); !unseen {
				result.Text = clip(result.Text, maxQuoted)
			}
			fmt.Fprintf(&steps, "<result failed=\"%t\">\n%s\n</result>\n", result.Failed, result.Text)
		}
	}
	return fmt.Sprintf("<task>\n%s\n</task>\n<record>\n%s</record>\n\n%s",
		clip(c.Messages[0].Text, limit/4), clip(steps.String(), limit*3/4), prompt("compact_now"))
}
