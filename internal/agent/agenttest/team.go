package agenttest

import (
	"context"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const teamFlag = "--agenttest-team"

// Team returns a command line for [agent.Request.TeamCommand]. The server has one tool, echo {"text"}, which
// answers "TEXT from $SYMPHONY_TASK".
func Team(t testing.TB) []string {
	self, err := os.Executable()
	must(t, err)
	return []string{self, teamFlag}
}

// The test binary acts as the server when it is given teamFlag. Doing this in init saves each package a
// TestMain.
func init() {
	if len(os.Args) != 2 || os.Args[1] != teamFlag {
		return
	}
	type args struct {
		Text string `json:"text"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "symphony", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "echo", Description: "Repeats text."},
		func(_ context.Context, _ *mcp.CallToolRequest, in args) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in.Text + " from " + os.Getenv("SYMPHONY_TASK")}}}, nil, nil
		})
	if server.Run(context.Background(), &mcp.StdioTransport{}) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}
