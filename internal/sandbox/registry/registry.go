// Package registry reads the configuration of the user's toolchains. It tells the proxy which
// registries they use and with what credentials, and gives commands the configuration without the credentials.
package registry

import (
	"slices"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/sandbox/proxy"
)

// Settings is what the user's configuration says about registries.
type Settings struct {
	environ        []string
	rules          proxy.Rules
	files, secrets []string
}

// Find reads the user's configuration, and that of their checkout. It skips what it cannot read.
func Find(environ []string, checkout string) *Settings {
	s := &Settings{environ: environ}
	s.findDefaults()
	return s
}

// Rules returns the registries' hosts and credentials, and the user's own proxy.
func (s *Settings) Rules() proxy.Rules {
	rules := s.rules
	rules.Hosts = slices.Clone(rules.Hosts)
	return rules
}

// Files returns the user's files that hold credentials.
func (s *Settings) Files() []string { return slices.Clone(s.files) }

// Secrets returns the values of the credentials.
func (s *Settings) Secrets() []string { return slices.Clone(s.secrets) }

// Apply returns a copy of place whose commands use the proxy at proxyAddress, if that is not empty.
func (s *Settings) Apply(place proc.Place, dir, proxyAddress string) (proc.Place, error) {
	if proxyAddress == "" {
		return place, nil
	}
	address, local := "http://"+proxyAddress, "localhost,127.0.0.1,::1"
	return place.With("HTTP_PROXY="+address, "HTTPS_PROXY="+address, "http_proxy="+address, "https_proxy="+address,
		"NO_PROXY="+local, "no_proxy="+local, "NODE_USE_ENV_PROXY=1"), nil
}
