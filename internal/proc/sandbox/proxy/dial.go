package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	socks "golang.org/x/net/proxy"

	"github.com/symphony/symphony/internal/proc/sandbox/host"
)

// dialFunc connects to a name and port, at one of the addresses that check accepts.
type dialFunc func(ctx context.Context, address string, check func(netip.Addr) error) (net.Conn, error)

// dialChecked checks each address as it is about to connect, so a name cannot change in between.
func dialChecked(ctx context.Context, address string, check func(netip.Addr) error) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second, Control: func(_, resolved string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return check(to.Addr())
	}}
	return dialer.DialContext(ctx, "tcp", address)
}

func anyAddress(netip.Addr) error { return nil }

// dialDirect connects to target, unless its name leads to an address that the rules do not allow.
func (p *Proxy) dialDirect(ctx context.Context, target host.Host) (net.Conn, error) {
	return p.dial(ctx, target.String(), func(ip netip.Addr) error {
		if !p.rules.mayLeadTo(target, ip) {
			return refuse(target)
		}
		return nil
	})
}

// upstream returns the user's own proxy for an address, or nil.
func (p *Proxy) upstream(address *url.URL) *url.URL {
	if p.rules.Upstream == nil {
		return nil
	}
	via, _ := p.rules.Upstream(address) // Only a CGI program gets an error.
	return via
}

// connect opens a connection to an allowed host, through the user's own proxy if there is one.
func (p *Proxy) connect(ctx context.Context, target host.Host) (net.Conn, error) {
	if !p.rules.Allows(target) {
		return nil, refuse(target)
	}
	via := p.upstream(&url.URL{Scheme: Prefix{TLS: target.Port != 80}.scheme(), Host: target.String()})
	if via == nil {
		return p.dialDirect(ctx, target)
	}
	if !p.rules.mayPassOn(target) {
		return nil, refuse(target)
	}
	if strings.HasPrefix(via.Scheme, "socks") {
		dialer, err := socks.FromURL(via, socks.Direct)
		if err != nil {
			return nil, err
		}
		return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", target.String())
	}
	at, _ := host.OfURL(via.Scheme + "://" + via.Host)
	conn, err := p.dial(ctx, at.String(), anyAddress)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	tunnel, err := p.askForTunnel(conn, via, target)
	if err != nil {
		conn.Close()
	}
	return tunnel, err
}

func (p *Proxy) askForTunnel(conn net.Conn, via *url.URL, target host.Host) (net.Conn, error) {
	if via.Scheme == "https" {
		config := p.tlsConfig()
		config.ServerName = via.Hostname()
		conn = tls.Client(conn, config)
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target.String()}, Host: target.String(), Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", Basic(via.User.Username(), password))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	buffer := bufio.NewReader(conn)
	response, err := http.ReadResponse(buffer, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the proxy at %s answered %s", via.Host, response.Status)
	}
	return withUnread(conn, buffer), nil
}

func (p *Proxy) tlsConfig() *tls.Config {
	if p.rules.Roots == nil {
		return &tls.Config{}
	}
	return &tls.Config{RootCAs: p.rules.Roots()}
}

// Basic returns the value of an Authorization header for a user and a password.
func Basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}
