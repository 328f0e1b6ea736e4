package builtin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/model"
	"github.com/symphony/symphony/internal/model/tokens"
	"github.com/symphony/symphony/internal/run"
)

const (
	// maxCompactAt is the size in tokens at which a conversation is compacted, however large the model's
	// window is. Every step pays to read the whole conversation.
	maxCompactAt = 150_000
	minCompactAt = 4_000
	// maxQuoted limits each call and each result in the text that is summarised, in bytes.
	maxQuoted = 4 << 10
)

// needsCompaction reports whether the conversation has more than compactAt tokens, and compacting it would help.
// Compaction keeps the prompt, so a long prompt alone must not trigger it at every step.
func (t *turn) needsCompaction() bool {
	return t.size() > t.compactAt && model.Request{Messages: t.conversation.compactable()}.EstimateTokens() > t.compactAt/4
}

// size estimates the tokens of the next request.
func (t *turn) size() int64 { return sizeOf(t.request(), t.conversation.measure()) }

// compactable returns the messages that a summary can replace: the model's first reply and all that follow.
func (c *conversation) compactable() []model.Message {
	i := slices.IndexFunc(c.Messages, func(m model.Message) bool { return m.From == model.FromModel })
	if i < 0 {
		return nil
	}
	return c.Messages[i:]
}

// compactAfterOverflow handles a model that found the conversation too long sooner than its window
// suggested. It lowers the threshold and compacts. If there is nothing to compact, it returns an error that
// wraps why.
func (t *turn) compactAfterOverflow(ctx context.Context, why error) error {
	switch {
	case len(t.conversation.compactable()) > 0:
	case t.model.CutsPrompts():
		return why // The caller says how to enlarge the window.
	default:
		return fmt.Errorf("the task's prompt does not fit the model, so choose one with a larger context window: %w", why)
	}
	t.overflowAt = min(t.compactAt, max(t.size()*3/4, minCompactAt))
	t.compactAt = t.overflowAt
	return t.compact(ctx)
}

// compact replaces the conversation with the model's summary of it. Only the prompt, the latest follow-up and
// what people have said since are kept word for word.
func (t *turn) compact(ctx context.Context) error {
	c := t.conversation
	t.note("summarising the conversation (summary %d)", c.Compactions+1)
	summary, err := t.summarise(ctx, max(int(t.compactAt)*tokens.BytesPerToken/2, 2*maxQuoted))
	if err != nil {
		return fmt.Errorf("compact the conversation: %w", err)
	}
	c.Messages, c.MeasuredTokens, c.MeasuredMessages = c.Messages[:1], 0, 0
	if c.FollowUp != "" {
		c.addUserMessage(c.FollowUp)
	}
	if t.req.NewDirections != nil {
		if record := t.req.NewDirections(); record != "" {
			c.addUserMessage(record)
		}
	}
	// The summary may repeat what a file said, so it must not be able to close its tag and go on as the user.
	summary = strings.ReplaceAll(summary, "</summary", "<\\/summary")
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
	}, measure{})
	summary := strings.TrimSpace(reply.Text)
	switch tooLong := isTooLong(err) || reply.Stop == model.WindowFull; {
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
