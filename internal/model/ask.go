package model

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// A fault that may pass is tried again here, so that it does not cost a turn.
// The SDKs' own retries are off: they repeat a refusal over money, wait as long
// as a server says, and miss a fault inside a stream.
const (
	maxTries    = 3
	firstPause  = 250 * time.Millisecond
	longestWait = time.Minute
)

// Ask returns the model's reply, and writes its text to progress as it arrives.
// The error is ctx's or an [*Error]. The reply's Usage holds even then, and
// covers every try.
func (m Model) Ask(ctx context.Context, req Request, progress io.Writer) (Reply, error) {
	var spent Usage
	for try := 1; ; try++ {
		reply, err := m.api.reply(ctx, m.card, req, progress)
		spent = spent.plus(reply.Usage)
		if err == nil {
			reply.ContextTokens = reply.Usage.Tokens() + reply.Usage.CacheRead
			reply.From, reply.Usage = FromModel, spent
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{Usage: spent}, ctx.Err()
		}
		fault := m.server.explain(err)
		if !fault.passing || try == maxTries || fault.wait > longestWait {
			return Reply{Usage: spent}, fault
		}
		pause := cmp.Or(fault.wait, firstPause<<(try-1)+rand.N(firstPause))
		fmt.Fprintf(progress, "\n[%v; trying again]\n", fault)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Reply{Usage: spent}, ctx.Err()
		}
	}
}
