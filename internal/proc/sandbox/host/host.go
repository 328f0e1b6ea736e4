// Package host describes the network hosts that a confined command may reach.
package host

import (
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Localhost is the one name for this machine's loopback, however an address spells it.
const Localhost = "localhost"

// Host is a name or an IP address, and a port.
type Host struct {
	// Name is in lower case. If it begins with "*.", it stands for every subdomain.
	Name string
	// Port 0 stands for every port.
	Port uint16
}

// New returns a host with its name in the usual spelling.
func New(name string, port uint16) Host {
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if ip, err := netip.ParseAddr(name); err == nil {
		name = ip.Unmap().String()
	}
	if slices.Contains([]string{"127.0.0.1", "::1", "0.0.0.0", "::"}, name) {
		name = Localhost
	}
	return Host{name, port}
}

// Parse reads text such as example.com, *.example.com, localhost:5432 or [::1]:8080.
func Parse(text string) (Host, error) {
	name, port := text, uint64(0)
	if strings.ContainsAny(text, "/@") {
		return Host{}, errors.New("leave out the scheme, the user and the path")
	}
	if _, err := netip.ParseAddr(text); err != nil && !strings.HasSuffix(text, "]") {
		if i := strings.LastIndexByte(text, ':'); i >= 0 {
			if port, err = strconv.ParseUint(text[i+1:], 10, 16); err != nil || port == 0 {
				return Host{}, errors.New("the port must be a number from 1 to 65535")
			}
			name = text[:i]
		}
	}
	if ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(name, "["), "]")); err == nil && ip.Zone() == "" {
		return New(ip.String(), uint16(port)), nil
	}
	h := New(name, uint16(port))
	if !validName(strings.TrimPrefix(h.Name, "*.")) {
		return Host{}, errors.New("it is neither a host name nor an IP address")
	}
	return h, nil
}

func validName(name string) bool {
	labels := strings.Split(name, ".")
	invalid := func(label string) bool {
		return label == "" || len(label) > 63 || label[0] == '-' || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != ""
	}
	// A name that ends in a number is a mistyped address, such as 10.0.0.256.
	return len(name) <= 253 && !slices.ContainsFunc(labels, invalid) && strings.Trim(labels[len(labels)-1], "0123456789") != ""
}

// IP returns the host's address, if its name is one.
func (h Host) IP() (netip.Addr, bool) {
	ip, err := netip.ParseAddr(h.Name)
	return ip, err == nil
}

// Wildcard reports whether the host stands for the subdomains of a name.
func (h Host) Wildcard() bool { return strings.HasPrefix(h.Name, "*.") }

// Covers reports whether h allows a connection to target.
func (h Host) Covers(target Host) bool {
	return (h.Port == 0 || h.Port == target.Port) && (h.Name == target.Name || h.Wildcard() && strings.HasSuffix(target.Name, h.Name[1:]))
}

// String returns the form that [Parse] reads. With a port, that is also an address to dial.
func (h Host) String() string {
	switch {
	case h.Port == 0:
		return h.Name
	case strings.Contains(h.Name, ":"):
		return "[" + h.Name + "]:" + strconv.Itoa(int(h.Port))
	default:
		return h.Name + ":" + strconv.Itoa(int(h.Port))
	}
}

// List is an allow-list.
type List []Host

// Covers reports whether any host of the list allows a connection to target.
func (l List) Covers(target Host) bool {
	return slices.ContainsFunc(l, func(h Host) bool { return h.Covers(target) })
}

// usualPorts are the ports of addresses that name none.
var usualPorts = map[string]uint16{
	"http": 80, "ws": 80, "https": 443, "wss": 443, "ssh": 22, "git": 9418, "smtp": 25, "smtps": 465, "ldap": 389, "ldaps": 636,
	"postgres": 5432, "postgresql": 5432, "mysql": 3306, "mariadb": 3306, "sqlserver": 1433, "mongodb": 27017,
	"redis": 6379, "rediss": 6379, "amqp": 5672, "amqps": 5671, "nats": 4222, "mqtt": 1883,
}

// OfURL returns the host of an address such as https://example.com/v1 or
// jdbc:postgresql://db/app, with the scheme's usual port if it names none.
func OfURL(address string) (Host, bool) {
	scheme, rest, ok := strings.Cut(address, "://")
	if end := strings.IndexAny(rest, "/?#;"); end >= 0 {
		rest = rest[:end]
	}
	h, err := Parse(rest[strings.LastIndexByte(rest, '@')+1:])
	// A scheme may have several parts, as in sparse+https.
	for part := range strings.FieldsFuncSeq(strings.ToLower(scheme), func(r rune) bool { return r == ':' || r == '+' }) {
		if h.Port == 0 {
			h.Port = usualPorts[part]
		}
	}
	return h, ok && err == nil && !h.Wildcard()
}
