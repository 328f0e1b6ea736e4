package model_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/model"
)

func TestRefusals(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status int
		body   string
		kind   model.Kind
		tries  int
		says   string
	}{
		{401, `{"error":{"message":"wrong: ` + key + `"}}`, model.Denied, 1, `_API_KEY"; set `},
		{400, `[{"error":{"message":"API key not valid"}}]`, model.Denied, 1, `"API key not valid"; set `},
		{403, ``, model.Denied, 1, "may use this model"},
		{402, `{"error":{"type":"billing_error"}}`, model.Denied, 1, "add credit"},
		{400, `{"error":{"message":"Your credit balance is too low"}}`, model.Denied, 1, "add credit"},
		{400, `{"error":{"message":"You have reached your specified API usage limits"}}`, model.Denied, 1, "spending limit"},
		{429, `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, model.Denied, 1, "spending limit"},
		{429, `{"error":{"type":"insufficient_quota","message":"none left"}}`, model.Denied, 1, `"none left"; add credit`},
		{404, `{"error":"no such model"}`, model.Denied, 1, `"no such model"; correct the agent's model`},
		{307, ``, model.Denied, 1, "model or url"},
		{429, `{"error":{"message":"over your quota for a minute: see /account/billing"}}`, model.RateLimited, 3, "429"},
		{529, `{"error":{"type":"overloaded_error"}}`, model.RateLimited, 3, "529"},
		{503, ``, model.RateLimited, 3, "503"},
		{500, `{"error":{"type":"api_error"}}`, model.ServerFailed, 3, "500"},
		{502, "<html>\x1b[2J" + strings.Repeat("x", 1<<20), model.ServerFailed, 3, `<html>\x1b[2J`},
		{413, ``, model.TooLong, 1, "413"},
		{400, `{"error":{"message":"prompt is too long: 9 tokens > 8"}}`, model.TooLong, 1, "9 tokens"},
		{400, `{"error":{"code":"context_length_exceeded"}}`, model.TooLong, 1, "400"},
		{429, `{"error":{"code":"rate_limit_exceeded","message":"Request too large for one minute"}}`, model.TooLong, 1, "429"},
		{404, `{"error":{"message":"none of them support image input"}}`, model.ImagesUnsupported, 1, "image"},
		{400, `{"message":"this model does not support tools"}`, model.Invalid, 1, `"this model does not support tools"`},
	} {
		for _, f := range formats {
			s := serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				answer(c.status, c.body)(w, r)
			})
			_, err := open(t, s.config(f)).Ask(t.Context(), greeting, io.Discard)
			expectError(t, err, c.kind, c.says)
			if len(s.seen()) != c.tries || strings.Contains(err.Error(), key) || len(err.Error()) > 1000 {
				t.Errorf("%s: after %d tries, %v", f.name, len(s.seen()), err)
			}
		}
	}
}

func TestALongWaitIsLeftToTheCaller(t *testing.T) {
	t.Parallel()
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1e30")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	_, err := open(t, s.config(chat)).Ask(t.Context(), greeting, io.Discard)
	if expectError(t, err, model.RateLimited, "429"); len(s.seen()) != 1 {
		t.Errorf("tried %d times", len(s.seen()))
	}
}

func TestErrorsInsideAStream(t *testing.T) {
	t.Parallel()
	var group sync.WaitGroup
	defer group.Wait()
	for _, c := range []struct {
		format format
		event  string
		kind   model.Kind
		says   string
	}{
		{messages, `{"type":"error","error":{"type":"overloaded_error","message":"busy"}}`, model.RateLimited, `"busy"`},
		{messages, `{"type":"error","error":{"type":"api_error","message":"oops"}}`, model.ServerFailed, `"oops"`},
		{messages, `{"type":"ping"}`, model.ServerFailed, "broke off"},
		{chat, `{"error":{"code":429,"message":"busy"}}`, model.RateLimited, `"busy"`},
		{chat, `{"error":{"type":"invalid_request_error","message":"never"}}`, model.Invalid, `"never"`},
		{chat, `{"choices":[{"delta":{"content":`, model.ServerFailed, "JSON"},
		{chat, `[DONE]`, model.ServerFailed, "broke off"},
		{responses, `{"type":"error","code":"rate_limit_exceeded","message":"busy"}`, model.RateLimited, `"busy"`},
		{responses, `{"type":"error","error":{"type":"insufficient_quota","message":"none left"}}`, model.Denied, "add credit"},
		{responses, `{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"long"}}}`, model.TooLong, `"long"`},
		{responses, `{"type":"response.in_progress"}`, model.ServerFailed, "broke off"},
	} {
		m := open(t, serve(t, stream(c.format.hello[0], c.event)).config(c.format))
		group.Go(func() {
			_, err := m.Ask(t.Context(), greeting, io.Discard)
			expectError(t, err, c.kind, c.says)
		})
	}
}

