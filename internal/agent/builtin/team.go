package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/model"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

const (
	// teamStartTime includes the start of the user's servers behind the team's.
	teamStartTime = 2 * time.Minute
	// maxTeamResult is generous because mail, unlike a file, cannot be read twice.
	maxTeamResult = 128 << 10
)

// team is the MCP server that offers the team's tools and the user's.
type team struct {
	tools []tool

	process *proc.Process
	stderr  clipper
	session *mcp.ClientSession
}

// joinTeam starts the server and lists its tools, by name.
func joinTeam(ctx context.Context, place proc.Place, argv []string) (*team, error) {
	t := &team{stderr: clipper{limit: maxShown}}
	theirIn, requests, inErr := os.Pipe()
	replies, theirOut, outErr := os.Pipe()
	err := cmp.Or(inErr, outErr)
	if err == nil {
		t.process, err = proc.Start(ctx, proc.Command{Place: place, Args: argv, Stdin: theirIn, Stdout: theirOut, Stderr: &t.stderr})
	}
	theirIn.Close()
	theirOut.Close()
	if err != nil {
		requests.Close()
		replies.Close()
		return nil, err
	}
	if err := t.connect(ctx, &mcp.IOTransport{Reader: replies, Writer: requests}); err != nil {
		t.close()
		return nil, fmt.Errorf("%w\n%s", err, &t.stderr)
	}
	return t, nil
}

func (t *team) connect(ctx context.Context, pipes mcp.Transport) (err error) {
	ctx, cancel := context.WithTimeout(ctx, teamStartTime)
	defer cancel()
	if t.session, err = mcp.NewClient(&mcp.Implementation{Name: "symphony"}, nil).Connect(ctx, pipes, nil); err != nil {
		return err
	}
	for offered, err := range t.session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		schema, err := json.Marshal(withProperties(offered.InputSchema))
		if err != nil {
			return err
		}
		t.tools = append(t.tools, tool{
			model.Tool{Name: offered.Name, Description: cmp.Or(offered.Description, offered.Name), Schema: schema},
			func(ctx context.Context, args json.RawMessage) (string, error) {
				return t.call(ctx, offered.Name, args)
			},
		})
	}
	slices.SortFunc(t.tools, func(a, b tool) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// withProperties completes the schema of a tool without arguments, which OpenAI would refuse.
func withProperties(schema any) map[string]any {
	complete := map[string]any{"type": "object", "properties": map[string]any{}}
	given, _ := schema.(map[string]any)
	maps.Copy(complete, given)
	return complete
}

func (t *team) call(ctx context.Context, name string, args json.RawMessage) (string, error) {
	result, err := t.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: args})
	if _, refused := errors.AsType[*jsonrpc.Error](err); err != nil && (!refused || errors.Is(err, mcp.ErrConnectionClosed)) {
		t.close()
		return "", end(run.Crashed, "the server of the team's tools went away during %q: %v\n%s", name, err, &t.stderr)
	}
	if err != nil {
		return "", err
	}
	text := clip(agent.ToolText(result), maxTeamResult)
	if result.IsError {
		return "", errors.New(cmp.Or(strings.TrimSpace(text), "the tool failed, and did not say why"))
	}
	return text, nil
}

// close ends the server's whole tree. It is harmless when repeated.
func (t *team) close() {
	t.process.Stop()
	_, _ = t.process.Wait()
	if t.session != nil {
		t.session.Close()
	}
}

// Providers take fewer names than MCP does.
var notInName = regexp.MustCompile(`[^\w-]`)

// freeName keeps a tool's name, unless a provider would refuse it or it is taken.
func freeName(name string, taken map[string]bool) string {
	name = notInName.ReplaceAllString(name, "_")
	free := fmt.Sprintf("%.64s", name)
	for n := 2; taken[free]; n++ {
		free = fmt.Sprintf("%.60s_%d", name, n)
	}
	return free
}
