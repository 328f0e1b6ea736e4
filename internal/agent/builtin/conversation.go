package builtin

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/model"
)

// conversation is what the model has been told and has said. It is stored as
// SESSION.json in the task's memory.
type conversation struct {
	// Messages begins with the task's prompt.
	Messages []model.Message `json:"messages"`
	// FollowUp is the latest one, which compaction keeps word for word.
	FollowUp string `json:"followUp,omitempty"`
	// Stages counts the compactions.
	Stages int `json:"stages,omitempty"`
	// Setting is a digest of the model, system prompt and tools.
	Setting string `json:"setting"`
	// Size is the server's count of the tokens in the first Measured messages.
	Size     int64 `json:"size,omitempty"`
	Measured int   `json:"measured,omitempty"`

	session, path string
}

// converse continues the conversation that req names, or begins one if that cannot be read.
func converse(req agent.Request) (*conversation, error) {
	c := locate(req.ConversationDir, req.Session)
	if req.Session != "" && c.load() {
		c.closeCalls()
		c.FollowUp = cmp.Or(strings.TrimSpace(req.FollowUp), c.FollowUp)
		c.tell(cmp.Or(strings.TrimSpace(req.FollowUp), prompt("go_on")))
		return c, nil
	}
	images, err := readImages(req.Images)
	if err != nil {
		return nil, err
	}
	c = locate(req.ConversationDir, rand.Text())
	c.tell(cmp.Or(strings.TrimSpace(req.Prompt), prompt("go_on")))
	c.Messages[0].Images = images
	return c, nil
}

// locate returns an empty conversation. Without a memory it is never stored.
func locate(memory, session string) *conversation {
	if memory == "" {
		return &conversation{}
	}
	return &conversation{session: session, path: filepath.Join(memory, filepath.Base(session)+".json")}
}

func (c *conversation) load() bool {
	data, err := os.ReadFile(c.path)
	return err == nil && json.Unmarshal(data, c) == nil &&
		len(c.Messages) > 0 && c.Messages[0].From == model.FromUser && c.Measured >= 0 && c.Measured <= len(c.Messages)
}

func (c *conversation) save() error {
	if c.path == "" {
		return nil
	}
	data, err := json.Marshal(c)
	err = cmp.Or(err, os.MkdirAll(filepath.Dir(c.path), 0o700), os.WriteFile(c.path+".new", data, 0o600))
	if err == nil {
		err = os.Rename(c.path+".new", c.path)
	}
	if err != nil {
		return fmt.Errorf("save the conversation: %w", err)
	}
	return nil
}

func (c *conversation) forget() error { return os.RemoveAll(c.path) }

func (c *conversation) last() *model.Message { return &c.Messages[len(c.Messages)-1] }

func (c *conversation) tell(text string) {
	c.Messages = append(c.Messages, model.Message{From: model.FromUser, Text: text})
}

// hear leaves out a blank reply, which providers send but do not take back.
func (c *conversation) hear(reply model.Reply) {
	if strings.TrimSpace(reply.Text) == "" && len(reply.Calls) == 0 {
		return
	}
	c.Messages = append(c.Messages, reply.Message)
	if reply.ContextTokens > 0 {
		c.Size, c.Measured = reply.ContextTokens, len(c.Messages)
	}
}

func (c *conversation) answer(result model.Result) {
	if c.last().From != model.FromTools {
		c.Messages = append(c.Messages, model.Message{From: model.FromTools})
	}
	c.last().Results = append(c.last().Results, result)
}

// closeCalls answers the calls that a stop or a crash left open. They ran in
// order, so only the first can have begun.
func (c *conversation) closeCalls() {
	open := c.last().Calls
	if answered := len(c.last().Results); answered > 0 && len(c.Messages) > 1 {
		calls := c.Messages[len(c.Messages)-2].Calls
		open = calls[min(answered, len(calls)):]
	}
	text := prompt("interrupted")
	for _, call := range open {
		c.answer(model.Result{CallID: call.ID, Text: text, Failed: true})
		text = prompt("not_run")
	}
}

// adapt readies the conversation for this turn's model, system prompt and tools.
func (c *conversation) adapt(name, system string, tools []model.Tool) {
	setting := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", name, system, tools)))
	if setting != c.Setting {
		c.Setting = setting
		c.dropReasoning()
	}
}

// dropImages reports whether there were any.
func (c *conversation) dropImages() bool {
	first := &c.Messages[0]
	if len(first.Images) == 0 {
		return false
	}
	first.Images, first.Text = nil, first.Text+"\n\n"+prompt("no_images")
	c.dropReasoning()
	return true
}

// dropReasoning must follow any change but an addition: see [model.Message.Native].
func (c *conversation) dropReasoning() {
	for i := range c.Messages {
		c.Messages[i].Native = nil
	}
}
