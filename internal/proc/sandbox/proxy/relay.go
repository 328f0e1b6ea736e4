package proxy

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/symphony/symphony/internal/proc/sandbox/host"
)

// relay passes a request on to a site, if the rules allow it.
func (p *Proxy) relay(w http.ResponseWriter, r *http.Request, site Prefix) {
	site.Path = r.URL.Path
	credential, download := p.rules.download(r.Method, site)
	if !download && !p.rules.Allows(site.Host) {
		p.fail(w, r, refuse(site.Host))
		return
	}
	relay := httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.Opaque, r.Out.URL.RawQuery = site.scheme(), site.Host.String(), "", r.In.URL.RawQuery
			// One server may hold several sites, and the Host header chooses among them.
			if named, _ := host.OfURL(site.scheme() + "://" + r.In.Host); named != site.Host {
				r.Out.Host = ""
			}
			if download {
				// Some servers let a header change the method or the path, or a cookie choose the user.
				maps.DeleteFunc(r.Out.Header, func(name string, _ []string) bool { return redirectsRequest(name) })
			}
			if credential != nil {
				maps.Copy(r.Out.Header, credential.Header())
			}
		},
		Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			if download {
				return p.fetch(r)
			}
			return p.send(r)
		}),
		FlushInterval: -1,
		ErrorHandler:  p.fail,
		ErrorLog:      silent,
	}
	relay.ServeHTTP(w, r)
}

func redirectsRequest(header string) bool {
	return strings.Contains(header, "Method") || strings.HasSuffix(header, "-Url") || header == "Upgrade"
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// fetch sends a request for a download. Registries redirect to storage at hosts that no
// configuration names, so fetch follows such a redirect itself, with none of the request's
// credentials. The command follows the other redirects, and its new request is judged afresh.
func (p *Proxy) fetch(r *http.Request) (*http.Response, error) {
	for range 10 {
		response, err := p.send(r)
		if err != nil {
			return nil, err
		}
		response.Header.Del("Set-Cookie") // A session is as good as the credential that began it.
		next, err := response.Location()
		if err != nil || response.StatusCode/100 != 3 || r.Method == http.MethodPost {
			return response, nil //nolint:nilerr // An answer with no location is no redirect.
		}
		to, ok := ParsePrefix(next.String())
		if _, inspected := p.rules.inspected(to.Host); !ok || inspected || p.rules.Allows(to.Host) {
			return response, nil
		}
		response.Body.Close()
		header := http.Header{}
		for _, name := range []string{"Accept", "Accept-Encoding", "Range", "User-Agent"} {
			header[name] = r.Header[name]
		}
		r = (&http.Request{Method: r.Method, URL: next, Header: header}).WithContext(r.Context())
	}
	return nil, errors.New("there are too many redirects")
}

// send makes one request, through the user's own proxy if there is one.
func (p *Proxy) send(r *http.Request) (*http.Response, error) {
	p.prepare.Do(func() {
		p.direct = p.transport(func(ctx context.Context, _, address string) (net.Conn, error) {
			target, err := host.Parse(address)
			if err != nil {
				return nil, err
			}
			return p.dialDirect(ctx, target)
		})
		p.relayed = p.transport(func(ctx context.Context, _, address string) (net.Conn, error) {
			return p.dial(ctx, address, anyAddress)
		})
		p.relayed.Proxy = func(r *http.Request) (*url.URL, error) { return p.upstream(r.URL), nil }
	})
	if p.upstream(r.URL) == nil {
		return p.direct.RoundTrip(r)
	}
	if to, _ := ParsePrefix(r.URL.String()); !p.rules.mayPassOn(to.Host) {
		return nil, refuse(to.Host)
	}
	return p.relayed.RoundTrip(r)
}

func (p *Proxy) transport(dial func(context.Context, string, string) (net.Conn, error)) *http.Transport {
	return &http.Transport{DialContext: dial, TLSClientConfig: p.tlsConfig(), DisableCompression: true, MaxIdleConnsPerHost: 64}
}
