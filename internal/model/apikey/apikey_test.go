package apikey

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestVendorTrustsOnlyItsServerAndTheUsers(t *testing.T) {
	environ := []string{"OPENAI_BASE_URL=https://gateway.example/v1"}
	for address, want := range map[string]bool{
		"https://api.openai.com/v1/responses": true, "https://API.openai.com:443": true, "https://gateway.example/other": true,
		"http://api.openai.com/v1": false, "https://api.openai.com:8443": false, "https://api.openai.com.example/v1": false,
		"https://api.openai.com@other.example": false, "https://api.anthropic.com": false, "": false, "api.openai.com": false,
	} {
		if OpenAI.TrustsServer(address, environ) != want {
			t.Errorf("Owns(%q) is not %v", address, want)
		}
	}
}

func listen(t *testing.T, key string, handler http.HandlerFunc) *Proxy {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	p, err := Listen(Upstream{URL: server.URL + "/base", Key: Fixed(key), Header: http.Header{"X-Team": {"ours"}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func send(t *testing.T, p *Proxy, call string, headers ...string) (status int, body io.Reader) {
	method, path, _ := strings.Cut(call, " ")
	req, _ := http.NewRequestWithContext(t.Context(), method, strings.TrimSuffix(p.URL, "/base")+path, strings.NewReader("{}"))
	for _, header := range headers {
		name, value, _ := strings.Cut(strings.ReplaceAll(header, "STANDIN", p.StandIn), ": ")
		req.Header.Set(name, value)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { res.Body.Close() })
	return res.StatusCode, res.Body
}

func TestProxyAddsTheKeyOnlyWhereItBelongs(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL, " ", r.Header["Authorization"], r.Header["X-Api-Key"], r.Header["X-Team"], strings.Contains(r.Header.Get("Version"), "real"))
	}
	for _, c := range []struct {
		key     string
		headers []string
		want    string
	}{
		{"real", []string{"Authorization: Bearer STANDIN", "Version: STANDIN"}, "/base/v1/messages?beta=true [Bearer real] [] [ours] false"},
		{"real\n", []string{"X-Api-Key: STANDIN", "X-Team: theirs"}, "[] [real] [ours]"},
		{"", []string{"X-Api-Key: STANDIN"}, "[] [] [ours]"},
		{"real", []string{"Version: STANDIN"}, "lacks the stand-in"},
		{"real", []string{"X-Api-Key: guess"}, "lacks the stand-in"},
		{"real", nil, "lacks the stand-in"},
	} {
		_, body := send(t, listen(t, c.key, echo), "POST /base/v1/messages?beta=true", c.headers...)
		if got, _ := io.ReadAll(body); !strings.Contains(string(got), c.want) {
			t.Errorf("with %q, got %s, want %s", c.headers, got, c.want)
		}
	}
}

func TestProxyPassesOnlyCallsToModels(t *testing.T) {
	p := listen(t, "real", func(http.ResponseWriter, *http.Request) {})
	for call, passes := range map[string]bool{
		"POST /base/v1/messages/count_tokens": true, "POST /base/responses": true, "POST /base/chat/completions": true, "GET /base/models": true,
		"POST /base/v1beta/models/m:streamGenerateContent": true, "POST /base/model/us.m:0/invoke-with-response-stream": true,
		"GET /base/files": false, "GET /base/responses/id": false, "GET /base/chat/completions": false, "DELETE /base/models/m": false,
		"POST /base/threads/t/messages": false, "POST /base/v1/messages/batches": false,
		"POST /other/responses": false, "POST /basement/responses": false, "POST /base/../responses": false, "POST /base/%2e%2e/responses": false,
	} {
		if status, _ := send(t, p, call, "X-Api-Key: STANDIN"); (status == http.StatusOK) != passes {
			t.Errorf("%s got the status %d", call, status)
		}
	}
}

func TestProxyStreams(t *testing.T) {
	p := listen(t, "real", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprintln(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	_, body := send(t, p, "POST /base/responses", "X-Api-Key: STANDIN")
	if line, err := bufio.NewReader(body).ReadString('\n'); line != "first\n" {
		t.Errorf("got %q, %v", line, err)
	}
}
