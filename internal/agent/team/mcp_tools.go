package team

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/proc/awake"
)

// tools returns those of the server's tools that a list allows.
func (r *mcpServer) tools(ctx context.Context, allowed []string) ([]tool, error) {
	conn, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	var tools []tool
	for _, t := range conn.tools {
		if !role.Grants(allowed, r.name+"."+t.Name) {
			continue
		}
		schema, _ := t.InputSchema.(object)
		tools = append(tools, userTool{
			name: role.MCPToolName(r.name, t.Name), description: t.Description, schema: schema,
			idempotent: slices.Contains(r.cfg.Idempotent, t.Name), approval: slices.Contains(r.cfg.Approval, t.Name),
			parse: parseObject,
			execute: func(ctx context.Context, c *session, args object, _ string, _ ...*os.File) (outcome, error) {
				return r.call(ctx, conn, t.Name, args, time.Duration(c.server.settings.Timeout)), nil
			},
		}.tool())
	}
	return tools, nil
}

// parseObject parses arguments as any JSON object. The server validates them against its schema.
func parseObject(data []byte, _ bool) (args object, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // A float would round a long id.
	if !json.Valid(data) || decoder.Decode(&args) != nil {
		return nil, errors.New("the arguments are not a JSON object")
	}
	return args, nil
}

func (r *mcpServer) call(ctx context.Context, conn *connection, name string, args object, timeout time.Duration) outcome {
	ctx, cancel := awake.WithTimeoutCause(ctx, timeout, noAnswerWithin(timeout))
	defer cancel()
	result, err := conn.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: args})
	if err != nil {
		ended := errors.Is(err, mcp.ErrSessionMissing)
		if ended {
			r.dropConnection(conn) // Drop it now, or a quick retry would use the same session and fail with an uncertain outcome.
		}
		answer, answered := errors.AsType[*jsonrpc.Error](err)
		rejected := ended || answered && answer.Code == jsonrpc.CodeInvalidParams
		return outcome{text: brief.Clip("the tool failed: "+cmp.Or(context.Cause(ctx), err).Error(), maxResult), failed: true, uncertain: !rejected}
	}
	return outcome{text: brief.Clip(agent.ToolText(result), maxResult), failed: result.IsError}
}
