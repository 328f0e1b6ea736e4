package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/proc/sandbox/host"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// world is a proxy whose names all lead to two servers of the test's, one for http and one for https.
type world struct {
	*testing.T
	*Proxy
	address string
	client  *http.Client
	// resolves gives the address that the proxy is told for a name. Nothing connects to it.
	resolves map[string]string

	mu       sync.Mutex
	refusals []string
}

// echo answers with what it was asked. /redirect?ADDRESS redirects.
func echo(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Set-Cookie", "session=1")
	if path.Base(r.URL.Path) == "redirect" {
		http.Redirect(w, r, r.URL.RawQuery, http.StatusFound)
		return
	}
	fmt.Fprintf(w, "%s %s%s [%s]", r.Method, r.Host, r.RequestURI, r.Header.Get("Authorization")+r.Header.Get("X-HTTP-Method-Override"))
}

func newWorld(t *testing.T, rules Rules) *world {
	public := &Authority{}
	plain, secure := httptest.NewServer(http.HandlerFunc(echo)), httptest.NewUnstartedServer(http.HandlerFunc(echo))
	secure.TLS, secure.Config.ErrorLog = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return public.certificate(hello.ServerName)
	}}, silent
	secure.StartTLS()
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	if rules.Authority = (&Authority{}); rules.Roots == nil {
		rules.Roots = func() *x509.CertPool { return poolOf(public) }
	}
	w := &world{T: t, resolves: map[string]string{}}
	w.Proxy = New(rules, func(h host.Host) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.refusals = append(w.refusals, h.String())
	})
	w.dial = func(ctx context.Context, address string, check func(netip.Addr) error) (net.Conn, error) {
		name, port, _ := net.SplitHostPort(address)
		if name == host.Localhost || name == "127.0.0.1" {
			return dialChecked(ctx, address, check)
		}
		ip := netip.MustParseAddr("203.0.113.1")
		if w.resolves[name] != "" {
			ip = netip.MustParseAddr(w.resolves[name])
		}
		if err := check(ip); err != nil {
			return nil, err
		}
		if port == "443" {
			return net.Dial("tcp", secure.Listener.Addr().String())
		}
		return net.Dial("tcp", plain.Listener.Addr().String())
	}
	l := listen(t)
	w.Serve(l)
	t.Cleanup(w.Close)
	w.address = l.Addr().String()
	w.client = &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: w.address}), TLSClientConfig: &tls.Config{RootCAs: poolOf(public, rules.Authority)},
	}}
	return w
}

func poolOf(authorities ...*Authority) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, a := range authorities {
		root, _ := a.Root()
		pool.AddCert(root)
	}
	return pool
}

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func dial(t *testing.T, address string) *net.TCPConn {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn.(*net.TCPConn)
}

func hosts(names ...string) (list host.List) {
	for _, name := range names {
		h, _ := host.Parse(name)
		list = append(list, h)
	}
	return list
}

func prefix(address string) Prefix {
	p, _ := ParsePrefix(address)
	return p
}

func credential(address, value string) Credential {
	return Credential{prefix(address), func() http.Header { return http.Header{"Authorization": {value}} }}
}

// expect makes a request such as "GET ADDRESS", and checks that the status, the body or the error has some text.
func (w *world) expect(request, want string, headers ...string) (header http.Header) {
	w.Helper()
	method, address, _ := strings.Cut(request, " ")
	r, _ := http.NewRequest(method, address, nil)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	r.Host = r.Header.Get("Host")
	response, err := w.client.Do(r)
	got := fmt.Sprint(err)
	if err == nil {
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		header, got = response.Header, response.Status+"\n"+string(body)
	}
	if !strings.Contains(got, want) {
		w.Errorf("%s: got %q, want %q in it", request, got, want)
	}
	return header
}

func (w *world) expectRefusals(want ...string) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.refusals, want) {
		w.Errorf("refused %q, want %q", w.refusals, want)
	}
}

func TestOnlyListedHostsAreReached(t *testing.T) {
	w := newWorld(t, Rules{Hosts: hosts("a.test", "*.b.test", "c.test:8080"), Defaults: hosts("d.test:443")})
	w.expect("PUT https://a.test/x", "PUT a.test/x []")
	w.expect("GET http://A.test./x?a;b", "/x?a;b []")
	w.expect("GET https://x.b.test/", "200")
	w.expect("GET http://c.test:8080/", "200")
	w.expect("GET https://d.test/", "200")
	w.expectRefusals()

	const advice = "Symphony's sandbox refused b.test. To allow it, add to symphony.yaml: sandbox: {network: [b.test]}"
	w.expect("GET https://b.test/", advice)
	w.expect("GET http://b.test/", "403 "+advice+"\n"+advice)
	w.expect("GET http://c.test:8081/", "{network: [c.test:8081]}")
	w.expect("GET http://[2001:db8::1]:81/", `{network: ["[2001:db8::1]:81"]}`)
	w.expectRefusals("b.test", "b.test", "c.test:8081", "[2001:db8::1]:81")

	newWorld(t, Rules{Open: true}).expect("GET https://b.test/", "200")
}

