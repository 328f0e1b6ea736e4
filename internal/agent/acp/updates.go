package acp

import (
	"cmp"
	"errors"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/model/apikey"
)

// maxShown limits the bytes that the transcript shows of a tool's result, or of a line that is not ACP.
const maxShown = 2 << 10

func (r *turnRecord) onMessage() {
	defer r.locked()()
	r.heartbeats++
}

func (r *turnRecord) onOtherOutput(line string) {
	if line = strings.TrimSpace(line); line != "" {
		r.note("not ACP: " + agent.Tail(line, maxShown))
	}
}

func (r *turnRecord) onUpdate(n sdk.SessionNotification) {
	defer r.locked()()
	if r.phase < prompting && n.Update.UsageUpdate != nil {
		r.meter.updateBeforePrompt(*n.Update.UsageUpdate)
	}
	if r.phase != prompting && r.phase != stopping || n.SessionId != r.session {
		return
	}
	switch u := n.Update; {
	case u.AgentMessageChunk != nil && u.AgentMessageChunk.Content.Text != nil:
		r.onMessageChunk(*u.AgentMessageChunk)
	case u.AgentThoughtChunk != nil && u.AgentThoughtChunk.Content.Text != nil:
		r.onThoughtChunk(*u.AgentThoughtChunk)
	case u.ToolCall != nil:
		r.markActed()
		r.message.close()
		r.track(asUpdate(*u.ToolCall))
	case u.ToolCallUpdate != nil && r.calls[u.ToolCallUpdate.ToolCallId] != nil:
		c := u.ToolCallUpdate
		r.track(sdk.ToolCallUpdate{
			ToolCallId: c.ToolCallId, Title: c.Title, Kind: c.Kind, Status: c.Status,
			Locations: c.Locations, Content: c.Content, RawInput: c.RawInput, RawOutput: c.RawOutput, Meta: c.Meta,
		})
	case u.UsageUpdate != nil:
		r.meter.update(*u.UsageUpdate)
		if state, ok := u.UsageUpdate.Meta["_claude/rateLimit"]; ok {
			r.provider.limitEnds = claudeLimitEnd(gjson.ParseBytes(state))
		}
	case u.SessionInfoUpdate != nil:
		meta, _ := u.SessionInfoUpdate.Meta.Value()
		r.onCodexInfo(gjson.ParseBytes(meta["codex"]))
	}
	r.save()
}

func (r *turnRecord) onMessageChunk(chunk sdk.SessionUpdateAgentMessageChunk) {
	text := chunk.Content.Text.Text
	r.transcript.stream("", text)
	// Gemini starts a message again when it retries.
	if string(chunk.Meta["reset"]) == "true" {
		r.message.close()
	}
	r.message.add(chunk.MessageId, text)
	r.addText(text)
	if strings.TrimSpace(text) != "" {
		r.markActed()
	}
}

func (r *turnRecord) onThoughtChunk(chunk sdk.SessionUpdateAgentThoughtChunk) {
	text := chunk.Content.Text.Text
	if next, ok := geminiRetry(text); ok {
		r.noteRetry(next)
	} else if string(chunk.Meta["retry"]) != "true" { // Gemini CLI marks the start of the retry with another thought.
		r.transcript.stream("(thinking) ", text)
		r.addText(text)
	}
}

func (r *turnRecord) addText(text string) {
	r.meter.traffic.addText(len(text))
	r.provider.retry = nil
}

func (r *turnRecord) onCodexInfo(info gjson.Result) {
	if info.Get("threadStatus.type").Str == "systemError" {
		// The error follows as a message. What the agent said before must not be taken for it.
		r.reply.failed, r.message = true, lastMessage{}
	}
	if next, ok := codexRetry(info.Get("error")); ok {
		r.noteRetry(next)
	}
}

func (r *turnRecord) onClaudeNotice(message gjson.Result) {
	defer r.locked()()
	if next, ok := claudeRetry(message); ok {
		r.noteRetry(next)
	} else if state := message.Get("rate_limit_info"); state.Exists() {
		r.provider.limitEnds = claudeLimitEnd(state)
	}
}

func (r *turnRecord) onRetry(next retry) {
	defer r.locked()()
	r.noteRetry(next)
}

