package acp

import (
	"context"
	"errors"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/run"
)

// open shakes hands, and enters a session.
func (c *conversation) open(ctx context.Context) verdict {
	// No capability is offered: a program then uses its own files and terminals, and all four can.
	hello, err := sdk.SendRequest[sdk.InitializeResponse](c.link.conn, ctx, sdk.AgentMethodInitialize,
		sdk.InitializeRequest{ProtocolVersion: 1, ClientInfo: &sdk.Implementation{Name: "symphony", Version: "1"}})
	if err == nil && hello.ProtocolVersion != 1 {
		err = fmt.Errorf("it speaks version %d of ACP, and Symphony speaks version 1", hello.ProtocolVersion)
	}
	if err != nil {
		return c.failure(ctx, err, "")
	}
	c.can = hello.AgentCapabilities
	return c.enter(ctx)
}

// enter continues the earlier session or starts a new one, and sets it up.
func (c *conversation) enter(ctx context.Context) verdict {
	err := c.loadOrCreate(ctx)
	// A program starts in a mode that asks nothing, and Codex returns to it on loading.
	if err == nil && c.launch.mode != "" {
		err = c.link.conn.SendRequestNoResult(ctx, sdk.AgentMethodSessionSetMode,
			sdk.SetSessionModeRequest{SessionId: c.session, ModeId: sdk.SessionModeId(c.launch.mode)})
	}
	if err == nil && c.launch.model != "" {
		err = c.link.conn.SendRequestNoResult(ctx, sdk.AgentMethodSessionSetConfigOption,
			sdk.SetSessionConfigOptionValueId{SessionId: c.session, ConfigId: "model", Value: sdk.SessionConfigValueId(c.launch.model)})
	}
	if err != nil {
		return c.failure(ctx, err, "")
	}
	c.record.opened(c.session, c.continued)
	c.onOpen()
	return verdict{ending: run.Finished}
}

func (c *conversation) loadOrCreate(ctx context.Context) error {
	servers := []sdk.McpServer{}
	if c.team != nil && !c.launch.hasTeam {
		servers = append(servers, sdk.McpServer{Stdio: c.team})
	}
	switch earlier := c.record.takeEarlier(); {
	case earlier.ID == "" || !c.can.LoadSession:
	case earlier.Folder != folderOf(c.req) && !c.portable:
		c.record.note("the earlier conversation belongs to another workspace, so this is a new one")
	default:
		err := c.link.conn.SendRequestNoResult(ctx, sdk.AgentMethodSessionLoad,
			sdk.LoadSessionRequest{SessionId: earlier.ID, Cwd: c.req.Place.Dir, McpServers: servers, Meta: c.launch.meta})
		if err == nil {
			c.session, c.continued = earlier.ID, true
			return nil
		}
		c.record.note("the earlier conversation is gone, so this is a new one")
	}
	err := c.create(ctx, servers)
	// On a busy machine OpenCode now and then fails in this, and asking again costs nothing.
	if failed, ok := errors.AsType[*sdk.RequestError](err); ok && failed.Code == internalError {
		return c.create(ctx, servers)
	}
	return err
}

func (c *conversation) create(ctx context.Context, servers []sdk.McpServer) error {
	created, err := sdk.SendRequest[sdk.NewSessionResponse](c.link.conn, ctx, sdk.AgentMethodSessionNew,
		sdk.NewSessionRequest{Cwd: c.req.Place.Dir, McpServers: servers, Meta: c.launch.meta})
	c.session, c.continued = created.SessionId, false
	return err
}
