package acp

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/run"
)

const (
	// maxRefusals bounds how often a turn that a refusal has ended is taken up again.
	maxRefusals = 5
	auditEvery  = 2 * time.Second
)

// conversation is the client's side of one turn: the calls, in order.
type conversation struct {
	req      agent.Request
	launch   launch
	team     *sdk.McpServerStdio
	signIn   string
	payer    string
	link     *link
	record   *record
	onOpen   func()
	portable bool
	// ledger is nil for a program that has none.
	ledger *ledger

	can       sdk.AgentCapabilities
	session   sdk.SessionId
	continued bool
}

// hold takes the turn.
func (c *conversation) hold(ctx context.Context) verdict {
	v := c.open(ctx)
	if v.ending == run.Finished {
		v = c.prompt(ctx)
	}
	// Codex loads a session whose file is gone, and only then finds that it cannot use it.
	if c.continued && v.ending == run.Errored && c.record.startOver() {
		c.record.note("the earlier conversation cannot go on (" + v.detail + "), so this is a new one")
		if v = c.enter(ctx); v.ending == run.Finished {
			v = c.prompt(ctx)
		}
	}
	return v
}

// prompt sets the agent to work, and waits until it is done.
func (c *conversation) prompt(ctx context.Context) verdict {
	prompt, err := c.firstPrompt()
	if err != nil {
		return verdict{run.Denied, err.Error()}
	}
	if c.ledger != nil {
		defer c.audit(ctx)()
	}
	for round := 0; ; round++ {
		if !c.record.beginPrompt() {
			return verdict{ending: run.Stopped}
		}
		result, err := sdk.SendRequest[sdk.PromptResponse](c.link.conn, ctx, sdk.AgentMethodSessionPrompt,
			sdk.PromptRequest{SessionId: c.session, Prompt: prompt})
		reply := c.record.endPrompt(result)
		switch {
		case err != nil:
			return c.failure(ctx, err, reply.lastWords)
		case len(reply.refusals) == 0 || reply.failed:
			return reply.verdict(result.StopReason, c.signIn)
		case round == maxRefusals:
			return verdict{run.Errored, "the agent kept asking for what its role does not allow: " + reply.refusals[0]}
		}
		// Codex and OpenCode end the turn on a refusal, as if a person would say what to do instead.
		prompt = []sdk.ContentBlock{sdk.TextBlock("Symphony refused your last request: " + strings.Join(reply.refusals, "; ") +
			". Nobody is present to approve it, so do not ask again. Go on with the task within these limits, " +
			"and if it cannot be done within them, say so in your final answer.")}
	}
}

func (c *conversation) firstPrompt() ([]sdk.ContentBlock, error) {
	if c.continued {
		return []sdk.ContentBlock{plainText(cmp.Or(c.req.FollowUp, c.req.Prompt))}, nil
	}
	prompt := []sdk.ContentBlock{plainText(c.req.Brief())}
	for _, path := range c.req.Images {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("attach an image: %w", err)
		}
		if kind := http.DetectContentType(data); c.can.PromptCapabilities.Image && strings.HasPrefix(kind, "image/") {
			prompt = append(prompt, sdk.ImageBlock(base64.StdEncoding.EncodeToString(data), kind))
		} else {
			prompt = append(prompt, sdk.TextBlock("This file is attached to the task: "+path))
		}
	}
	return prompt, nil
}

// plainText keeps a prompt from being taken for one of the program's own commands.
func plainText(text string) sdk.ContentBlock {
	if strings.IndexAny(strings.TrimSpace(text), "/$!") == 0 {
		text = "Task:\n" + text
	}
	return sdk.TextBlock(text)
}

// audit reads the program's ledger now and then, and once more when stop is called.
func (c *conversation) audit(ctx context.Context) (stop func()) {
	read := func() {
		// Without the ledger, what the program says over ACP has to do.
		if spent, usd, err := c.ledger.totals(ctx, c.session); err == nil {
			c.record.audited(spent, usd)
		}
	}
	read()
	quit := make(chan struct{})
	go func() {
		for {
			select {
			case <-quit:
				return
			case <-time.After(auditEvery):
				read()
			}
		}
	}()
	return func() {
		quit <- struct{}{}
		read()
	}
}

// failure explains a call that failed.
func (c *conversation) failure(ctx context.Context, err error, lastWords string) verdict {
	if lost := c.link.lost(); lost != nil {
		return verdict{run.Crashed, lost.Error()}
	}
	refused, ok := errors.AsType[*sdk.RequestError](err)
	if !ok {
		return verdict{run.Denied, err.Error()}
	}
	f := faultOf(refused, lastWords)
	if c.ledger != nil && c.session != "" {
		f.status = cmp.Or(f.status, c.ledger.lastStatus(ctx, c.session))
	}
	return f.verdict(c.signIn)
}
