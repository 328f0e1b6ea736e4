package model

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// Ask retries temporary failures, so that they do not cost the task a turn. The SDKs' own retries are off:
// they retry billing errors, wait as long as a server asks, and miss errors inside a stream.
const (
	maxTries    = 3
	firstPause  = 250 * time.Millisecond
	longestWait = time.Minute
)

// Ask returns the model's reply, and writes its text to progress as it arrives. The error is ctx's error or
// an [*Error]. The reply's Usage is valid even with an error, and covers every try.
func (m Model) Ask(ctx context.Context, req Request, progress io.Writer) (Reply, error) {
	var spent Usage
	for try := 1; ; try++ {
		reply, err := m.api.reply(ctx, m.info, req, progress)
		spent = spent.plus(reply.Usage)
		if err == nil {
			reply.ContextTokens = reply.Usage.Tokens() + reply.Usage.CacheRead
			reply.From, reply.Usage = FromModel, spent
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{Usage: spent}, ctx.Err()
		}
		callErr := m.server.asError(err)
		if !callErr.temporary || try == maxTries || callErr.retryAfter > longestWait {
			return Reply{Usage: spent}, callErr
		}
		pause := cmp.Or(callErr.retryAfter, firstPause<<(try-1)+rand.N(firstPause))
		fmt.Fprintf(progress, "\n[%v; trying again]\n", callErr)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Reply{Usage: spent}, ctx.Err()
		}
	}
}
