package acp

import (
	"cmp"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/agent"
)

// transcript writes a turn for a person to read.
type transcript struct {
	to  io.Writer
	err error
	// midLine is set if the last line is unfinished. label names the stream that the line belongs to.
	midLine bool
	label   string
}

func (t *transcript) write(text string) {
	if t.to != nil && t.err == nil && text != "" {
		_, t.err = io.WriteString(t.to, text)
		t.midLine = !strings.HasSuffix(text, "\n")
	}
}

// stream appends text to the current stream if that has the same label. Otherwise it starts a new line with
// the label.
func (t *transcript) stream(label, text string) {
	if label != t.label {
		t.endLine()
		t.write(label)
	}
	t.label = label
	t.write(text)
}

func (t *transcript) endLine() {
	if t.label = ""; t.midLine {
		t.write("\n")
	}
}

func (t *transcript) line(text string) {
	t.endLine()
	t.write(text + "\n")
}

// call shows a tool call, once.
func (t *transcript) call(c *toolCall) {
	if c.shown {
		return
	}
	c.shown = true
	title := cmp.Or(c.title, string(c.kind))
	if paths := slices.Concat(c.diffs, c.locations); c.kind == sdk.ToolKindEdit && len(paths) > 0 && !strings.Contains(title, filepath.Base(paths[0])) {
		title += " " + paths[0]
	}
	t.line("> " + agent.Tail(title, maxShown))
}

// result shows a tool's result: its content, or else what it printed, or else its raw output.
func (t *transcript) result(u sdk.ToolCallUpdate, printed string) {
	if status, _ := u.Status.Value(); status == sdk.ToolCallStatusFailed {
		t.line("  failed")
	}
	contents, _ := u.Content.Value()
	text := cmp.Or(textOf(contents), printed)
	if raw, _ := u.RawOutput.Value(); text == "" && json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	t.output(text)
}

// cutOff shows the end of a call that was under way when Symphony stopped the turn, as it does after an agent's
// question. It leaves out the program's own result, which would say that the user has rejected the call.
func (t *transcript) cutOff(printed string) {
	t.line("  ended with the turn")
	t.output(printed)
}

func (t *transcript) output(text string) {
	if text = strings.TrimSpace(agent.Tail(text, maxShown)); text != "" {
		t.line("  " + strings.ReplaceAll(text, "\n", "\n  "))
	}
}

// textOf returns the text in the content of a tool call.
func textOf(contents []sdk.ToolCallContent) (text string) {
	for _, content := range contents {
		if content.Content != nil && content.Content.Content.Text != nil {
			text += content.Content.Content.Text.Text + "\n"
		}
	}
	return text
}
