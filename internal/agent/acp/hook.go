package acp

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// mailHooks are Claude Code's settings for running a command after each of its
// own tools. The team's tools bring mail themselves.
func mailHooks(command []string) object {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = quote(word)
	}
	hooks := []object{{"matcher": "^(?!mcp__)", "hooks": []object{{"type": "command", "command": strings.Join(words, " ")}}}}
	return object{"hooks": object{"PostToolUse": hooks, "PostToolUseFailure": hooks}}
}

// ServeHook answers one call of that command with whatever mail returns.
func ServeHook(in io.Reader, out io.Writer, mail func() (string, error)) error {
	var call struct {
		Event    string `json:"hook_event_name"`
		Subagent string `json:"agent_id"`
	}
	if err := json.NewDecoder(in).Decode(&call); err != nil {
		return fmt.Errorf("read the hook's input: %w", err)
	}
	if call.Subagent != "" {
		return nil // It need not pass the mail on.
	}
	text, err := mail()
	if err != nil || text == "" {
		return err
	}
	_, err = out.Write(encode(object{"hookSpecificOutput": object{"hookEventName": call.Event, "additionalContext": text}}))
	return err
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
