package team

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/agent/role"
)

// Model providers accept up to 64 of these characters in a tool's name, and
// agents put a prefix of their own before ours.
var unfitInName = regexp.MustCompile(`[^\w-]`)

const maxToolName = 48

// remoteName is what agents call the tool that the settings call "server.tool".
func remoteName(server, member string) string {
	name := server + "__" + member
	if len(name) <= maxToolName && !unfitInName.MatchString(name) {
		return name
	}
	return fmt.Sprintf("%.*s_%.3x", maxToolName-7, unfitInName.ReplaceAllString(name, "_"), sha256.Sum256([]byte(name)))
}

// remotePrefix begins the name of each of a server's tools.
func remotePrefix(server string) string { return fmt.Sprintf("%.*s", maxToolName-7, server+"__") }

// tools returns those of the server's tools that a list allows.
func (r *remote) tools(ctx context.Context, allowed []string) ([]tool, error) {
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
		tools = append(tools, outside{
			name: remoteName(r.name, t.Name), description: t.Description, schema: schema,
			idempotent: slices.Contains(r.cfg.Idempotent, t.Name), approval: slices.Contains(r.cfg.Approval, t.Name),
			parse: parseObject,
			act: func(ctx context.Context, c *session, args object, _ string, _ ...*os.File) (outcome, error) {
				return r.call(ctx, conn, t.Name, args, time.Duration(c.server.settings.Timeout)), nil
			},
		}.tool())
	}
	return tools, nil
}

// parseObject leaves it to the server to hold arguments to its schema.
func parseObject(data []byte, _ bool) (args object, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // A float would round a long id.
	if !json.Valid(data) || decoder.Decode(&args) != nil {
		return nil, errors.New("the arguments are not a JSON object")
	}
	return args, nil
}

func (r *remote) call(ctx context.Context, conn *connection, name string, args object, timeout time.Duration) outcome {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := conn.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: args})
	if err != nil {
		ended := errors.Is(err, mcp.ErrSessionMissing)
		if ended {
			r.forget(conn) // Now, or a quick second try would meet the same session, and fail in doubt.
		}
		answer, answered := errors.AsType[*jsonrpc.Error](err)
		rejected := ended || answered && answer.Code == jsonrpc.CodeInvalidParams
		return outcome{text: brief.Clip("the tool failed: "+err.Error(), maxResult), failed: true, unsure: !rejected}
	}
	return outcome{text: brief.Clip(agent.ToolText(result), maxResult), failed: result.IsError}
}
