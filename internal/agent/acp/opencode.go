package acp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/proc"
)

var opencode = profile{
	use: "opencode", title: "OpenCode", npmPackage: "opencode-ai",
	reportsCost: true,
	settings: func([]string) []string {
		return strings.Fields("OPENCODE_CONFIG* OPENCODE_DISABLE_* OPENCODE_ENABLE_* OPENCODE_EXPERIMENTAL* OPENCODE_MODELS_*")
	},
	keys: strings.Fields("OPENCODE_API_KEY ANTHROPIC_API_KEY OPENAI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY GEMINI_API_KEY OPENROUTER_API_KEY"),
	login: func(_ context.Context, _ string, place proc.Place) (string, error) {
		var stored map[string]json.RawMessage
		data, _ := os.ReadFile(filepath.Join(inHome(place.Env, "XDG_DATA_HOME", ".local/share"), "opencode", "auth.json"))
		if json.Unmarshal(data, &stored) == nil && len(stored) > 0 {
			return "the accounts that `opencode auth login` stored", nil
		}
		return "", nil
	},
	signIn: "run `opencode auth login`, or name the variable that holds its provider's key in the agent's `env`",
	launch: launchOpenCode,
}

func launchOpenCode(s setup) (launch, error) {
	settings := object{}
	if given := s.getenv("OPENCODE_CONFIG_CONTENT"); given != "" && (json.Unmarshal([]byte(given), &settings) != nil || settings == nil) {
		return launch{}, errors.New("OPENCODE_CONFIG_CONTENT must be a JSON object")
	}
	set(settings, "disabled", "share")
	// Symphony saves the workspace itself. OpenCode's snapshots run git around every
	// model call, and can hang it on a busy machine (anomalyco/opencode issue 40439).
	set(settings, false, "snapshot")
	set(settings, teamToolTimeout.Milliseconds(), "experimental", "mcp_timeout")
	set(settings, true, "agent", "title", "disable")
	if s.cfg.URL != "" {
		provider, _, ok := strings.Cut(s.cfg.Model, "/")
		if !ok {
			return launch{}, errors.New("its `url` needs a `model` beside it, as provider/name")
		}
		set(settings, s.cfg.URL, "provider", provider, "options", "baseURL")
	}
	permissions := object{
		"edit": "ask", "bash": "ask", "webfetch": "ask", "websearch": "ask", "external_directory": "ask",
		// A subagent's requests for permission never reach the client, nor its usage.
		"task": "deny", "question": "deny",
	}
	if !s.policy.Read {
		permissions["read"], permissions["glob"], permissions["grep"] = "deny", "deny", "deny"
	}

	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return launch{}, err
	}
	defer free.Close()
	server := openCodeServer{address: free.Addr().String(), password: rand.Text()}
	host, port, _ := net.SplitHostPort(server.address)
	return launch{
		args: []string{"acp", "--hostname", host, "--port", port},
		mode: "build", model: s.cfg.Model, ledger: server,
		env: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1",
			"OPENCODE_SERVER_PASSWORD=" + server.password,
			"OPENCODE_CONFIG_CONTENT=" + string(encode(settings)),
			"OPENCODE_PERMISSION=" + string(encode(permissions)),
		},
	}, nil
}

// set puts a value at a path in settings, and keeps what is beside it.
func set[T string | int64 | bool](settings object, value T, path ...string) {
	for _, key := range path[:len(path)-1] {
		inner, ok := settings[key].(object)
		if !ok {
			inner = object{}
			settings[key] = inner
		}
		settings = inner
	}
	settings[path[len(path)-1]] = value
}

// openCodeServer is the HTTP server that OpenCode runs beside ACP. Over ACP it
// gives the tokens of a turn's last model call only, and errors without their status.
type openCodeServer struct{ address, password string }

func (o openCodeServer) totals(ctx context.Context, session sdk.SessionId) (tokens, float64, error) {
	var info struct {
		Cost   float64
		Tokens *struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Write int64 }
		}
	}
	if err := o.get(ctx, session, "", &info); err != nil {
		return tokens{}, 0, err
	}
	if info.Tokens == nil {
		return tokens{}, 0, errors.New("this OpenCode keeps no totals")
	}
	return tokens{info.Tokens.Input + info.Tokens.Cache.Write, info.Tokens.Output + info.Tokens.Reasoning}, info.Cost, nil
}

func (o openCodeServer) lastStatus(ctx context.Context, session sdk.SessionId) int {
	var last [1]struct {
		Info struct {
			Error struct{ Data struct{ StatusCode int } }
		}
	}
	_ = o.get(ctx, session, "/message?limit=1", &last) // without a status, the error's words decide
	return last[0].Info.Error.Data.StatusCode
}

func (o openCodeServer) get(ctx context.Context, session sdk.SessionId, path string, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+o.address+"/session/"+url.PathEscape(string(session))+path, nil)
	if err != nil {
		return err
	}
	req.SetBasicAuth("opencode", o.password)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("ask OpenCode about session %q: %s", session, resp.Status)
	}
	return json.NewDecoder(resp.Body).Decode(answer)
}
