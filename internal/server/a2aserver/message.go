package a2aserver

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

func refusal(kind error, format string, args ...any) error {
	return a2a.NewError(kind, fmt.Sprintf(format, args...))
}

// receive starts a run or, for a message to a task, steers that run.
func (s server) receive(ctx context.Context, m *a2a.Message) (*store.Log, error) {
	if m == nil || m.ID == "" || len(m.Parts) == 0 || slices.Contains(m.Parts, nil) {
		return nil, refusal(a2a.ErrInvalidParams, `give a "message" with a "messageId" and "parts"`)
	}
	if m.TaskID == "" {
		return s.start(ctx, m)
	}
	log, err := s.find(ctx, m.TaskID)
	if err != nil {
		return nil, err
	}
	if m.ContextID != "" && m.ContextID != contextOf(log) {
		return nil, refusal(a2a.ErrInvalidParams, "task %s is in the context %q", log.ID, contextOf(log))
	}
	return log, s.steer(ctx, log, m)
}

// read returns a message's text and files, and fills in data from its data parts.
func read[T any](m *a2a.Message, data *T) (text string, files []app.File, err error) {
	var texts []string
	for _, part := range m.Parts {
		switch content := part.Content.(type) {
		case a2a.Text:
			texts = append(texts, string(content))
		case a2a.Raw:
			files = append(files, app.File{Name: cmp.Or(part.Filename, "image"), Data: content})
		case a2a.Data:
			keys, _ := content.Value.(map[string]any)
			if confirm, given := keys["confirm"]; given && confirm == nil { // The decoder would read it as false.
				return "", nil, refusal(a2a.ErrInvalidParams, `the data part: "confirm" has no value; give it true or false, or remove the key`)
			}
			encoded, _ := json.Marshal(content.Value) // It came out of JSON.
			decoder := json.NewDecoder(bytes.NewReader(encoded))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(data); err != nil {
				return "", nil, refusal(a2a.ErrInvalidParams, "the data part: %v", err)
			}
		default:
			return "", nil, refusal(a2a.ErrUnsupportedContentType, "no URL is fetched: send a file's bytes")
		}
	}
	return strings.TrimSpace(strings.Join(texts, "\n\n")), files, nil
}

// options is the data part of a message that starts a run.
type options struct {
	Plan     json.RawMessage `json:"plan"`
	Workflow string          `json:"workflow"`
	Base     string          `json:"base"`
	Confirm  bool            `json:"confirm"`
}

// digest identifies a message, so that sending it again has no further effect.
func digest(m *a2a.Message) string {
	encoded, _ := json.Marshal(m) // It came out of JSON.
	return fmt.Sprintf("a2a-%.6x", sha256.Sum256(encoded))
}

// start derives the run's id from the message, so that a repeated message starts no second run.
func (s server) start(ctx context.Context, m *a2a.Message) (*store.Log, error) {
	id := digest(m)
	if log, err := s.find(ctx, a2a.TaskID(id)); !errors.Is(err, a2a.ErrTaskNotFound) {
		return log, err
	}
	var o options
	goal, images, err := read(m, &o)
	if err != nil {
		return nil, err
	}
	request := app.Request{ID: run.ID(id), Goal: goal, Attachments: images, Workflow: o.Workflow, Base: o.Base, Confirm: o.Confirm, PersonAtHand: true}
	if o.Plan != nil {
		request.Plan = &app.File{Name: "plan", Data: o.Plan}
	} else if goal == "" {
		return nil, refusal(a2a.ErrInvalidParams, `there is nothing to do: send a goal as text, or a data part with a "plan"`)
	}
	if _, err := s.host.Start(ctx, request); err != nil {
		return nil, refusal(a2a.ErrInvalidParams, "%v", err)
	}
	log, err := s.find(ctx, a2a.TaskID(id))
	if err == nil && m.ContextID != "" {
		err = cmp.Or(os.MkdirAll(filepath.Dir(contextFile(log)), 0o700), os.WriteFile(contextFile(log), []byte(m.ContextID), 0o600))
	}
	return log, err
}
