package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/proxy"
)

var (
	proxyVariables = strings.Fields("HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy")
	// rootVariables name files of further certificates to trust.
	rootVariables = strings.Fields("NODE_EXTRA_CA_CERTS CODEX_CA_CERTIFICATE SSL_CERT_FILE")
)

// useNetwork has the turn use the proxy and the certificates in env, which has the variables that
// a program would have after it read its own settings.
func (g *Grant) useNetwork(env []string) {
	own := slices.DeleteFunc(proc.Named(env, slices.Concat(proxyVariables, rootVariables, []string{"CLAUDE_CODE_CLIENT_*"})...), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return getenv(env, name) == getenv(g.environ, name)
	})
	g.environ = slices.Concat(g.environ, own)
	g.Place = g.Place.With(proc.Named(own, slices.Concat(proxyVariables, rootVariables)...)...)
	for _, name := range exported(own, rootVariables) {
		g.read(getenv(own, name))
	}
	if len(exported(own, proxyVariables)) > 0 {
		g.Place.Reach.Proxy = proc.Named(g.environ, proxyVariables...)
	}
}

// reachLoopbackDirectly keeps the agent from asking the user's proxy, which is on another machine, for a key's proxy.
func (g *Grant) reachLoopbackDirectly() {
	if len(g.proxies) == 0 || proxy.UpstreamIn(g.Place.Env) == nil {
		return
	}
	except := "127.0.0.1"
	for _, name := range exported(g.Place.Env, []string{"no_proxy", "NO_PROXY"}) {
		if except += "," + getenv(g.Place.Env, name); getenv(g.Place.Env, name) == "*" {
			return
		}
	}
	g.set("no_proxy", except)
	g.set("NO_PROXY", except)
}

// transportFor uses the proxy and the certificates that the user has given the programs.
func transportFor(environ []string) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy, transport.TLSClientConfig = nil, &tls.Config{}
	if upstream := proxy.UpstreamIn(environ); upstream != nil {
		transport.Proxy = func(r *http.Request) (*url.URL, error) { return upstream(r.URL) }
	}
	// A file that cannot be read shows as a failed handshake.
	if names := exported(environ, rootVariables); len(names) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		for _, name := range names {
			pem, _ := os.ReadFile(getenv(environ, name))
			roots.AppendCertsFromPEM(pem)
		}
		transport.TLSClientConfig.RootCAs = roots
	}
	if own, err := tls.LoadX509KeyPair(getenv(environ, "CLAUDE_CODE_CLIENT_CERT"), getenv(environ, "CLAUDE_CODE_CLIENT_KEY")); err == nil {
		transport.TLSClientConfig.Certificates = []tls.Certificate{own}
	}
	return transport
}
