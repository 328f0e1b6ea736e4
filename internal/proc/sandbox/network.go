package sandbox

import (
	"fmt"
	"hash/crc32"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/host"
	"github.com/symphony/symphony/internal/proc/sandbox/proxy"
)

// network says which hosts a command may reach.
type network struct {
	rules proxy.Rules
	// direct are the hosts that also work for programs that know nothing of proxies. Each has a port.
	direct host.List
	proxy  *proxy.Proxy

	// filtered is true if the tier gives the command its toolchains' settings without their credentials.
	filtered bool
	// proxyAddress is where the command finds the proxy, if it has one.
	proxyAddress string
}

func (s *Sandbox) networkOf(c proc.Command) network {
	listed, open := s.settings.Sandbox.Network.Hosts()
	for _, text := range c.Reach.Hosts {
		if h, err := host.Parse(text); err == nil {
			listed = append(listed, h)
		}
	}
	listed = append(listed, s.services(c)...)
	n := network{rules: s.registries.Rules()}
	if upstream := proxy.UpstreamIn(c.Reach.Proxy); upstream != nil {
		n.rules.Upstream = upstream
	}
	for _, h := range n.rules.Hosts {
		if h.Name == host.Localhost { // Clients never send these to a proxy.
			n.addDirect(h)
		}
	}
	for _, credential := range n.rules.Credentials {
		if credential.Host.Name == host.Localhost {
			n.addDirect(credential.Host)
		}
	}
	for _, h := range listed {
		n.addDirect(h)
	}
	n.rules.Open, n.rules.Hosts = open, append(n.rules.Hosts, listed...)
	n.proxy = proxy.New(n.rules, func(h host.Host) {
		if c.Refused != nil {
			c.Refused(proc.Refusal{Access: proc.AccessNetwork, Target: h.String()})
		}
	})
	return n
}

func (n *network) addDirect(h host.Host) {
	ports := []uint16{h.Port}
	switch {
	case h.Wildcard():
		return
	case h.Port == 0 && h.Name == host.Localhost:
		ports = machineListeners().ports()
	case h.Port == 0:
		ports = []uint16{80, 443}
	}
	for _, h.Port = range ports {
		if !slices.Contains(n.direct, h) {
			n.direct = append(n.direct, h)
		}
	}
}

// needsProxy is false if the proxy would neither refuse nor add anything.
func (n *network) needsProxy() bool {
	return !n.rules.Open || len(n.rules.Credentials) > 0 || n.rules.Upstream != nil
}

func (n *network) proxyPort() string {
	return n.proxyAddress[strings.LastIndexByte(n.proxyAddress, ':')+1:]
}

// Proxies listen above the ports that the kernel hands out, where no test's own server is likely to be.
const firstProxyPort, proxyPorts = 61080, 4000

// serveOnMachine starts the proxy on the machine's own loopback. A view keeps its port
// if it can, since some tools build again when a variable has changed.
func (p *policy) serveOnMachine() error {
	if p.network.filtered = true; !p.network.needsProxy() {
		return nil
	}
	usual := firstProxyPort + crc32.ChecksumIEEE([]byte(p.Reach.View.Scratch))%proxyPorts
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", usual))
	if err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return fmt.Errorf("start its proxy: %w", err)
	}
	p.network.proxy.Serve(listener)
	p.network.proxyAddress = listener.Addr().String()
	return nil
}

// listeners has the inodes of the sockets that listen on each TCP port.
type listeners map[uint16][]uint64

func (l listeners) ports() []uint16 { return slices.Sorted(maps.Keys(l)) }
