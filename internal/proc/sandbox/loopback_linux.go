package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/host"
)

// What Symphony serves in a command's own network.
var (
	proxyInside    = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), firstProxyPort)
	resolverInside = netip.MustParseAddrPort("127.83.0.1:53")
)

// maxForwards is far more than settings usually name, and few enough that all their descriptors fit in a
// socket's buffer.
const maxForwards = 200

// loopback is the plan of a command's own network. Each host that it may reach
// directly has an address there, from which connections are forwarded.
type loopback struct {
	forwards []forward
	// names has the host name that each made-up address stands for. It is nil if the command has no network of its own.
	names map[netip.Addr]string
}

type forward struct {
	from netip.AddrPort
	to   host.Host
	// listener is set once the command runs.
	listener net.Listener
}

func planLoopback(direct host.List) loopback {
	l := loopback{names: map[netip.Addr]string{}}
	addresses := map[string][]netip.Addr{host.Localhost: {proxyInside.Addr(), netip.IPv6Loopback()}}
	last := resolverInside.Addr()
	for _, h := range direct {
		if ip, ok := h.IP(); ok {
			addresses[h.Name] = []netip.Addr{ip}
		} else if addresses[h.Name] == nil {
			last = last.Next()
			addresses[h.Name], l.names[last] = []netip.Addr{last}, h.Name
		}
		for _, ip := range addresses[h.Name] {
			l.forwards = append(l.forwards, forward{from: netip.AddrPortFrom(ip, h.Port), to: h})
		}
	}
	l.forwards = l.forwards[:min(len(l.forwards), maxForwards)]
	return l
}

// endpoints returns the proxy's, the resolver's, and then those of the forwards.
func (l loopback) endpoints() []proc.Endpoint {
	if l.names == nil {
		return nil
	}
	at := func(address netip.AddrPort) proc.Endpoint {
		return proc.Endpoint{IP: address.Addr().AsSlice(), Port: address.Port(), UDP: address == resolverInside}
	}
	endpoints := []proc.Endpoint{at(proxyInside), at(resolverInside)}
	for _, f := range l.forwards {
		endpoints = append(endpoints, at(f.from))
	}
	return endpoints
}

// replaceResolver gives the command a hosts file with the made-up addresses, and the machine's own names for its loopback.
func (l loopback) replaceResolver(p *policy) error {
	var hosts strings.Builder
	for _, ip := range slices.SortedFunc(maps.Keys(l.names), netip.Addr.Compare) {
		fmt.Fprintln(&hosts, ip, l.names[ip])
	}
	hostname, _ := os.Hostname()
	fmt.Fprintln(&hosts, "127.0.0.1 localhost", hostname)
	machines, _ := os.ReadFile("/etc/hosts")
	for line := range strings.Lines(string(machines)) {
		if strings.HasPrefix(line, "127.") || strings.HasPrefix(line, "::1") {
			hosts.WriteString(line)
		}
	}
	dir, err := p.shared("etc-", hosts.String(), func(dir string) error {
		return cmp.Or(
			os.WriteFile(filepath.Join(dir, "hosts"), []byte(hosts.String()), 0o644),
			os.WriteFile(filepath.Join(dir, "resolv.conf"), fmt.Appendln(nil, "nameserver", resolverInside.Addr()), 0o644),
		)
	})
	p.files.replaced["/etc/hosts"], p.files.replaced["/etc/resolv.conf"] = filepath.Join(dir, "hosts"), filepath.Join(dir, "resolv.conf")
	return err
}

// serve takes over the sockets that the command opened for the endpoints.
func (l loopback) serve(p *policy, sockets []*os.File) {
	for i, socket := range sockets {
		if socket == nil {
			continue
		}
		// A socket that cannot be taken over is closed, so the command's connections to it are refused.
		if i == 1 {
			if conn, err := net.FilePacketConn(socket); err == nil {
				p.onClose(func() { conn.Close() })
				go refuseLookups(p, conn)
			}
		} else if listener, err := net.FileListener(socket); err == nil && i == 0 {
			p.network.proxy.Serve(listener)
		} else if err == nil {
			l.forwards[i-2].listener = listener
			p.network.proxy.Forward(listener, l.forwards[i-2].to)
		}
		socket.Close()
	}
}

// freePort ends the forwards whose port the command's own server is about to bind.
func (l loopback) freePort(server netip.AddrPort) {
	isLocalhost := host.New(server.Addr().String(), 0).Name == host.Localhost
	for _, f := range l.forwards {
		clashes := server.Addr().IsUnspecified() || server.Addr() == f.from.Addr() || isLocalhost && f.to.Name == host.Localhost
		if clashes && server.Port() == f.from.Port() && f.listener != nil {
			f.listener.Close()
		}
	}
}

// refuseLookups answers every DNS query with "no such name". That is how Symphony learns which host a
// program wanted, if the program ignores the proxy.
func refuseLookups(p *policy, conn net.PacketConn) {
	packet := make([]byte, 1500)
	for {
		n, client, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		var m dnsmessage.Message
		if m.Unpack(packet[:n]) != nil || len(m.Questions) != 1 {
			continue
		}
		if h, err := host.Parse(m.Questions[0].Name.String()); err == nil && m.Questions[0].Type == dnsmessage.TypeA {
			p.refuse(proc.AccessNetwork, h.String())
		}
		m.Response, m.RecursionAvailable, m.RCode = true, true, dnsmessage.RCodeNameError
		if answer, err := m.Pack(); err == nil {
			_, _ = conn.WriteTo(answer, client) // A client that has gone needs none.
		}
	}
}
