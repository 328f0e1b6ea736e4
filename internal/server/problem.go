package server

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/engine/review"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Problem is the body of every answer that is not a success.
type Problem struct {
	Message string `json:"error" jsonschema:"The cause, and what to do about it."`
	status  int
}

func (p Problem) Error() string { return p.Message }

func problemf(status int, format string, args ...any) error {
	return Problem{fmt.Sprintf(format, args...), status}
}

// refusedOrUnusable treats any error but a refusal as one of bad input or setup, for which a command exits with 2.
func refusedOrUnusable(err error) error {
	if _, refused := errors.AsType[run.Refusal](err); refused || err == nil {
		return err
	}
	return problemf(http.StatusUnprocessableEntity, "%v", err)
}

// handler is a route that returns its error. It must write nothing before it returns an error.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if err == nil {
		return
	}
	p := Problem{err.Error(), http.StatusInternalServerError}
	if _, refused := errors.AsType[run.Refusal](err); refused {
		p.status = http.StatusConflict
	} else if _, missing := errors.AsType[review.NotFoundError](err); missing || errors.Is(err, store.ErrNoRun) {
		p.status = http.StatusNotFound
	}
	errors.As(err, &p)
	writeJSON(w, p.status, p)
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(ioTimeout)) // Every real connection has deadlines.
	w.Header().Set("Content-Type", jsonText)
	w.WriteHeader(status)
	_ = report.NewJSONEncoder(w).Encode(value) // It fails only if the reader has gone.
}

// unrouted answers a request that matches no route with a JSON error.
func unrouted(routes *http.ServeMux) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut} {
			if _, pattern := routes.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			return problemf(http.StatusNotFound, "there is no route %q: /api/openapi.json lists them", r.URL.Path)
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return problemf(http.StatusMethodNotAllowed, "%s takes %s, not %s", r.URL.Path, strings.Join(allowed, " or "), r.Method)
	}
}