func (r *turnRecord) noteRetry(next retry) {
	if r.phase != prompting {
		return
	}
	if r.provider.retry == nil || r.provider.retry.text != next.text {
		r.transcript.line("[trying again: " + agent.Tail(next.text, maxShown) + "]")
	}
	r.provider.retry = &next
	r.provider.retries++
}

// onCall records the present state of a call that passes through the key proxy.
func (r *turnRecord) onCall(call apikey.Call) {
	defer r.locked()()
	before := r.meter.calls.Update(call)
	r.provider.onCall(before, call)
	if call.Received > before.Received {
		r.heartbeats++
	}
	if call.Ended {
		r.save()
	}
}

func (r *turnRecord) markActed() {
	r.hasBrief, r.agentActed, r.reply.acted, r.reply.refusals = true, true, true, nil
}

// track applies an update to its tool call, and shows the call and its result in the transcript.
func (r *turnRecord) track(u sdk.ToolCallUpdate) *toolCall {
	call := r.calls[u.ToolCallId]
	if call == nil {
		call = &toolCall{}
		r.calls[u.ToolCallId] = call
		r.meter.traffic.addReply()
		r.provider.onToolCall()
	}
	call.merge(u)
	status, _ := u.Status.Value()
	over := status == sdk.ToolCallStatusCompleted || status == sdk.ToolCallStatusFailed
	// A pending call is not shown yet, because its title is only a placeholder.
	if over || status == sdk.ToolCallStatusInProgress {
		r.transcript.call(call)
	}
	if over {
		delete(r.calls, u.ToolCallId)
		if r.phase == stopping && status == sdk.ToolCallStatusFailed {
			r.transcript.cutOff(call.printed)
		} else {
			r.transcript.result(u, call.printed)
		}
		r.meter.traffic.addResult(call.arguments, call.output)
	}
	return call
}

func (r *turnRecord) onPermissionRequest(request sdk.RequestPermissionRequest) sdk.RequestPermissionOutcome {
	defer r.locked()()
	if r.phase != prompting {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	r.hasBrief, r.agentActed, r.reply.acted = true, true, true
	call := r.track(request.ToolCall)
	r.transcript.call(call)

	refusal := permit(r.req.Policy, call.action(r.req.Place.Dir, r.req.Policy.LongTextDir))
	outcome, allowed := chooseOption(request.Options, refusal == nil)
	if !allowed {
		refusal = cmp.Or(refusal, errors.New("it could not be allowed just once"))
		r.reply.refusals = append(r.reply.refusals, refusal.Error())
		r.transcript.line("  refused: " + refusal.Error())
		delete(r.calls, request.ToolCall.ToolCallId)
		r.meter.traffic.addResult(call.arguments, 0)
	}
	r.save()
	return outcome
}

func asUpdate(c sdk.SessionUpdateToolCall) sdk.ToolCallUpdate {
	return sdk.ToolCallUpdate{
		ToolCallId: c.ToolCallId, Title: sdk.PatchSet(c.Title), Kind: sdk.PatchSet(c.Kind), Status: sdk.PatchSet(c.Status),
		Locations: sdk.PatchSet(c.Locations), Content: sdk.PatchSet(c.Content), RawInput: sdk.PatchSet(c.RawInput),
		RawOutput: sdk.PatchSet(c.RawOutput), Meta: sdk.PatchSet(c.Meta),
	}
}

// lastMessage puts together the latest of a program's messages from its chunks.
type lastMessage struct {
	text []byte
	id   sdk.MessageId
	// closed means that the next text begins a new message.
	closed bool
}

func (m *lastMessage) close() { m.closed = true }

func (m *lastMessage) add(id *sdk.MessageId, text string) {
	if id != nil && *id != m.id {
		m.id, m.closed = *id, true
	}
	if m.closed {
		if strings.TrimSpace(text) == "" {
			return
		}
		m.text, m.closed = m.text[:0], false
	}
	if m.text = append(m.text, text...); len(m.text) > 2*agent.MaxOutput {
		m.text = []byte(m.String())
	}
}

func (m *lastMessage) String() string { return agent.Tail(string(m.text), agent.MaxOutput) }
