package builtin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"go.uber.org/goleak"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/agenttest"
	"github.com/symphony/symphony/internal/agent/builtin"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

// These first arguments make the test binary stand in for another program.
const (
	asSymphony = "--as-symphony" // takes the turn of the rig that follows, as JSON
	asTeam     = "--as-team"
)

func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case asSymphony:
		var r struct {
			Cfg config.Agent
			Req agent.Request
		}
		if err := json.Unmarshal([]byte(os.Args[2]), &r); err != nil {
			panic(err)
		}
		a, _ := builtin.New(r.Cfg, nil)
		r.Req.Place = r.Req.Place.With(fmt.Sprint("SYMPHONY_PID=", os.Getpid()))
		_, _ = a.Run(context.Background(), r.Req)
	case asTeam:
		serveTeam()
	default:
		goleak.VerifyTestMain(m)
	}
}

var environ = []string{"ANTHROPIC_API_KEY=dummy", "OPENAI_API_KEY=dummy", "MY_TOKEN=mine", "OTHER_TOKEN=other"}

const task = "[task]"

// rig is an agent in a repository, with a scripted model.
type rig struct {
	*testing.T
	repo  gittest.Folder
	model *agenttest.Model
	cfg   config.Agent
	req   agent.Request
}

func newRig(t *testing.T, provider string) *rig {
	r := &rig{T: t, repo: gittest.New(t), model: agenttest.NewModel(t)}
	r.cfg = config.Agent{Model: provider + "/scripted", URL: r.model.URL}
	r.req = agent.Request{
		Place: proc.Place{Dir: r.repo.Dir, Env: r.repo.Env}, ConversationDir: t.TempDir(),
		Prompt: "Do the " + task, Policy: agent.Policy{Read: true, Write: true, Shell: true},
	}
	return r
}

func withEachProvider(t *testing.T, test func(*rig)) {
	t.Parallel()
	for _, provider := range []string{"anthropic", "openai"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, provider))
		})
	}
}

func (r *rig) agent() agent.Agent {
	a, err := builtin.New(r.cfg, environ)
	if err != nil {
		r.Fatal(err)
	}
	return a
}

// runTurn runs a turn, which must have this ending and a detail that says this.
func (r *rig) runTurn(want run.Ending, says string) run.Turn {
	r.Helper()
	return r.runTurnWith(r.agent(), want, says)
}

func (r *rig) runTurnWith(a agent.Agent, want run.Ending, says string) run.Turn {
	r.Helper()
	r.req.Journal = agent.Journal(r.TempDir())
	turn, err := a.Run(r.Context(), r.req)
	if err != nil || turn.Ending != want || !strings.Contains(turn.Detail, says) {
		r.Fatalf("got %+v, %v; want %s, saying %q", turn, err, want, says)
	}
	if recovered := a.Recover(r.req.Journal); !reflect.DeepEqual(recovered, turn) {
		r.Errorf("recovered %+v, not %+v", recovered, turn)
	}
	return turn
}

func (r *rig) lastRequest() agenttest.Request {
	requests := r.model.Requests("")
	return requests[len(requests)-1]
}

// use is a call, and a pattern for its whole result in which … is any text.
type use struct {
	tool string
	args args
	want string
}

type args = map[string]any

// try has the model make these calls in one turn.
func (r *rig) try(uses ...use) {
	r.Helper()
	var steps []agenttest.Step
	for _, u := range uses {
		steps = append(steps, agenttest.Call(u.tool, u.args))
	}
	r.model.On(task, steps...)
	r.runTurn(run.Finished, "")
	for i, u := range uses {
		if got := r.lastRequest().Messages[2+2*i].Text; !matches(got, u.want) {
			r.Errorf("%s %.200v\n got %.600q\nwant %q", u.tool, fmt.Sprint(u.args), got, u.want)
		}
	}
}

func matches(text, pattern string) bool {
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*") + "$").MatchString(text)
}

// chat replaces the rig's model with one that gives these Chat Completions
// chunks, one to a request, for what [agenttest.Model] cannot script. A chunk
// that has an error is a 400. It returns a view of the latest request.
func (r *rig) chat(chunks ...string) func(path string) string {
	var (
		mu   sync.Mutex
		last []byte
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if req.Method != http.MethodPost || len(chunks) == 0 {
			http.NotFound(w, req)
			return
		}
		last, _ = io.ReadAll(req.Body)
		if gjson.Get(chunks[0], "error").Exists() {
			http.Error(w, chunks[0], http.StatusBadRequest)
		} else {
			fmt.Fprintf(w, "data: %s\n\n", chunks[0])
		}
		chunks = chunks[1:]
	}))
	r.Cleanup(server.Close)
	r.cfg = config.Agent{Model: "openai/scripted", URL: server.URL}
	return func(path string) string {
		mu.Lock()
		defer mu.Unlock()
		return gjson.GetBytes(last, path).String()
	}
}

// chunk is a whole reply, without usage. Each call is a name, a space and its arguments.
func chunk(finish, text string, calls ...string) string {
	var parts []args
	for i, call := range calls {
		name, arguments, _ := strings.Cut(call, " ")
		parts = append(parts, args{"index": i, "function": args{"name": name, "arguments": arguments}})
	}
	data, _ := json.Marshal(args{"choices": []args{{"finish_reason": finish, "delta": args{"content": text, "tool_calls": parts, "reasoning_content": "Hm."}}}})
	return string(data)
}

func (r *rig) expect(got, pattern string) {
	r.Helper()
	if !matches(got, pattern) {
		r.Errorf("got %.2000q\nwant %q", got, pattern)
	}
}
