package model

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Request is all that a model is shown. Providers cache by exact prefix, so
// keep the order of Tools, and only append to Messages.
type Request struct {
	System   string
	Tools    []Tool
	Messages []Message
}

// Tool is something that a model may call.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage
}

// Message is a prompt, a model's reply, or the results of that reply's calls.
type Message struct {
	From    Sender   `json:"from"`
	Text    string   `json:"text,omitempty"`
	Images  []Image  `json:"images,omitempty"`
	Calls   []Call   `json:"calls,omitempty"`
	Results []Result `json:"results,omitempty"`
	// Native is a reply in its provider's own form, reasoning included, and is
	// sent in place of Text and Calls. Providers refuse it unless the model, and
	// all that came before it in the request, are unchanged.
	Native []json.RawMessage `json:"native,omitempty"`
}

// Sender is who a message is from.
type Sender string

// The senders.
const (
	FromUser  Sender = "user"  // Text and Images
	FromModel Sender = "model" // Text and Calls
	FromTools Sender = "tools" // Results
)

// Image is a picture in a prompt.
type Image struct {
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
}

func (i Image) base64() string  { return base64.StdEncoding.EncodeToString(i.Data) }
func (i Image) dataURL() string { return "data:" + i.MediaType + ";base64," + i.base64() }

// Call is a model's use of a tool.
type Call struct {
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Args is as the model wrote it, and so may not be JSON.
	Args string `json:"args"`
}

// object returns arguments that can be sent back: servers refuse a whole
// conversation over one call whose arguments are not an object.
func (c Call) object() string {
	if json.Valid([]byte(c.Args)) && strings.HasPrefix(strings.TrimSpace(c.Args), "{") {
		return c.Args
	}
	return "{}"
}

// Result answers a call.
type Result struct {
	CallID string `json:"callId"`
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
}

// marked is for APIs that have no field to say that a call failed.
func (r Result) marked() string {
	if r.Failed {
		return "Error: " + r.Text
	}
	return r.Text
}

// Reply is what came of asking a model.
type Reply struct {
	Message
	Stop Stop
	// Usage is zero if the server did not say, and so is Size: the tokens in
	// the conversation, this reply included.
	Usage         Usage
	ContextTokens int64
}

// Stop is why a reply ends.
type Stop int

// The ends of a reply.
const (
	Complete   Stop = iota // the model has answered, or waits for its calls
	CutOff                 // it reached the limit on output; its last call may be partial
	WindowFull             // it was cut off because the conversation fills the context window
	Refused                // the model or a filter declined; Text may say why
)

// Usage counts tokens. No token is in two fields.
type Usage struct {
	Input, Output, CacheWrite, CacheRead int64
}

// The providers' prices for the cache, as multiples of that for input. Writes
// last five minutes at Anthropic. OpenAI reports writes only where it bills them.
const (
	cacheWriteRate = 1.25
	cacheReadRate  = 0.1
)

// Tokens is input plus output, without cache reads.
func (u Usage) Tokens() int64 { return u.Input + u.CacheWrite + u.Output }

// USD is the cost at these prices for a million tokens.
func (u Usage) USD(input, output float64) float64 {
	weighted := float64(u.Input) + cacheWriteRate*float64(u.CacheWrite) + cacheReadRate*float64(u.CacheRead)
	return (weighted*input + float64(u.Output)*output) / 1e6
}

func (u Usage) plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheWrite + v.CacheWrite, u.CacheRead + v.CacheRead}
}
