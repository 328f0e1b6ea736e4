package acp

import (
	"context"
	"errors"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/run"
)

// initialize performs the ACP handshake, and then enters a session.
func (c *conversation) initialize(ctx context.Context) outcome {
	// The client offers no capabilities, so the program uses its own file access and terminals. All four
	// known programs can.
	hello, err := sdk.SendRequest[sdk.InitializeResponse](c.client.conn, ctx, sdk.AgentMethodInitialize,
		sdk.InitializeRequest{ProtocolVersion: 1, ClientInfo: &sdk.Implementation{Name: "symphony", Version: "1"}})
	if err == nil && hello.ProtocolVersion != 1 {
		err = fmt.Errorf("it speaks version %d of ACP, and Symphony speaks version 1", hello.ProtocolVersion)
	}
	if err != nil {
		return c.failure(ctx, err, "")
	}
	c.capabilities = hello.AgentCapabilities
	return c.enterSession(ctx)
}

// enterSession continues the earlier session or starts a new one, and sets its mode and model.
func (c *conversation) enterSession(ctx context.Context) outcome {
	err := c.loadOrCreate(ctx)
	// The mode is set every time: a program starts in a mode that asks no permissions, and Codex returns to
	// that mode when it loads a session.
	if err == nil && c.launch.mode != "" {
		err = c.client.conn.SendRequestNoResult(ctx, sdk.AgentMethodSessionSetMode,
			sdk.SetSessionModeRequest{SessionId: c.session, ModeId: sdk.SessionModeId(c.launch.mode)})
	}
	if err == nil && c.launch.model != "" {
		err = c.client.conn.SendRequestNoResult(ctx, sdk.AgentMethodSessionSetConfigOption,
			sdk.SetSessionConfigOptionValueId{SessionId: c.session, ConfigId: "model", Value: sdk.SessionConfigValueId(c.launch.model)})
	}
	if err != nil {
		return c.failure(ctx, err, "")
	}
	c.record.opened(c.session, c.continued)
	c.onOpen()
	return outcome{ending: run.Finished}
}

func (c *conversation) loadOrCreate(ctx context.Context) error {
	servers := []sdk.McpServer{}
	if c.team != nil && !c.launch.hasTeam {
		servers = append(servers, sdk.McpServer{Stdio: c.team})
	}
	switch earlier := c.record.takeEarlier(); {
	case earlier.ID == "" || !c.capabilities.LoadSession:
	case earlier.Folder != workspaceDigest(c.req) && !c.sessionCanMove:
		c.record.note("the earlier conversation belongs to another workspace, so this is a new one")
	default:
		err := c.client.conn.SendRequestNoResult(ctx, sdk.AgentMethodSessionLoad,
			sdk.LoadSessionRequest{SessionId: earlier.ID, Cwd: c.req.Place.Dir, McpServers: servers, Meta: c.launch.meta})
		if err == nil {
			c.session, c.continued = earlier.ID, true
			return nil
		}
		c.record.note("the earlier conversation is gone, so this is a new one")
	}
	err := c.create(ctx, servers)
	// On a busy machine OpenCode sometimes fails to create a session. A retry costs nothing.
	if failed, ok := errors.AsType[*sdk.RequestError](err); ok && failed.Code == internalError {
		return c.create(ctx, servers)
	}
	return err
}

func (c *conversation) create(ctx context.Context, servers []sdk.McpServer) error {
	created, err := sdk.SendRequest[sdk.NewSessionResponse](c.client.conn, ctx, sdk.AgentMethodSessionNew,
		sdk.NewSessionRequest{Cwd: c.req.Place.Dir, McpServers: servers, Meta: c.launch.meta})
	c.session, c.continued = created.SessionId, false
	return err
}
