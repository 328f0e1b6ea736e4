package proxy

import (
	"crypto/x509"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc/sandbox/host"
)

// Rules say what a command may reach, and what the proxy adds on the way.
type Rules struct {
	// Open allows every host.
	Open bool
	// Hosts are those that the user listed or configured. An exact name among them may lead to any address.
	Hosts host.List
	// Defaults are allowed like Hosts, but may not lead to this machine or to a link-local address.
	Defaults host.List
	// Downloads can be read, even if their host is not allowed.
	Downloads []Prefix
	// Credentials are added to requests that read. Their addresses can be read as Downloads can.
	Credentials []Credential
	// Authority signs the certificates that commands see for https Downloads and Credentials.
	Authority *Authority
	// Upstream, if set, returns the user's own proxy for an address, or nil for a direct connection.
	Upstream func(*url.URL) (*url.URL, error)
	// Roots, if set, returns the certificates that the user trusts.
	Roots func() *x509.CertPool
}

// Prefix is a web address and everything beneath it.
type Prefix struct {
	TLS  bool
	Host host.Host
	// Path has no slash at its end.
	Path string
}

// Credential is what the user's configuration sends to a registry.
type Credential struct {
	Prefix
	// Header returns the headers to set. It is called for each request.
	Header func() http.Header
}

// ParsePrefix reads an http or https address. It ignores any user, password and query.
func ParsePrefix(address string) (Prefix, bool) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return Prefix{}, false
	}
	h, ok := host.OfURL(u.Scheme + "://" + u.Host)
	return Prefix{u.Scheme == "https", h, strings.TrimRight(u.Path, "/")}, ok
}

// Covers reports whether other is p or lies beneath it, however a server might read its path.
func (p Prefix) Covers(other Prefix) bool {
	escapes := strings.Contains(other.Path, "/..") || strings.ContainsAny(other.Path, `\%;`)
	return p.TLS == other.TLS && p.Host == other.Host && !escapes && strings.HasPrefix(other.Path+"/", p.Path+"/")
}

func (p Prefix) scheme() string {
	if p.TLS {
		return "https"
	}
	return "http"
}

// Allows reports whether a command may send whatever it likes to a host.
func (r Rules) Allows(target host.Host) bool {
	return r.Open || r.Hosts.Covers(target) || r.Defaults.Covers(target)
}

// inspected returns a prefix on target, if the proxy has to see the requests that go there.
func (r Rules) inspected(target host.Host) (Prefix, bool) {
	for _, c := range r.Credentials {
		if c.Host == target {
			return c.Prefix, true
		}
	}
	if i := slices.IndexFunc(r.Downloads, func(p Prefix) bool { return p.Host == target }); i >= 0 && !r.Allows(target) {
		return r.Downloads[i], true
	}
	return Prefix{}, false
}

// download reports whether a request only reads from one of the Downloads or
// Credentials. It also returns the credential with the longest prefix, if there is one.
func (r Rules) download(method string, address Prefix) (best *Credential, ok bool) {
	if !reads(method, address.Path) {
		return nil, false
	}
	for i, c := range r.Credentials {
		if c.Covers(address) && (best == nil || len(c.Path) > len(best.Path)) {
			best = &r.Credentials[i]
		}
	}
	return best, best != nil || slices.ContainsFunc(r.Downloads, func(p Prefix) bool { return p.Covers(address) })
}

var (
	// queries are the requests that read although their method is POST: git's fetch and npm's audit.
	queries = regexp.MustCompile(`^(/[^/]+)+\.git/git-upload-pack$|^(/[^/]+){2}/git-upload-pack$|/-/npm/v1/security/(advisories/bulk|audits(/quick)?)$`)
	// accountPages answer a GET with the user's credential, or with a new one.
	accountPages = regexp.MustCompile(`(?i)/-/(npm/v1/(tokens|user)|user)(/|$)|/api/(npm/([^/]+/)?auth|security)(/|$)`)
)

func reads(method, page string) bool {
	if method == http.MethodPost {
		return queries.MatchString(page)
	}
	return (method == http.MethodGet || method == http.MethodHead) && !accountPages.MatchString(path.Clean(page))
}

// metadataServers are the cloud metadata addresses that are not link-local.
var metadataServers = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("100.100.100.200")}

// mayLeadTo reports whether a connection to target may go to the address that its name has.
func (r Rules) mayLeadTo(target host.Host, ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	listed := slices.ContainsFunc(r.Hosts, func(h host.Host) bool { return !h.Wildcard() && h.Covers(target) })
	remote := ip.IsGlobalUnicast() && !slices.Contains(metadataServers, ip)
	return r.Open || listed || remote || r.Hosts.Covers(host.New(ip.String(), target.Port))
}

// localName matches the names that lead to a machine's loopback wherever they are resolved, and
// those that end in a hexadecimal number, which many resolvers read as an address.
var localName = regexp.MustCompile(`(^|\.)(localhost(\.localdomain)?|ip6-(localhost|loopback)|0x[0-9a-f]*)$`)

// mayPassOn is mayLeadTo for a connection through the user's own proxy. That proxy resolves names itself, so
// only the spelling of a name can be checked.
func (r Rules) mayPassOn(target host.Host) bool {
	ip, ok := target.IP()
	if localName.MatchString(target.Name) {
		ip, ok = netip.IPv6Loopback(), true
	}
	return !ok || r.mayLeadTo(target, ip)
}
