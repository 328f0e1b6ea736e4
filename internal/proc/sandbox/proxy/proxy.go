// Package proxy is a confined command's way to the network. It runs outside the
// sandbox, refuses hosts that are not allowed, and adds registries' credentials.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/proc/sandbox/host"
)

// Proxy serves one confined command.
type Proxy struct {
	rules   Rules
	refused func(host.Host)
	dial    dialFunc

	// open ends when the proxy is closed.
	open       context.Context
	close      context.CancelFunc
	goroutines sync.WaitGroup
	// direct and relayed carry requests without and with the user's own proxy.
	direct, relayed *http.Transport
	prepare         sync.Once
}

// New returns a proxy that is not serving yet. If refused is not nil, it is told
// of each host that the proxy refuses, as the settings would name it.
func New(rules Rules, refused func(host.Host)) *Proxy {
	p := &Proxy{rules: rules, refused: refused, dial: dialChecked}
	if refused == nil {
		p.refused = func(host.Host) {}
	}
	p.open, p.close = context.WithCancel(context.Background())
	return p
}

// Serve answers HTTP proxy requests on l until the proxy is closed. It returns at once.
func (p *Proxy) Serve(l net.Listener) {
	p.accept(l, len(p.rules.Credentials) > 0 || p.rules.Upstream != nil, func(client net.Conn) { p.serveHTTP(client, p.answer) })
}

// Forward connects each client of l to a host until the proxy is closed. It returns at once.
func (p *Proxy) Forward(l net.Listener, to host.Host) {
	site, inspected := p.rules.inspected(to)
	p.accept(l, inspected, func(client net.Conn) {
		if inspected {
			p.inspect(client, site)
		} else if server, err := p.dial(p.open, to.String(), anyAddress); err == nil {
			p.join(client, server)
		}
	})
}

// Close closes the listeners and all connections, and waits for their goroutines.
func (p *Proxy) Close() {
	p.close()
	p.goroutines.Wait()
	if p.direct != nil {
		p.direct.CloseIdleConnections()
		p.relayed.CloseIdleConnections()
	}
}

// hold returns a function that closes c. Closing the proxy closes c too.
func (p *Proxy) hold(c io.Closer) (release func()) {
	stop := context.AfterFunc(p.open, func() { c.Close() })
	return func() {
		stop()
		c.Close()
	}
}

// accept serves each client of l. If serving adds a credential, other users of the machine are refused.
func (p *Proxy) accept(l net.Listener, addsCredential bool, serve func(net.Conn)) {
	guarded := sync.OnceValue(func() bool { return addsCredential && !inOtherNamespace(l) })
	p.goroutines.Go(func() {
		defer p.hold(l)()
		for {
			client, err := l.Accept()
			if errors.Is(err, net.ErrClosed) || err != nil && p.open.Err() != nil {
				return
			}
			if err != nil { // The process is out of file descriptors for now.
				time.Sleep(10 * time.Millisecond)
				continue
			}
			p.goroutines.Go(func() {
				defer p.hold(client)()
				if !guarded() || isOwn(p.open, client) {
					serve(client)
				}
			})
		}
	})
}

// answer handles a request that was made to a proxy.
func (p *Proxy) answer(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		p.tunnel(w, r)
	} else if site, ok := ParsePrefix(r.URL.Scheme + "://" + r.URL.Host); ok {
		p.relay(w, r, site)
	} else {
		http.Error(w, "This is a proxy, and takes only whole http addresses.", http.StatusBadRequest)
	}
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	target, err := host.Parse(r.URL.Host)
	if err != nil || target.Port == 0 || target.Wildcard() {
		http.Error(w, "CONNECT needs a host and a port.", http.StatusBadRequest)
		return
	}
	site, inspected := p.rules.inspected(target)
	var server net.Conn
	if !inspected {
		if server, err = p.connect(p.open, target); err != nil {
			p.fail(w, r, err)
			return
		}
		defer server.Close()
	}
	conn, buffer, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // A client that has gone is noticed below.
	if client := withUnread(conn, buffer.Reader); inspected {
		p.inspect(client, site)
	} else {
		p.join(client, server)
	}
}

// inspect acts as the server of a site for a client, and relays each request.
func (p *Proxy) inspect(client net.Conn, site Prefix) {
	if site.TLS {
		secured := tls.Server(client, &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return p.rules.Authority.certificate(site.Host.Name)
		}})
		if err := secured.HandshakeContext(p.open); err != nil {
			// The client does not trust the proxy. If its host were allowed, it would meet the real server.
			if !p.rules.Allows(site.Host) && !errors.Is(err, io.EOF) && p.open.Err() == nil {
				p.refused(refuse(site.Host).Host)
			}
			return
		}
		client = secured
	}
	p.serveHTTP(client, func(w http.ResponseWriter, r *http.Request) { p.relay(w, r, site) })
}

// refusal is the error for a host that the rules do not allow.
type refusal struct{ host.Host }

func (r refusal) Error() string {
	return fmt.Sprintf("Symphony's sandbox refused %[1]s. To allow it, add to symphony.yaml: sandbox: {network: [%[2]s]}", r.Host, r.setting())
}

func (r refusal) setting() string {
	if text := r.String(); text[0] != '[' {
		return text
	}
	return fmt.Sprintf("%q", r.Host) // YAML would take the bracket of an IPv6 address for a list.
}

// refuse returns the refusal of a host. It leaves out the default ports 80 and 443.
func refuse(target host.Host) refusal {
	if (target.Port == 80 || target.Port == 443) && target.Name != host.Localhost {
		target.Port = 0
	}
	return refusal{target}
}

// fail answers a request that could not be passed on.
func (p *Proxy) fail(w http.ResponseWriter, r *http.Request, err error) {
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		http.Error(w, "Symphony's proxy: "+err.Error(), http.StatusBadGateway)
		return
	}
	p.refused(refused.Host)
	// Closing a connection with unread data would reset it, and lose the answer.
	if r.Body != nil {
		_, _ = io.CopyN(io.Discard, r.Body, 1<<20)
	}
	// Many clients show only the status text, which net/http does not let a handler choose.
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		text := refused.Error()
		fmt.Fprintf(conn, "HTTP/1.1 403 %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n", text, len(text)+1, text)
		conn.Close()
	}
}

var silent = log.New(io.Discard, "", 0)

// serveHTTP answers the requests of one connection, and returns when it has no more.
func (p *Proxy) serveHTTP(client net.Conn, handle http.HandlerFunc) {
	var busy sync.WaitGroup
	busy.Add(1)
	server := http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			busy.Add(1)
			defer busy.Done()
			handle(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				busy.Done()
			}
		},
		BaseContext: func(net.Listener) context.Context { return p.open },
		ErrorLog:    silent,
	}
	_ = server.Serve(&oneConn{Conn: client}) // It returns as soon as it has taken the connection.
	busy.Wait()
}
