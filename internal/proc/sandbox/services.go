package sandbox

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/host"
)

// A service is a host that one of the user's variables names.
type service struct {
	host.Host
	// web is true if the address is http or https.
	web bool
}

// services returns the hosts in the variables that the user has given a command, and in their .env files.
//
// A port on this machine counts only while some other program serves it. Otherwise, and if that
// program is the user's development server, the address is meant for the server that a test starts.
func (s *Sandbox) services(c proc.Command) (hosts host.List) {
	toolchains := proc.Allowed(s.environ)
	given := slices.DeleteFunc(slices.Clone(c.Env), func(setting string) bool {
		return !slices.Contains(s.environ, setting) || slices.Contains(toolchains, setting)
	})
	for _, named := range servicesIn(slices.Concat(given, c.Reach.Variables)) {
		if named.Name == host.Localhost {
			sockets := machineListeners()[named.Port]
			if len(sockets) == 0 || named.web && holds(processesIn(s.folders.Checkout), sockets) {
				continue
			}
		}
		hosts = append(hosts, named.Host)
	}
	return hosts
}

var (
	address = regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.:-]*://[^\s,"']+`)
	// hostVariable matches names such as DB_HOST, PGHOST and KAFKA_BROKERS, but not HOST, where a server listens.
	hostVariable = regexp.MustCompile(`^(\w+?)(HOSTS?|HOSTNAME|ADDR|ADDRESS|SERVERS?|BROKERS?|ENDPOINT|URL)$`)
	// defaultPorts are for the variables of clients that need no port.
	defaultPorts = map[string]string{"PG": "5432", "POSTGRES_": "5432", "MYSQL_": "3306", "REDIS_": "6379"}
)

// servicesIn finds addresses such as postgres://db/app, db:5432, and DB_HOST with its DB_PORT.
func servicesIn(variables []string) (found []service) {
	for _, setting := range variables {
		name, value, _ := strings.Cut(setting, "=")
		addresses := address.FindAllString(value, -1)
		for _, text := range addresses {
			if h, ok := host.OfURL(text); ok {
				found = append(found, service{h, strings.HasPrefix(text, "http")})
			}
		}
		parts := hostVariable.FindStringSubmatch(name)
		if parts == nil || len(addresses) > 0 {
			continue
		}
		port, ok := proc.LookupEnv(parts[1]+"PORT", variables)
		if !ok {
			port = defaultPorts[parts[1]]
		}
		for text := range strings.SplitSeq(value, ",") {
			h, err := host.Parse(strings.TrimSpace(text))
			if number, err := strconv.ParseUint(port, 10, 16); err == nil && h.Port == 0 {
				h.Port = uint16(number)
			}
			switch {
			case err != nil || h.Wildcard():
			case h.Port != 0:
				found = append(found, service{Host: h})
			case h.Name != host.Localhost:
				found = append(found, service{host.New(h.Name, 80), true}, service{host.New(h.Name, 443), true})
			}
		}
	}
	return found
}
