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
	// maxCompactAt is the size in tokens at which a conversation is compacted, however large the model's
	// window is. Every step pays to read the whole conversation.
	maxCompactAt  = 150_000
	minCompactAt  = 4_000
	bytesPerToken = 4
	// maxQuoted limits each call and each result in the text that is summarised, in bytes.
	maxQuoted = 4 << 10
)

// needsCompaction reports whether the conversation has more than limit tokens, and compacting it would help.
// Compaction keeps the prompt, so a long prompt alone must not trigger it at every step.
func (c *conversation) needsCompaction(limit int64) bool {
	return c.size() > limit && estimateTokens(c.compactable()) > limit/4
}

// size estimates the conversation's tokens. The server's count alone is not enough: it is too low if the
// server drops what does not fit.
func (c *conversation) size() int64 {
	return max(c.MeasuredTokens+estimateTokens(c.Messages[c.MeasuredMessages:]), estimateTokens(c.Messages))
}

// compactable returns the messages that a summary can replace: the model's first reply and all that follow.
func (c *conversation) compactable() []model.Message {
	i := slices.IndexFunc(c.Messages, func(m model.Message) bool { return m.From == model.FromModel })
	if i < 0 {
		return nil
	}
	return c.Messages[i:]
}

func estimateTokens(messages []model.Message) int64 {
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

// compactAfterOverflow handles a model that found the conversation too long sooner than its window
// suggested. It lowers the threshold and compacts. If there is nothing to compact, it returns an error that
// wraps why.
func (t *turn) compactAfterOverflow(ctx context.Context, why error) error {
	if len(t.conversation.compactable()) == 0 {
		return fmt.Errorf("the task's prompt does not fit the model, so choose one with a larger context window: %w", why)
	}
	t.compactAt = min(t.compactAt, max(t.conversation.size()*3/4, minCompactAt))
	return t.compact(ctx)
}

// compact replaces the conversation with the model's summary of it. Only the prompt and the latest follow-up
// are kept.
func (t *turn) compact(ctx context.Context) error {
	c := t.conversation
	t.note("summarising the conversation (summary %d)", c.Compactions+1)
	summary, err := t.summarise(ctx, max(int(t.compactAt)*bytesPerToken/2, 2*maxQuoted))
	if err != nil {
		return fmt.Errorf("compact the conversation: %w", err)
	}
	c.Messages, c.MeasuredTokens, c.MeasuredMessages = c.Messages[:1], 0, 0
	if c.FollowUp != "" {
		c.addUserMessage(c.FollowUp)
	}
	c.addUserMessage(fmt.Sprintf("<summary>\n%s\n</summary>\n\n%s", summary, prompt("compacted")))
	c.Compactions++
	return t.save()
}

// summarise asks the model to summarise the conversation. It sends the conversation as plain text cut to
// about limit bytes, so that it fits when the messages no longer do. If that is still too long, it halves
// the limit.
func (t *turn) summarise(ctx context.Context, limit int) (string, error) {
	reply, err := t.ask(ctx, model.Request{
		System:   prompt("compact"),
		Messages: []model.Message{{From: model.FromUser, Text: t.conversation.plainText(limit)}},
	})
	modelErr, _ := errors.AsType[*model.Error](err)
	summary := strings.TrimSpace(reply.Text)
	switch tooLong := modelErr != nil && modelErr.Kind == model.TooLong || reply.Stop == model.WindowFull; {
	case tooLong && limit > maxQuoted:
		return t.summarise(ctx, limit/2)
	case err != nil:
		return "", err
	case summary == "" || reply.Stop == model.Refused:
		return "", endTurn(run.Errored, "the conversation is too long, and the model wrote no summary of it").discardingConversation()
	}
	return summary, nil
}

// plainText returns the conversation as a prompt for summarising it, cut to about limit bytes. The results
// that the model has not seen yet are not cut one by one.
func (c *conversation) plainText(limit int) string {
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
