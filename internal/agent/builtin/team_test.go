package builtin_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/agenttest"
	"github.com/symphony/symphony/internal/run"
)

func serveTeam() {
	server := mcp.NewServer(&mcp.Implementation{Name: "team"}, &mcp.ServerOptions{PageSize: 2})
	add := func(name string, result mcp.CallToolResult, err error) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type": "object"}`)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				if name == "die" {
					fmt.Fprintln(os.Stderr, "last words")
					os.Exit(1)
				}
				return &result, err
			})
	}
	text := func(s string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: s}} }
	add("shell", mcp.CallToolResult{Content: text("the user's own")}, nil)
	add("db.schema", mcp.CallToolResult{StructuredContent: args{"tables": 2}}, nil)
	add("picture", mcp.CallToolResult{Content: append(text("See:"), &mcp.ImageContent{MIMEType: "image/png", Data: []byte("png")})}, nil)
	add("claim", mcp.CallToolResult{Content: text("held by api"), IsError: true}, nil)
	add("reject", mcp.CallToolResult{}, errors.New("give a path"))
	add("die", mcp.CallToolResult{}, nil)
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func TestTeamTools(t *testing.T) {
	t.Parallel()
	r := newRig(t, "openai")
	r.req.Policy, r.req.TeamCommand = agent.Policy{}, []string{os.Args[0], asTeam}
	r.try(
		use{"shell_2", nil, "the user's own"},
		use{"db_schema", nil, `{"tables":2}`},
		use{"picture", nil, "See:\n[content that is not text is left out]"},
		use{"claim", nil, "Error: held by api"},
		use{"reject", nil, "Error: …give a path"},
	)
	r.expect(strings.Join(r.lastRequest().Tools, " "), "claim db_schema die picture reject shell_2")
	r.expect(gjson.Get(r.lastRequest().Body, "tools.0.function.parameters").Raw, `{"properties":{},"type":"object"}`)
}

func TestATeamServerThatDies(t *testing.T) {
	t.Parallel()
	r := newRig(t, "openai")
	r.req.TeamCommand = []string{os.Args[0], asTeam}
	r.model.On(task, agenttest.Call("die", nil))
	r.runTurn(run.Crashed, "last words")

	for _, team := range [][]string{{"sh", "-c", "echo no socket >&2"}, {"sh", "-c", "echo no socket >&2; echo banner; sleep 999"}} {
		r.req.Journal, r.req.TeamCommand = agent.Journal(t.TempDir()), team
		_, err := r.agent().Run(t.Context(), r.req)
		r.expect(fmt.Sprint(err), "start the team's tools: …no socket…")
	}
}
