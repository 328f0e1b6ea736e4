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

// The socket speaks HTTP. The body of a reply is a result, a refusal or a fault
// of ours, and its status says which.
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

// A handler runs within a session. The network is read before and written
// after, so that a client which stalls cannot hold up a revocation.
type handler func(ctx context.Context, c *session, name string, args []byte) (string, error)

func (s *Server) handle(h handler) http.HandlerFunc {
	answer := func(r *http.Request) (string, error) {
		args, err := io.ReadAll(io.LimitReader(r.Body, maxArguments+1))
		if err != nil {
			return "", err
		}
		ctx, c, leave, err := s.enter(r.Context(), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if err != nil {
			return "", err
		}
		defer leave()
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
		_, _ = io.WriteString(w, text) // A client that has gone needs no answer.
	}
}
