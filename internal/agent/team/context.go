package team

import (
	"context"
	"strings"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/run"
)

type queryArgs struct {
	Query string `json:"query" required:"true" jsonschema:"The name of a function, type, operation or table; a path; or a few words."`
}

func (c *session) queryContext(ctx context.Context, a queryArgs) (string, error) {
	text, symbols, err := c.Query(ctx, strings.TrimSpace(a.Query))
	if err != nil || text == "" {
		return "Nothing matches. Try other words, or a path.", err
	}
	if c.Checkpoint != nil { // Only the attempt of a task has a Checkpoint function, and only an attempt has a read set.
		_, err = c.post(ctx, run.SymbolsQueried{Job: c.Job, Symbols: symbols})
	}
	return brief.Quote(text), err
}

func (c *session) checkpoint(ctx context.Context, _ struct{}) (string, error) {
	in, err := c.Checkpoint(ctx)
	if err == nil {
		_, err = c.post(ctx, in)
	}
	return "Handed in. Go on: if review finds something that must be fixed, you will get mail.", err
}
