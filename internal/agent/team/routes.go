package team

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/symphony/symphony/internal/run"
)

// The socket speaks HTTP. The body of a response is a result (200), a refusal (statusRefused) or an error of
// Symphony's (500).
const (
	listPath      = "/tools"
	callPath      = "/call"
	mailPath      = "/mail"
	statusRefused = http.StatusUnprocessableEntity
)

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+listPath, s.handle(func(ctx context.Context, c *session, _ string, _ []byte) (string, error) {
		tools, err := c.tools(ctx)
		if err != nil {
			return "", err
		}
		data, err := json.Marshal(tools)
		return string(data), err
	}))
	mux.HandleFunc("POST "+callPath, s.handle(func(ctx context.Context, c *session, name string, args []byte) (string, error) {
		return c.call(ctx, name, args)
	}))
	mux.HandleFunc("POST "+mailPath, s.handle(func(ctx context.Context, c *session, _ string, _ []byte) (string, error) {
		return c.newMail(ctx)
	}))
	return mux
}

// A handler answers a request within a session. The request is read before the handler runs, and the
// response is written after it returns, so a stalled client cannot delay a revocation.
type handler func(ctx context.Context, c *session, name string, args []byte) (string, error)

func (s *Server) handle(h handler) http.HandlerFunc {
	answer := func(r *http.Request) (string, error) {
		args, err := io.ReadAll(io.LimitReader(r.Body, maxArguments+1))
		if err != nil {
			return "", err
		}
		ctx, c, endRequest, err := s.beginRequest(r.Context(), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if err != nil {
			return "", err
		}
		defer endRequest()
		return h(ctx, c, r.URL.Query().Get("name"), args)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		text, err := answer(r)
		if refusal, refused := errors.AsType[run.Refusal](err); refused {
			text = string(refusal)
			w.WriteHeader(statusRefused)
		} else if err != nil {
			text = err.Error()
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, text) // This fails only if the client has disconnected.
	}
}