func TestOnlyAnExactNameMayLeadToALocalAddress(t *testing.T) {
	for ip, local := range map[string]bool{
		"127.0.0.1": true, "127.0.0.2": true, "::1": true, "::ffff:127.0.0.1": true, "0.0.0.0": true, "169.254.1.1": true, "fe80::1%eth0": true,
		metadataServers[0].String(): true, "10.1.2.3": false, "2001:db8::1": false,
	} {
		w := newWorld(t, Rules{Hosts: hosts("exact.test", "*.wild.test", "localhost:81"), Defaults: hosts("default.test"), Downloads: []Prefix{prefix("https://files.test")}})
		for _, name := range []string{"exact.test", "a.wild.test", "default.test", "files.test"} {
			w.resolves[name] = ip
		}
		w.expect("GET https://exact.test/", "200")
		for _, address := range []string{"https://a.wild.test/", "http://a.wild.test/", "https://default.test/", "https://files.test/"} {
			w.expect("GET "+address, map[bool]string{true: "sandbox refused", false: "200"}[local])
		}
		if ip == "127.0.0.1" {
			w.expect("GET http://a.wild.test:81/", "200")
		}
	}
}

func TestAddressIsCheckedBeforeItIsDialled(t *testing.T) {
	l, no := listen(t), errors.New("no")
	_, err := dialChecked(t.Context(), l.Addr().String(), func(netip.Addr) error { return no })
	_ = l.(*net.TCPListener).SetDeadline(time.Now().Add(50 * time.Millisecond))
	if _, accepted := l.Accept(); !errors.Is(err, no) || accepted == nil {
		t.Errorf("dialling gave %v, and accepting gave %v", err, accepted)
	}
}

func TestCredentialGoesOnlyWithReadsOfItsRegistry(t *testing.T) {
	w := newWorld(t, Rules{Hosts: hosts("r.test", "other.test"), Credentials: []Credential{
		credential("https://r.test/npm/", "outer"), credential("https://r.test/npm/team", "inner"), credential("http://r.test:8080/api", "plain"),
	}})
	for request, want := range map[string]string{
		"GET https://r.test/npm/@a%2fb":                              "GET r.test/npm/@a%2fb [outer]",
		"GET https://r.test/npm/team/a":                              "[inner]",
		"GET https://r.test/npm/teams":                               "[outer]",
		"GET http://r.test:8080/api/a":                               "[plain]",
		"POST https://r.test/npm/-/npm/v1/security/advisories/bulk":  "[outer]",
		"GET https://r.test/npm/redirect?https://r.test/npm/b":       "/npm/b [outer]",
		"GET https://r.test/npm/redirect?https://r.test/admin":       "/admin []",
		"GET https://r.test/npm/redirect?https://other.test/npm/b":   "other.test/npm/b []",
		"GET https://r.test/npm/redirect?https://storage.test/npm/b": "storage.test/npm/b []",
		"PUT https://r.test/npm/a":                                   "[]",
		"POST https://r.test/npm/a":                                  "[]",
		"DELETE https://r.test/npm/a":                                "[]",
		"TRACE https://r.test/npm/a":                                 "[]",
		"GET https://r.test/npm2":                                    "[]",
		"GET https://r.test/npm/../admin":                            "[]",
		"GET https://r.test/npm/%2e%2e/admin":                        "[]",
		"GET https://r.test/npm/%252e%252e/admin":                    "[]",
		"GET https://r.test/npm/-/npm/v1/tokens":                     "[]",
		"GET https://r.test/npm/-/./npm//v1/tokens":                  "[]",
		"GET http://r.test:8080/api/npm/team/auth/scope":             "[]",
		"GET http://r.test/npm/a":                                    "[]",
		"GET http://r.test:443/npm/a":                                "400",
	} {
		w.expect(request, want)
	}
	header := w.expect("GET https://r.test/npm/a", "GET r.test:443/npm/a [outer]",
		"Authorization", "stand-in", "Host", "other.test", "X-HTTP-Method-Override", "DELETE")
	if cookie := header.Get("Set-Cookie"); cookie != "" {
		t.Errorf("the command got the session %s", cookie)
	}
}

