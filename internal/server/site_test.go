package server_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/server"
)

const token = "open-sesame"

// listen makes a site on a free port, has routes added, and serves it until the test ends.
func listen(t testing.TB, o server.Options, add func(*server.Site)) *server.Site {
	t.Helper()
	o.Address = "127.0.0.1:0"
	site, err := server.Listen(o)
	if err != nil {
		t.Fatal(err)
	}
	add(site)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- site.Serve(ctx) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return site
}

func withEachKind(site *server.Site) {
	fine := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	site.Guarded("GET /guarded", fine)
	site.Open("GET /open", fine)
	site.Signed("/webhooks/", fine)
}

// ask makes a request with headers given as "Name: value", and returns the status and the body.
func ask(t testing.TB, method, url string, headers ...string) (int, string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if r.Header.Set(name, value); name == "Host" {
			r.Host = value
		}
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(body)
}

func TestWhoMayComeIn(t *testing.T) {
	var own string
	site := listen(t, server.Options{Token: token}, func(s *server.Site) { own = s.URL(); withEachKind(s) })
	const bearer = "Authorization: Bearer " + token
	for _, c := range []struct {
		request string
		headers []string
		want    int
	}{
		{"GET /guarded", []string{bearer}, 200},
		{"GET /guarded", []string{bearer, "Origin: " + own}, 200},
		{"GET /guarded", []string{bearer, "Host: localhost:9000", "Origin: http://localhost:9000"}, 200}, // a tunnel
		{"GET /guarded", nil, 401},
		{"GET /guarded?token=" + token, nil, 401},
		{"GET /guarded", []string{"Authorization: Bearer "}, 401},
		{"GET /guarded", []string{bearer + "!"}, 401},
		{"GET /guarded", []string{"Host: localhost", "Cookie: symphony=" + token}, 401},
		{"GET /guarded", []string{bearer, "Host: rebound.example"}, 403},
		{"GET /guarded", []string{bearer, "Host: localhost.example"}, 403},
		{"GET /guarded", []string{bearer, "Host: 192.0.2.1"}, 403},
		{"GET /guarded", []string{bearer, "Origin: https://other.example"}, 403},
		{"GET /guarded", []string{bearer, "Origin: http://127.0.0.1:3000"}, 403},
		{"GET /guarded", []string{bearer, "Origin: null"}, 403},
		{"GET /open", nil, 200},
		{"GET /open", []string{"Host: rebound.example"}, 403},
		{"GET /healthz", []string{"Host: pod.example"}, 200},
		{"POST /webhooks/github", []string{"Host: tunnel.example"}, 200},
		{"POST /guarded", []string{bearer}, 405},
		{"GET /nothing", []string{bearer}, 404},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		got, body := ask(t, method, site.URL()+path, c.headers...)
		if got != c.want || got >= 400 && !strings.HasPrefix(body, `{"error":"`) {
			t.Errorf("%s %q: %d %s, want %d", c.request, c.headers, got, body, c.want)
		}
	}
}

func TestPagesNeedTheTokenOrItsCookie(t *testing.T) {
	site := listen(t, server.Options{Token: token}, func(s *server.Site) { withEachKind(s); s.AddAPI(server.Backend{}) })
	for path, want := range map[string]int{
		"/": 401, "/runs/r/tasks/a": 401, "/?token=": 401, "/?token=wrong": 401,
		"/assets/app.js": 200, "/assets/": 404, "/assets/..%2Findex.html": 404,
	} {
		if got, body := ask(t, "GET", site.URL()+path); got != want {
			t.Errorf("%s: %d %s, want %d", path, got, body, want)
		}
	}
	link, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, site.URL()+"/runs/r?token="+token, nil)
	response, err := http.DefaultTransport.RoundTrip(link)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	cookie := response.Cookies()[0]
	if response.Header.Get("Location") != "/runs/r" || !cookie.HttpOnly || strings.Contains(cookie.Value, token) {
		t.Errorf("signing in answers %v", response.Header)
	}
	for origin, want := range map[string]int{site.URL(): 200, "http://127.0.0.1:3000": 403} {
		if got, _ := ask(t, "GET", site.URL()+"/guarded", "Cookie: "+cookie.Name+"="+cookie.Value, "Origin: "+origin); got != want {
			t.Errorf("the cookie gets %d from %s, want %d", got, origin, want)
		}
	}
}

func TestWebhooksCanHaveAListenerOfTheirOwn(t *testing.T) {
	site := listen(t, server.Options{Token: token, WebhookAddress: "127.0.0.1:0"}, withEachKind)
	for url, want := range map[string]int{
		site.WebhookURL() + "/webhooks/github": 200, site.WebhookURL() + "/healthz": 200,
		site.WebhookURL() + "/guarded": 404, site.WebhookURL() + "/open": 404, site.URL() + "/webhooks/github": 404,
	} {
		if got, _ := ask(t, "GET", url, "Authorization: Bearer "+token); got != want {
			t.Errorf("%s: %d, want %d", url, got, want)
		}
	}
}

func TestOnlyAMadeUpTokenIsPrinted(t *testing.T) {
	if link := listen(t, server.Options{Token: token}, withEachKind).Link("/"); strings.Contains(link, token) {
		t.Errorf("the link %s has the user's token", link)
	}
	site := listen(t, server.Options{}, withEachKind)
	_, made, _ := strings.Cut(site.Link("/"), "?token=")
	if got, _ := ask(t, "GET", site.URL()+"/guarded", "Authorization: Bearer "+made); got != 200 || len(made) < 26 {
		t.Errorf("the printed token %q gets %d", made, got)
	}
	if got, _ := ask(t, "GET", site.URL()+"/guarded", "Authorization: Bearer "); got != 401 {
		t.Errorf("an empty token gets %d", got)
	}
}
