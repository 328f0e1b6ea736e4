package model

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// server is the HTTP client that both SDKs use, so that errors are classified and silence is timed in one
// place.
type server struct {
	host string
	// official is set for the provider's own server.
	official     bool
	keyName, key string
	// withheld is set if the user has a key that may not be sent to this server.
	withheld bool
	silence  time.Duration
}

func (s server) withheldReason() string {
	return fmt.Sprintf("%[1]s goes to another server than its vendor's only with `env: [%[1]s]` beside the `url`", s.keyName)
}

// Do sends a request, and converts a failure status to an [*Error]. It follows no redirect, which could send
// the key to another host.
func (s server) Do(req *http.Request) (*http.Response, error) {
	if s.official && s.key == "" {
		return nil, &Error{Kind: Denied, text: fmt.Sprintf("%s needs a key: set %s, or give the agent the url of a local server", s.host, s.keyName)}
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, silence: s.silence}
	body.timer = time.AfterFunc(s.silence, func() {
		cancel(&Error{Kind: TimedOut, text: fmt.Sprintf("%s sent nothing for %s", s.host, s.silence)})
	})
	res, err := http.DefaultTransport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		defer body.release()
		return nil, body.cause(err)
	}
	body.body, res.Body = res.Body, body
	if res.StatusCode < http.StatusMultipleChoices {
		return res, nil
	}
	defer res.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(res.Body, 64<<10)) // If this fails, the status alone classifies the error.
	callErr := s.parseError(res.StatusCode, string(said))
	seconds, _ := strconv.ParseFloat(res.Header.Get("Retry-After"), 64)
	callErr.retryAfter = time.Duration(min(seconds, time.Hour.Seconds()) * float64(time.Second))
	return nil, callErr
}

// watchedBody is a response body whose request is cancelled if no data arrives for the duration of silence.
type watchedBody struct {
	body    io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	silence time.Duration
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	b.timer.Reset(b.silence)
	return n, b.cause(err)
}

func (b *watchedBody) Close() error {
	defer b.release()
	return b.body.Close()
}

func (b *watchedBody) release() {
	b.timer.Stop()
	b.cancel(nil)
}

// cause returns the reason why the call was cancelled, in place of the error that the cancellation caused.
func (b *watchedBody) cause(err error) error {
	if err != nil && b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	return err
}
