package registry

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/symphony/symphony/internal/proc/sandbox/proxy"
)

// toolProxy is the first proxy that a toolchain's own configuration names.
type toolProxy struct{ address, except string }

func (p *toolProxy) note(address, except string) {
	if p.address == "" && address != "false" && address != "null" {
		p.address, p.except = address, except
	}
}

func (p *toolProxy) noteJava(name, port, user, password, except string) {
	address := url.URL{Scheme: "http", Host: net.JoinHostPort(name, cmp.Or(port, "8080"))}
	if user != "" {
		address.User = url.UserPassword(user, password)
	}
	if name != "" {
		p.note(address.String(), strings.ReplaceAll(except, "|", ","))
	}
}

// upstream returns the rule that picks the user's own proxy, or nil if they have none.
// A proxy from their variables is for every host, and a toolchain's is only for registries.
func (s *Settings) upstream() func(*url.URL) (*url.URL, error) {
	if upstream := proxy.UpstreamIn(s.environ); upstream != nil {
		return upstream
	}
	if s.toolProxy.address == "" {
		return nil
	}
	choose := (&httpproxy.Config{HTTPProxy: s.toolProxy.address, HTTPSProxy: s.toolProxy.address, NoProxy: s.getenv("no_proxy", "NO_PROXY") + "," + s.toolProxy.except}).ProxyFunc()
	return func(u *url.URL) (*url.URL, error) {
		to, _ := proxy.ParsePrefix(u.String())
		if s.rules.Allows(to.Host) || slices.ContainsFunc(s.addresses, func(a address) bool { return a.Host == to.Host }) {
			return choose(u)
		}
		return nil, nil
	}
}
