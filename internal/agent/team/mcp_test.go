package team_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/run"
)

// ticketServer is an MCP server such as a user might have.
func ticketServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "desk"}, nil)
	add := func(name string, answer func(args string) *mcp.CallToolResult) {
		schema := json.RawMessage(`{"type": "object", "properties": {"order": {"type": "integer"}}}`)
		server.AddTool(&mcp.Tool{Name: name, Description: "The desk's " + name, InputSchema: schema},
			func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return answer(string(call.Params.Arguments)), nil
			})
	}
	text := func(format string, args ...any) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf(format, args...)}}}
	}
	var opened atomic.Int32
	add("open", func(args string) *mcp.CallToolResult { return text("ticket %d for %s", opened.Add(1), args) })
	add("wipe", func(string) *mcp.CallToolResult { return text("wiped") })
	add("who.am.i", func(string) *mcp.CallToolResult {
		return text("%s|%s|", os.Getenv("SHOP_TOKEN"), os.Getenv("OTHER_TOKEN"))
	})
	add("fail", func(string) *mcp.CallToolResult {
		result := text("the desk is closed")
		result.Content, result.IsError = append(result.Content, &mcp.ImageContent{MIMEType: "image/png", Data: []byte("x")}), true
		return result
	})
	add("die", func(string) *mcp.CallToolResult {
		os.Exit(1)
		return nil
	})
	return server
}

func serveTickets() { _ = ticketServer().Run(context.Background(), &mcp.StdioTransport{}) }

// stdioServer notes each start of the server in the file starts.
func stdioServer(marks string) string {
	return fmt.Sprintf(`
roles: {developer: {tools: [team, desk]}}
mcpServers:
  desk: {command: [sh, -c, 'echo $$ >> starts; exec "$0" serve-tickets', %q], env: [SHOP_TOKEN], %s}
`, os.Args[0], marks)
}

func TestServerOverStdio(t *testing.T) {
	bothWays(t, stdioServer("idempotent: [open], approval: [wipe]"), func(w *world, register registerFunc) {
		api, web := register("api"), register("web")
		api.ok("desk__open", `{"order": 12345678901234567890, "key": "a"}`, `ticket 1 for {"order":12345678901234567890}`)
		web.ok("desk.open", `{"key": "a"}`, "ticket 1")
		web.ok("desk__open", `{"order": 2}`, "ticket 2")
		api.ok("desk.who.am.i", "{}", "granted||")
		api.refused("desk__fail", "{}", "the desk is closed\n[content that is not text is left out]")
		api.refused("desk__open", "[]", "not a JSON object", `"order" (integer, optional)`, `"key" (string, optional)`)

		api.parked("desk__wipe", "{}")
		w.post(run.Answer{Verb: run.Approve, Task: "api"})
		api = register("api")
		api.ok("desk__wipe", "{}", "wiped")
		api.parked("desk__wipe", "{}")

		w.must(w.server.Close())
		starts := strings.Fields(w.read("starts"))
		if len(starts) != 1 || exec.Command("sh", "-c", "kill -0 "+starts[0]).Run() == nil {
			w.Errorf("the server started as %q, or is left running", starts)
		}
	})
}

func TestServerStartsWhenNeededAndAgainIfItDies(t *testing.T) {
	w := newWorld(t, stdioServer("idempotent: [die]"))
	api := w.register("api")
	if api.ok("inbox", "{}"); w.read("starts") != "" {
		t.Error("the server started before it was needed")
	}
	api.refused("desk__die", "{}", "the tool failed")
	w.await("a new connection", func() bool {
		_, err := api.call("desk__open", "{}")
		return err == nil
	})
	api.refused("desk__die", "{}", "may have had its effect")
}

func TestServerOverHTTP(t *testing.T) {
	desk := ticketServer()
	serve := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return desk }, nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer granted" {
			http.Error(w, "sign in", http.StatusUnauthorized)
			return
		}
		serve.ServeHTTP(w, r)
	}))
	t.Cleanup(site.Close)
	w := newWorld(t, fmt.Sprintf("mcpServers: {desk: {url: %q, headers: {Authorization: Bearer $SHOP_TOKEN}}}", site.URL))
	api := w.register("api", func(c *team.Caller) { c.Tools = []string{"desk.open", "desk.who.am.i"} })
	var names []string
	for tool, err := range api.overMCP().Tools(t.Context(), nil) {
		w.must(err)
		names = append(names, tool.Name)
	}
	if len(names) != 2 || names[0] != "desk__open" || !strings.HasPrefix(names[1], "desk__who_am_i_") {
		t.Fatalf("it is offered %q", names)
	}
	api.ok("desk__open", "{}", "ticket 1")
	api.ok("desk__open", "{}", "ticket 2")
	api.ok(names[1], "{}", "|")
	api.refused("desk__wipe", "{}", "you have no tool")
	w.register("web").refused("desk__open", "{}", "you have no tool")
}

