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
	req    agent.Request
	launch launch
	team   *sdk.McpServerStdio
	signIn string
	link   *link
	record *record
	onOpen func()

	session              sdk.SessionId
	continued, seesImage bool
}

// hold takes the turn.
func (c *conversation) hold(ctx context.Context) verdict {
	if v := c.open(ctx); v.ending != run.Finished {
		return v
	}
	prompt, err := c.firstPrompt()
	if err != nil {
		return verdict{run.Denied, err.Error()}
	}
	if c.launch.ledger != nil {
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

// open shakes hands, and continues the earlier session or starts a new one.
func (c *conversation) open(ctx context.Context) verdict {
	if err := c.openSession(ctx); err != nil {
		return c.failure(ctx, err, "")
	}
	// A program starts in a mode that asks nothing, and Codex returns to it on loading.
	if c.launch.mode != "" {
		err := c.link.conn.SendRequestNoResult(ctx, sdk.AgentMethodSessionSetMode,
			sdk.SetSessionModeRequest{SessionId: c.session, ModeId: sdk.SessionModeId(c.launch.mode)})
		if err != nil {
			return c.failure(ctx, err, "")
		}
	}
	if c.launch.model != "" {
		err := c.link.conn.SendRequestNoResult(ctx, sdk.AgentMethodSessionSetConfigOption,
			sdk.SetSessionConfigOptionValueId{SessionId: c.session, ConfigId: "model", Value: sdk.SessionConfigValueId(c.launch.model)})
		if err != nil {
			return c.failure(ctx, err, "")
		}
	}
	c.record.opened(c.session, c.continued)
	c.onOpen()
	return verdict{ending: run.Finished}
}

func (c *conversation) openSession(ctx context.Context) error {
	// No capability is offered: a program then uses its own files and terminals, and all four can.
	hello, err := sdk.SendRequest[sdk.InitializeResponse](c.link.conn, ctx, sdk.AgentMethodInitialize,
		sdk.InitializeRequest{ProtocolVersion: 1, ClientInfo: &sdk.Implementation{Name: "symphony", Version: "1"}})
	if err != nil {
		return err
	}
	if hello.ProtocolVersion != 1 {
		return fmt.Errorf("it speaks version %d of ACP, and Symphony speaks version 1", hello.ProtocolVersion)
	}
	c.seesImage = hello.AgentCapabilities.PromptCapabilities.Image
	servers := []sdk.McpServer{}
	if c.team != nil && !c.launch.hasTeam {
		servers = append(servers, sdk.McpServer{Stdio: c.team})
	}

	if earlier := c.record.takeEarlier(); earlier != "" && hello.AgentCapabilities.LoadSession {
		err := c.link.conn.SendRequestNoResult(ctx, sdk.AgentMethodSessionLoad,
			sdk.LoadSessionRequest{SessionId: earlier, Cwd: c.req.Place.Dir, McpServers: servers, Meta: c.launch.meta})
		if err == nil {
			c.session, c.continued = earlier, true
			return nil
		}
		c.record.note("the earlier conversation is gone, so this is a new one")
	}
	created, err := sdk.SendRequest[sdk.NewSessionResponse](c.link.conn, ctx, sdk.AgentMethodSessionNew,
		sdk.NewSessionRequest{Cwd: c.req.Place.Dir, McpServers: servers, Meta: c.launch.meta})
	c.session = created.SessionId
	return err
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
		if kind := http.DetectContentType(data); c.seesImage && strings.HasPrefix(kind, "image/") {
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
		if spent, usd, err := c.launch.ledger.totals(ctx, c.session); err == nil {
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
	if c.launch.ledger != nil && c.session != "" {
		f.status = cmp.Or(f.status, c.launch.ledger.lastStatus(ctx, c.session))
	}
	return f.verdict(c.signIn)
}
