package team

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

// Call calls a tool for the turn that environ belongs to. Whatever the agent can
// act on, such as bad arguments or a red gate, is a [run.Refusal]. Without a name,
// it describes the tools that the turn has.
func Call(ctx context.Context, environ []string, name string, args []byte) (text string, err error) {
	if name == "" {
		tools, err := listTools(ctx, environ)
		if err != nil {
			return "", err
		}
		return manual(tools), nil
	}
	// One byte too many is enough to be refused.
	return request(ctx, environ, callPath+"?name="+url.QueryEscape(name), args[:min(len(args), maxArguments+1)])
}

// FetchMail takes delivery of the mail that the turn has not been shown, if there
// is any. Unlike the tool inbox, it is no call of the agent's.
func FetchMail(ctx context.Context, environ []string) (string, error) {
	return request(ctx, environ, mailPath, nil)
}

func listTools(ctx context.Context, environ []string) (tools []tool, err error) {
	text, err := request(ctx, environ, listPath, nil)
	if err == nil {
		err = json.Unmarshal([]byte(text), &tools)
	}
	return tools, err
}

func request(ctx context.Context, environ []string, path string, body []byte) (string, error) {
	socket, _ := proc.LookupEnv(socketVariable, environ)
	key, _ := proc.LookupEnv(keyVariable, environ)
	if socket == "" || key == "" {
		return "", fmt.Errorf("the team's tools work only for an agent that a run has started: %s and %s must both be set", socketVariable, keyVariable)
	}
	token, err := os.ReadFile(key)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errOver
	} else if err != nil {
		return "", fmt.Errorf("read this attempt's key: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://symphony"+path, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+string(token))
	transport := http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}
	reply, err := transport.RoundTrip(req)
	if err != nil {
		awaitOwnEnd(ctx, socket)
		return "", fmt.Errorf("reach the run, which may have ended: %w", err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	switch {
	case err != nil:
		return "", fmt.Errorf("read the run's answer: %w", err)
	case reply.StatusCode == http.StatusOK:
		return string(text), nil
	case reply.StatusCode == statusRefused:
		return "", run.Refusal(text)
	default:
		return "", errors.New(string(text))
	}
}

// awaitOwnEnd holds the caller until its supervisor ends it, if Symphony has been
// killed, which leaves the socket behind. Given an error, the agent would go on
// to fail or finish without the tool, and resuming would take that for its result.
func awaitOwnEnd(ctx context.Context, socket string) {
	if _, err := os.Stat(socket); err == nil {
		select {
		case <-ctx.Done():
		case <-time.After(10 * time.Second):
		}
	}
}
