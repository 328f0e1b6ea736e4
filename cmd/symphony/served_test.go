package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// served is a symphony process that has printed the link to its dashboard.
type served struct {
	testing.TB
	*exec.Cmd
	url, token string
}

var printedLink = regexp.MustCompile(`^(?:listening|dashboard) +(http\S+)`)

// startServing runs symphony with no SYMPHONY_TOKEN, until the test ends.
func startServing(t testing.TB, dir string, env []string, args ...string) *served {
	t.Helper()
	s := &served{TB: t, Cmd: exec.CommandContext(t.Context(), "env", append([]string{"symphony"}, args...)...)}
	output, writer := io.Pipe()
	s.Dir, s.Env, s.Stdout, s.Stderr, s.WaitDelay = dir, env, writer, writer, patience
	s.Cancel = func() error { return s.Process.Signal(syscall.SIGTERM) }
	s.must(s.Start())
	t.Cleanup(func() { _, _ = s.Wait(), writer.Close() })
	defer time.AfterFunc(patience, func() { writer.Close() }).Stop()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		found := printedLink.FindStringSubmatch(lines.Text())
		if found == nil {
			t.Log(lines.Text())
			continue
		}
		go func() { _, _ = io.Copy(io.Discard, output) }()
		link, err := url.Parse(found[1])
		s.must(err)
		s.url, s.token = "http://"+link.Host, link.Query().Get("token")
		return s
	}
	t.Fatal("no link was printed")
	return nil
}

func (s *served) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// request makes "METHOD /path", with the token.
func (s *served) request(line, body string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	r, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	s.must(err)
	r.Header.Set("Authorization", "Bearer "+s.token)
	return r
}

func (s *served) do(r *http.Request) (status int, media, body string) {
	s.Helper()
	response, err := (&http.Client{Timeout: patience}).Do(r)
	s.must(err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	s.must(err)
	media, _, _ = strings.Cut(response.Header.Get("Content-Type"), ";")
	return response.StatusCode, media, string(data)
}

// await asks for a path until its answer fits the pattern, and returns that answer.
func (s *served) await(path, pattern string) string {
	s.Helper()
	for end := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		_, _, body := s.do(s.request("GET "+path, ""))
		if regexp.MustCompile(pattern).MatchString(body) {
			return body
		}
		if time.Now().After(end) {
			s.Fatalf("%s never fits %#q:\n%s", path, pattern, body)
		}
	}
}

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