func TestEveryTryIsPaidFor(t *testing.T) {
	t.Parallel()
	s := serve(t, stream(messages.hello[:3]...), answer(529, ""), stream(messages.hello...))
	if reply := ask(t, open(t, s.config(messages)), greeting); reply.Text != "Hello." || reply.Usage.Tokens() != 141+160 || reply.ContextTokens != 1160 {
		t.Errorf("got %+v", reply)
	}
}

func stall(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		stream(events...)(w, r)
		<-r.Context().Done()
	}
}

func TestSilenceEndsACall(t *testing.T) {
	t.Parallel()
	for _, f := range formats {
		for _, handler := range []http.HandlerFunc{stall(), stall(f.hello[0])} {
			cfg := serve(t, handler).config(f)
			cfg.Silence = 50 * time.Millisecond
			_, err := open(t, cfg).Ask(t.Context(), greeting, io.Discard)
			expectError(t, err, model.TimedOut, "sent nothing for 50ms")
		}
	}
}

type stopOnText func()

func (stop stopOnText) Write(p []byte) (int, error) {
	if len(p) > 0 {
		stop()
	}
	return len(p), nil
}

func TestAStoppedCallKeepsItsUsage(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reply, err := open(t, serve(t, stall(messages.hello[:3]...)).config(messages)).Ask(ctx, greeting, stopOnText(stop))
	if !errors.Is(err, context.Canceled) || reply.Usage.Tokens() != 141 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestInspect(t *testing.T) {
	t.Parallel()
	list := func(names ...string) http.HandlerFunc {
		return answer(200, `{"data":[{"id":"`+strings.Join(names, `"},{"id":"`)+`"}]}`)
	}
	missing := answer(404, "")
	for name, c := range map[string]struct {
		list, lookUp http.HandlerFunc
		confirmed    bool
		says         string
	}{
		"listed":        {list("other", "org/big"), missing, true, ""},
		"default tag":   {list("org/big:latest"), missing, true, ""},
		"an alias":      {list("org/big-2030"), answer(200, `{"id":"org/big-2030"}`), true, ""},
		"misspelt":      {list("org/bog", "other"), missing, false, `has no model "org/big" (did you mean "org/bog"?)`},
		"unlike any":    {list("b", "a"), answer(200, "null"), false, `choose from ["a" "b"]`},
		"of many":       {list(strings.Split("abcdefghijklmnopqrstuvwxyz", "")...), missing, false, `its 26, such as ["j" `},
		"wrong key":     {answer(401, ""), missing, false, "_API_KEY to a key"},
		"a limited key": {answer(403, `{"error":"Missing scopes: api.model.read"}`), missing, false, ""},
		"no endpoint":   {missing, missing, false, ""},
		"not a list":    {answer(200, "<html>"), missing, false, ""},
		"nothing":       {answer(200, "null"), missing, false, ""},
		"busy":          {answer(429, ""), missing, false, ""},
	} {
		for _, f := range formats {
			s := serve(t, c.list, c.lookUp)
			m, err := open(t, s.config(f)).Inspect(t.Context())
			if m.Confirmed() != c.confirmed || (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
				t.Errorf("%s, %s: confirmed %t, %v", name, f.name, m.Confirmed(), err)
			}
			if path := s.seen()[0].path; path != "/v1/models" {
				t.Errorf("%s: asked %s", f.name, path)
			}
		}
	}
}

func TestInspectFindsNoServer(t *testing.T) {
	t.Parallel()
	gone := httptest.NewServer(nil)
	gone.Close()
	for _, f := range formats {
		if _, err := open(t, model.Config{Model: f.model, URL: gone.URL}).Inspect(t.Context()); err == nil || !strings.Contains(err.Error(), "start the server") {
			t.Errorf("%s: got %v", f.name, err)
		}
	}
}

func TestWhatInspectLearnsIsUsed(t *testing.T) {
	t.Parallel()
	s := serve(t, answer(200, `{"data":[{"id":"org/big","max_input_tokens":50000,"max_tokens":8000,"capabilities":{"thinking":{"types":{"adaptive":{"supported":true}}}}}]}`), stream(messages.hello...))
	m, err := open(t, s.config(messages)).Inspect(t.Context())
	if err != nil || m.Window() != 50000 {
		t.Fatalf("the window is %d, %v", m.Window(), err)
	}
	ask(t, m, greeting)
	s.last().expect(t, map[string]string{"max_tokens": "8000", "thinking.type": "adaptive"})

	s = serve(t, answer(200, `{"data":[{"id":"org/big","max_model_len":32768}]}`))
	if m, err = open(t, s.config(chat)).Inspect(t.Context()); err != nil || m.Window() != 32768 {
		t.Errorf("the window is %d, %v", m.Window(), err)
	}
}
