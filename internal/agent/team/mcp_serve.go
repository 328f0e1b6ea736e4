package team

import (
	"context"
	"encoding/json"
	"io"
	"runtime/debug"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeMCP serves the tools of the turn that environ belongs to, as an MCP server on in and out. It returns
// when in or ctx ends.
func ServeMCP(ctx context.Context, environ []string, in io.Reader, out io.Writer) error {
	tools, err := listTools(ctx, environ)
	if err != nil {
		return err
	}
	forward := func(request context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		// Cancel the call when ctx ends: the SDK waits for calls before it stops, and a parked call never
		// returns.
		request, cancel := context.WithCancel(request)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()

		text, err := Call(request, environ, call.Params.Name, call.Params.Arguments)
		if err != nil {
			text = err.Error()
		}
		// The SDK sets resultType only for the tools that it knows, and decoding JSON is the only other way to
		// set it.
		result := new(mcp.CallToolResult)
		unreadable := json.Unmarshal([]byte(`{"resultType": "complete", "content": []}`), result)
		result.Content, result.IsError = []mcp.Content{&mcp.TextContent{Text: text}}, err != nil
		return result, unreadable
	}
	server := mcp.NewServer(implementation(), &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	offered := map[string]bool{}
	for _, t := range tools {
		offered[t.Name] = true
		server.AddTool(&mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema}, forward)
	}
	// Forward calls of unknown tools too, so that they are logged and answered with advice.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok && !offered[call.Params.Name] {
				return forward(ctx, call)
			}
			return next(ctx, method, req)
		}
	})
	return server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(in), Writer: nopWriteCloser{out}})
}

type nopWriteCloser struct{ io.Writer }

func (nopWriteCloser) Close() error { return nil }

func implementation() *mcp.Implementation {
	self := &mcp.Implementation{Name: "symphony"}
	if build, ok := debug.ReadBuildInfo(); ok {
		self.Version = build.Main.Version
	}
	return self
}
