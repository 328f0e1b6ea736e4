// Package server is Symphony over HTTP: access control, the JSON API, the event streams and the dashboard.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// DefaultAddress can be reached from this machine alone.
const DefaultAddress = "127.0.0.1:7420"

// Options say where a site listens, and who may use it.
type Options struct {
	// Address is HOST:PORT. Port 0 takes a free one.
	Address string
	// WebhookAddress, if set, is where webhooks are served, and nothing else.
	WebhookAddress string
	// PublicURL is how people reach the site, if that is through a proxy or by a name.
	PublicURL string
	// Token is generated if it is empty.
	Token string
}

// Site is a set of routes behind the access rules.
type Site struct {
	access
	generatedToken bool
	main           endpoint
	hooks          endpoint // the main endpoint, unless webhooks have their own
}

// endpoint is a listener and its routes.
type endpoint struct {
	net.Listener
	routes *http.ServeMux
}

// Listen binds the site's addresses. Add routes, and then call [Site.Serve].
func Listen(o Options) (*Site, error) {
	s := &Site{generatedToken: o.Token == ""}
	s.token = cmp.Or(o.Token, rand.Text())
	var err error
	if s.url, err = parsePublicURL(o.PublicURL); err != nil {
		return nil, err
	}
	if s.main, err = listenOn(o.Address); err != nil {
		return nil, err
	}
	if s.hooks = s.main; o.WebhookAddress != "" {
		if s.hooks, err = listenOn(o.WebhookAddress); err != nil {
			return nil, errors.Join(err, s.main.Close())
		}
	}
	s.name, _, _ = net.SplitHostPort(o.Address)
	s.local = s.main.Addr().(*net.TCPAddr).IP.IsLoopback()
	s.url = cmp.Or(s.url, s.main.url())
	return s, nil
}

func parsePublicURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	u, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		return nil, fmt.Errorf("the public URL %q must be a scheme and a host alone, such as https://symphony.example.com", text)
	}
	return u, nil
}

func listenOn(address string) (endpoint, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return endpoint{}, fmt.Errorf("the address %q must be HOST:PORT, such as %s", address, DefaultAddress)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return endpoint{}, fmt.Errorf("%w: choose another address, or the port 0 for a free one", err)
	}
	d := endpoint{listener, http.NewServeMux()}
	d.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	d.routes.Handle("/", unrouted(d.routes))
	return d, nil
}

func (d endpoint) url() *url.URL {
	address := *d.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return &url.URL{Scheme: "http", Host: address.String()}
}

// URL is where the site is reached, with no slash at the end.
func (s *Site) URL() string { return s.url.String() }

// WebhookURL is where the routes of [Site.Signed] are reached.
func (s *Site) WebhookURL() string {
	if s.hooks == s.main {
		return s.URL()
	}
	return s.hooks.url().String()
}

// Link returns the address of a page. If the token was generated, the link signs a browser in. A token that
// the user chose is never printed.
func (s *Site) Link(path string) string {
	if s.generatedToken {
		return s.URL() + path + "?token=" + s.token
	}
	return s.URL() + path
}

// Exposed reports whether other machines can reach the site without encryption, which reveals the token.
func (s *Site) Exposed() bool { return !s.local && s.url.Scheme != "https" }

// Guarded adds a route that needs the token, or the browser's cookie.
func (s *Site) Guarded(pattern string, h http.Handler) { s.Open(pattern, s.needToken(h)) }

// Open adds a route that needs no token. Host and Origin are still checked.
func (s *Site) Open(pattern string, h http.Handler) {
	s.main.routes.Handle(pattern, s.refuseForeign(http.MaxBytesHandler(h, maxBody)))
}

// Signed adds a route for webhooks. Their Host and size are not checked, so the handler must verify their
// signatures and limit their size.
func (s *Site) Signed(pattern string, h http.Handler) { s.hooks.routes.Handle(pattern, h) }

// Close frees the addresses of a site that will not be served.
func (s *Site) Close() {
	_, _ = s.main.Close(), s.hooks.Close() // They may be the same listener, or closed already.
}

// Serve answers requests until ctx ends, which ends their contexts too.
func (s *Site) Serve(ctx context.Context) error {
	servers, ctx := errgroup.WithContext(ctx)
	servers.Go(func() error { return s.main.serve(ctx) })
	if s.hooks != s.main {
		servers.Go(func() error { return s.hooks.serve(ctx) })
	}
	return servers.Wait()
}

func (d endpoint) serve(ctx context.Context) error {
	server := &http.Server{
		Handler:     hardened(d.routes),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: ioTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxHeader,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(d) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, stop := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer stop()
	_ = server.Shutdown(grace) // Close ends the remaining connections.
	return server.Close()
}
