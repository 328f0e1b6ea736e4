package sandbox

import (
	"errors"
	"maps"
	"net"
	"net/netip"
	"runtime"
	"slices"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/host"
	"github.com/symphony/symphony/internal/proc/sandbox/srt"
)

// sandboxRuntime leaves the work to Anthropic's sandbox-runtime. It is the one tier of
// macOS, and of Linux before 5.12. Elsewhere the others do more, so it is used only when it is asked for.
type sandboxRuntime struct{ sandbox *Sandbox }

const onMac = runtime.GOOS == "darwin"

// macFolders hold the programs and settings of macOS, beside those in systemFolders.
const macFolders = `/System /Library /Applications /private/var/select /private/var/run/resolv.conf
	/private/var/db/dyld /private/var/db/mds /private/var/db/timezone /private/var/db/xcode_select_link`

func (r sandboxRuntime) traits() traits {
	t := traits{name: "sandbox-runtime", confinesNetwork: !onMac}
	if !onMac {
		t.leavesOpen = []string{"sockets that appear in an allowed folder while a command runs", "virtual machine sockets"}
		return t
	}
	t.leavesOpen = []string{
		"every server on this machine's loopback, the proxies of other commands included", "fixed ports, which can clash and can accept other machines",
		"sockets in folders that commands may write to", "the keychain and certificate services, which can reach the network",
		"your preferences, the list of your processes, and whether a folder exists",
	}
	if _, open := r.sandbox.settings.Sandbox.Network.Hosts(); open {
		t.leavesOpen = append([]string{"the network, as your settings ask, and with it every unix socket"}, t.leavesOpen...)
	}
	return t
}

func (sandboxRuntime) prepareNetwork(p *policy) error {
	if len(p.Reach.View.Overlays) > 0 {
		return errors.New("sandbox-runtime has no overlays")
	}
	return p.serveOnMachine()
}

func (r sandboxRuntime) enclose(p *policy) (proc.Enclosure, error) {
	installed, err := srt.Find(r.sandbox.folders.Home, r.sandbox.environ)
	if err == nil {
		err = p.useStandInHome()
	}
	if err != nil {
		return proc.Enclosure{}, err
	}
	allowed := p.files.forRuntime()
	allowed.Hide, allowed.OpenNetwork = append(allowed.Hide, p.foreignSockets()...), p.network.rules.Open
	if onMac {
		allowed.Read = append(allowed.Read, fields(macFolders)...)
	} else if !allowed.OpenNetwork {
		allowed.Serve = p.network.onOwnLoopback()
	}
	c, release, err := installed.Enclose(p.Command, allowed)
	if err != nil {
		return proc.Enclosure{}, err
	}
	p.onClose(release)
	return proc.Enclosure{Command: c}, nil
}

// forRuntime returns the rules in a form that the runtime enforces alike on both systems.
func (f files) forRuntime() srt.Policy {
	p := srt.Policy{Write: f.with(writable), Sockets: f.sockets}
	allowed := slices.Concat(f.with(readable), p.Write, f.sockets)
	// Nothing can be allowed again within what is hidden, so such a folder is left out of what is allowed instead.
	var holders []string
	for _, path := range f.with(denied) {
		if slices.ContainsFunc(allowed, func(inner string) bool { return within(inner, path) }) {
			holders = append(holders, path)
		} else {
			p.Hide = append(p.Hide, path)
		}
	}
	paths := slices.DeleteFunc(slices.Collect(maps.Keys(f.links)), func(link string) bool { return f.at(link) != denied })
	for _, path := range f.with(readable) {
		paths = append(paths, cover(path, holders)...)
	}
	// To allow a link allows all that it leads to.
	p.Read = slices.DeleteFunc(paths, func(path string) bool {
		target, ok := f.follow(path, map[string]string{})
		return !ok || f.at(target) == denied || target != path && slices.ContainsFunc(f.with(denied), func(inner string) bool { return within(inner, target) })
	})
	return p
}

// onOwnLoopback returns what to serve in a command's own network: the proxy, and the allowed ports of this machine.
func (n network) onOwnLoopback() map[netip.AddrPort]func(net.Listener) {
	proxy := netip.MustParseAddrPort(n.proxyAddress)
	serve := map[netip.AddrPort]func(net.Listener){}
	for _, h := range n.direct {
		if h.Name == host.Localhost {
			forward := func(l net.Listener) { n.proxy.Forward(l, h) }
			serve[netip.AddrPortFrom(proxy.Addr(), h.Port)], serve[netip.AddrPortFrom(netip.IPv6Loopback(), h.Port)] = forward, forward
		}
	}
	serve[proxy] = n.proxy.Serve
	return serve
}