func TestServerThatCannotBeUsed(t *testing.T) {
	const roles = "roles: {developer: {tools: [team, desk]}}\n"
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the headers followed a redirect") }))
	t.Cleanup(elsewhere.Close)
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	t.Cleanup(moved.Close)
	sending := func(value string) string {
		return roles + fmt.Sprintf("mcpServers: {desk: {url: %q, headers: {X-Key: %s}}}", moved.URL, value)
	}
	for settings, want := range map[string]string{
		sending("$SHOP_TOKEN"): "it redirects to " + elsewhere.URL,
		sending("$NO_TOKEN"):   "its header X-Key needs the variable NO_TOKEN",
		roles + "mcpServers: {desk: {command: [no-such-program]}}":                 "program not found",
		roles + "mcpServers: {desk: {command: [sh, -c, 'echo set DESK_KEY >&2']}}": "set DESK_KEY",
		stdioServer("approval: [wip]"):                                             `marks the tool "wip", which the server lacks (did you mean "wipe"?)`,
	} {
		w := newWorld(t, settings)
		api := w.register("api")
		api.refused("desk__wipe", "{}", `MCP server "desk"`, want)
		api.ok("", "", "list_tasks")
		if !slices.ContainsFunc(logged[run.Notice](w), func(n run.Notice) bool { return strings.Contains(n.Text, want) }) {
			t.Errorf("no person is told %q", want)
		}
	}
}

func TestServerThatForgetsItsSessionIsReconnected(t *testing.T) {
	desk := ticketServer()
	serve := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return desk }, nil)
	t.Cleanup(func() {
		for forgotten := range desk.Sessions() {
			forgotten.Close()
		}
	})
	var forget atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Session-Id") != "" && forget.Swap(false) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"jsonrpc": "2.0", "id": "server-error", "error": {"code": -32600, "message": "Session not found"}}`)
			return
		}
		serve.ServeHTTP(w, r)
	}))
	t.Cleanup(site.Close)
	w := newWorld(t, fmt.Sprintf("roles: {developer: {tools: [team, desk]}}\nmcpServers: {desk: {url: %q, idempotent: open}}", site.URL))
	api := w.register("api")
	api.ok("desk__open", `{"key": "a"}`, "ticket 1")
	forget.Store(true)
	api.refused("desk__open", `{"key": "b"}`, "session")
	// The call is known not to have run, so no person is asked about it.
	api.ok("desk__open", `{"key": "b"}`, "ticket 2")
}

func TestServerThatKnowsOnlyInitializeWorksAndItsUnionsAreFlattened(t *testing.T) {
	w := newWorld(t, "roles: {developer: {tools: [team, desk]}}\nmcpServers: {desk: {command: [sh, desk.sh]}}")
	w.write("desk.sh", `read -r first; case $first in *'"initialize"'*) ;; *) exit 1 ;; esac
		echo '{"jsonrpc": "2.0", "id": 1, "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "d", "version": "1"}}}'
		read -r initialized; read -r list
		echo '{"jsonrpc": "2.0", "id": 2, "result": {"tools": [{"name": "find", "inputSchema": {"type": "object", "anyOf": [{"properties": {"id": {}}}, {"properties": {"url": {}}}]}}]}}'
		cat`)
	var schemas []string
	for tool, err := range w.register("api", func(c *team.Caller) { c.Tools = []string{"desk"} }).overMCP().Tools(t.Context(), nil) {
		w.must(err)
		schema, _ := json.Marshal(tool.InputSchema)
		schemas = append(schemas, string(schema))
	}
	if want := `{"properties":{"id":{},"url":{}},"type":"object"}`; len(schemas) != 1 || schemas[0] != want {
		t.Errorf("it is offered %s", schemas)
	}
}