func TestNoPathThatLeavesAPrefixIsCovered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom([]string{"/", "/", "/", "a", "b", "..", ".", "%2e", ";", `\`})).Draw(t, "parts")
		address := prefix("https://r.test")
		address.Path = "/a" + strings.Join(parts, "")
		lenient := path.Clean(strings.NewReplacer("%2e", ".", ";", "", `\`, "/").Replace(address.Path))
		if prefix("https://r.test/a").Covers(address) && !strings.HasPrefix(lenient+"/", "/a/") {
			t.Fatalf("%s is covered, and a server may read it as %s", address.Path, lenient)
		}
	})
}

func TestDownloadsCanOnlyBeRead(t *testing.T) {
	w := newWorld(t, Rules{Downloads: []Prefix{prefix("https://forge.test/team/lib.git")}})
	w.resolves["inside.test"] = "127.0.0.1"
	w.expect("GET https://forge.test/team/lib.git/info/refs?service=git-upload-pack", "200")
	w.expect("POST https://forge.test/team/lib.git/git-upload-pack", "200")
	w.expect("GET https://forge.test/team/lib.git/redirect?https://storage.test/a", "storage.test/a []", "Authorization", "own")
	w.expectRefusals()
	w.expect("POST https://forge.test/team/lib.git/git-receive-pack", "403")
	w.expect("GET https://forge.test/team/other.git/info/refs", "403")
	w.expect("GET https://storage.test/a", "refused")
	w.expect("GET https://forge.test/team/lib.git/redirect?http://inside.test/", "403")
	w.expectRefusals("forge.test", "forge.test", "storage.test", "inside.test")
}

func TestHostWithoutACredentialIsTunnelledUntouched(t *testing.T) {
	w := newWorld(t, Rules{Hosts: hosts("a.test", "r.test"), Downloads: []Prefix{prefix("https://a.test/x")}, Credentials: []Credential{credential("https://r.test", "x")}})
	w.client.Transport.(*http.Transport).TLSClientConfig.RootCAs = w.rules.Roots()
	w.expect("GET https://a.test/x", "200")
	w.expect("GET https://r.test/", "unknown authority")
}

func TestRegistryMustProveWhoItIs(t *testing.T) {
	w := newWorld(t, Rules{Credentials: []Credential{credential("https://r.test", "x")}, Roots: x509.NewCertPool})
	w.expect("GET https://r.test/", "502 Bad Gateway\nSymphony's proxy: tls: failed to verify certificate")
}

func TestUsersOwnProxyCarriesTheOutwardLeg(t *testing.T) {
	outer := newWorld(t, Rules{Open: true})
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != Basic("ada", "secret") {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		outer.answer(w, r)
	}))
	defer gate.Close()
	for password, want := range map[string]string{"secret": "200", "wrong": "407"} {
		w := newWorld(t, Rules{
			Hosts: hosts("a.test"), Credentials: []Credential{credential("https://r.test", "x")}, Roots: outer.rules.Roots,
			Upstream: func(*url.URL) (*url.URL, error) {
				return url.Parse(strings.Replace(gate.URL, "//", "//ada:"+password+"@", 1))
			},
		})
		w.client.Transport.(*http.Transport).TLSClientConfig.RootCAs = outer.rules.Roots()
		root, _ := w.rules.Authority.Root()
		w.client.Transport.(*http.Transport).TLSClientConfig.RootCAs.AddCert(root)
		w.expect("GET http://a.test/", want)
		w.expect("GET https://b.test/", "refused")
		if want == "200" {
			w.expect("GET https://a.test/", "200")
			w.expect("GET https://r.test/", "[x]")
		} else {
			w.expect("GET https://a.test/", "Bad Gateway")
		}
	}
}

func TestUsersOwnProxyIsNotAskedForALocalName(t *testing.T) {
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { // It connects to nothing.
		if r.Method == http.MethodConnect {
			w.WriteHeader(http.StatusTeapot)
		} else {
			echo(w, r)
		}
	}))
	defer gate.Close()
	w := newWorld(t, Rules{
		Hosts: hosts("*.localhost", "exact.localhost", "*.wild.test"), Defaults: hosts("localhost", "127.0.0.2", "0x7f000001"), Downloads: []Prefix{prefix("http://files.test")},
		Upstream: func(*url.URL) (*url.URL, error) { return url.Parse(gate.URL) },
	})
	for name, local := range map[string]bool{"a.localhost": true, "LOCALHOST.": true, "[::1]": true, "127.0.0.2": true, "0x7f000001": true, "exact.localhost": false, "a.wild.test": false} {
		w.expect("GET https://"+name+"/", map[bool]string{true: "sandbox refused", false: "Bad Gateway"}[local])
		w.expect("GET http://"+name+"/", map[bool]string{true: "sandbox refused", false: "200"}[local])
	}
	w.expect("GET http://files.test/redirect?http://ip6-localhost/", "sandbox refused")
}

// counter starts a server that reads to the end of its input, and then says how much there was.
func counter(t *testing.T) host.Host {
	l := listen(t)
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			n, _ := io.Copy(io.Discard, conn)
			fmt.Fprint(conn, n)
			conn.Close()
		}
	}()
	return hosts(l.Addr().String())[0]
}

func TestOneDirectionOutlivesTheOther(t *testing.T) {
	server := counter(t)
	w, l := newWorld(t, Rules{Hosts: host.List{server}}), listen(t)
	w.Forward(l, server)
	for address, opening := range map[string]string{l.Addr().String(): "", w.address: "CONNECT " + server.String() + " HTTP/1.1\r\n\r\n"} {
		conn := dial(t, address)
		fmt.Fprint(conn, opening+"12345")
		_ = conn.CloseWrite()
		if got, err := io.ReadAll(conn); err != nil || !strings.HasSuffix("\n"+string(got), "\n5") {
			t.Errorf("after %q, got %q and %v", opening, got, err)
		}
	}
}

func TestForwardAddsACredential(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(echo))
	defer server.Close()
	c := credential(server.URL, "x")
	w, l := newWorld(t, Rules{Hosts: host.List{c.Host}, Credentials: []Credential{c}}), listen(t)
	w.Forward(l, c.Host)
	w.client = &http.Client{Transport: &http.Transport{}}
	named := server.Listener.Addr().String()
	w.expect("GET http://"+l.Addr().String()+"/a", named+"/a [x]", "Host", named)
	w.expect("PUT http://"+l.Addr().String()+"/a", "[]")
}

func TestCloseEndsEverything(t *testing.T) {
	server := counter(t)
	w := newWorld(t, Rules{Hosts: append(hosts("a.test"), server), Credentials: []Credential{credential("https://r.test", "x")}})
	w.expect("GET https://r.test/", "200")
	w.expect("GET https://a.test/", "200")
	w.expect("GET http://a.test/", "200")
	idle, tunnel := dial(t, w.address), dial(t, w.address)
	fmt.Fprintf(tunnel, "CONNECT %s HTTP/1.1\r\n\r\n", server)
	answer := bufio.NewReader(tunnel)
	_, _ = answer.ReadString('\n')
	w.Close()
	for _, conn := range []io.Reader{idle, answer} {
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("a connection is still open")
		}
	}
	if _, err := net.Dial("tcp", w.address); err == nil {
		t.Error("the listener is still open")
	}
	stacks := make([]byte, 1<<20)
	if stacks = stacks[:runtime.Stack(stacks, true)]; strings.Contains(string(stacks), "\n"+"github.com/symphony/symphony/internal/proc/sandbox/proxy.(*Proxy).serveHTTP") {
		t.Errorf("goroutines are left:\n%s", stacks)
	}
}

func TestAnotherUserCannotBorrowACredential(t *testing.T) {
	tooltest.Need(t, "root", "curl")
	w := newWorld(t, Rules{Credentials: []Credential{credential("http://r.test", "x")}})
	for _, user := range []uint32{0, 65534} {
		curl := exec.Command("curl", "-sq", "-x", w.address, "http://r.test/")
		curl.Env, curl.Dir, curl.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
		out, err := curl.Output()
		if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran || strings.Contains(string(out), "[x]") != (user == 0) {
			t.Errorf("user %d got %q and %v", user, out, err)
		}
	}
}

func TestEachSourceTellsWhoseAConnectionIs(t *testing.T) {
	tooltest.Need(t, "lsof")
	conn := dial(t, listen(t).Addr().String())
	client, server := conn.LocalAddr().(*net.TCPAddr), conn.RemoteAddr().(*net.TCPAddr)
	if user, ok := askKernel(client, server); ok && user != os.Geteuid() {
		t.Errorf("the kernel says user %d", user)
	} else if !ok {
		t.Log("this kernel cannot be asked")
	}
	for _, user := range []int{os.Geteuid(), os.Geteuid() + 1} {
		tables, lsof := listedInTables(t.Context(), strconv.Itoa(user), client, server), listedByLsof(t.Context(), strconv.Itoa(user), client, server)
		if own := user == os.Geteuid(); tables != own || lsof != own {
			t.Errorf("for user %d, the tables say %v and lsof says %v", user, tables, lsof)
		}
	}
}
