package acp

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// mailHooks returns the settings that make Claude Code run command after each of its own tools. The team's
// tools need no hook, because their results include new mail.
func mailHooks(command []string) object {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = proc.Quote(word)
	}
	hooks := []object{{"matcher": "^(?!mcp__)", "hooks": []object{{"type": "command", "command": strings.Join(words, " ")}}}}
	return object{"hooks": object{"PostToolUse": hooks, "PostToolUseFailure": hooks}}
}

// ServeHook answers one call of Claude Code's mail hook. It reads the hook's input from in, and writes the
// text that mail returns to out.
func ServeHook(in io.Reader, out io.Writer, mail func() (string, error)) error {
	var call struct {
		Event    string `json:"hook_event_name"`
		Subagent string `json:"agent_id"`
	}
	if err := json.NewDecoder(in).Decode(&call); err != nil {
		return fmt.Errorf("read the hook's input: %w", err)
	}
	if call.Subagent != "" {
		return nil // A subagent might not pass the mail on to the main agent.
	}
	text, err := mail()
	if err != nil || text == "" {
		return err
	}
	_, err = out.Write(encode(object{"hookSpecificOutput": object{"hookEventName": call.Event, "additionalContext": text}}))
	return err
}
