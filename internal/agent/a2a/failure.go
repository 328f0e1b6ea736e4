package a2a

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/symphony/symphony/internal/run"
)

// maxResponse limits one response or stream, in bytes.
const maxResponse = 32 << 20

var errTooLong = fmt.Errorf("%w: it is longer than %d MiB", a2a.ErrInvalidAgentResponse, maxResponse>>20)

type timeoutError string

func (t timeoutError) Error() string { return string(t) }

type httpError int

func (e httpError) Error() string {
	return fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e)))
}

// limitingTransport limits the size of responses. It also returns a failure's status as an [httpError],
// because the A2A library only puts the status in a message.
type limitingTransport struct{ http.RoundTripper }

func (s limitingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := s.RoundTripper.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		response.Body.Close()
		return nil, httpError(response.StatusCode)
	}
	response.Body = &limitedBody{response.Body, maxResponse}
	return response, nil
}

type limitedBody struct {
	io.ReadCloser
	remaining int
}

func (b *limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.remaining -= n; b.remaining < 0 {
		return 0, errTooLong
	}
	return n, err
}

// endingOf classifies the error of an exchange. The rules retry each kind of ending differently.
func endingOf(ctx context.Context, err error) run.Ending {
	status, _ := errors.AsType[httpError](err)
	_, slow := errors.AsType[timeoutError](err)
	_, refused := errors.AsType[*a2a.Error](err)
	switch {
	case ctx.Err() != nil:
		return run.Stopped
	case slow:
		return run.TimedOut
	case status == http.StatusUnauthorized, status == http.StatusForbidden, errors.Is(err, a2a.ErrUnauthenticated), errors.Is(err, a2a.ErrUnauthorized):
		return run.Denied
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		return run.RateLimited
	case refused, status != 0, errors.Is(err, a2a.ErrInvalidAgentResponse):
		return run.Errored
	default:
		return run.Crashed
	}
}
