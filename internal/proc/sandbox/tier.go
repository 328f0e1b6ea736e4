package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/pinned"
)

// A tier is one way of enforcing a policy.
type tier interface {
	traits() traits
	// prepareNetwork decides where the command finds the proxy. The policy's files are not known yet.
	prepareNetwork(*policy) error
	enclose(*policy) (proc.Enclosure, error)
}

// traits describe a tier.
type traits struct {
	// name selects the tier in SYMPHONY_SANDBOX.
	name string
	// confinesNetwork is true if the tier refuses outside hosts and sockets, as well as files.
	confinesNetwork bool
	// leavesOpen lists what the tier cannot keep from a command.
	leavesOpen []string
}

// tierVariable makes Symphony use one tier, and no other.
const tierVariable = "SYMPHONY_SANDBOX"

// Describe proves that the sandbox works. It says which tier is in force and what that leaves open.
func (s *Sandbox) Describe() (string, error) {
	t, err := s.tier()
	if err != nil {
		return "", err
	}
	traits := t.traits()
	if _, open := s.settings.Sandbox.Network.Hosts(); open && traits.confinesNetwork {
		traits.leavesOpen = append([]string{"the network, as your settings ask"}, traits.leavesOpen...)
	}
	return traits.name + ", which leaves open " + strings.Join(traits.leavesOpen, "; "), nil
}

// rememberTier returns a function that chooses the tier once. After a failure it tries again, since what was missing may have been installed.
func (s *Sandbox) rememberTier() func() (tier, error) {
	var mu sync.Mutex
	var chosen tier
	return func() (_ tier, err error) {
		mu.Lock()
		defer mu.Unlock()
		if chosen == nil {
			chosen, err = s.chooseTier()
		}
		return chosen, err
	}
}

// chooseTier returns the strongest tier that passes the probe.
func (s *Sandbox) chooseTier() (tier, error) {
	if script := s.settings.Sandbox.Wrap; script != "" {
		return wrapper{script, s}, nil
	}
	only, _ := proc.LookupEnv(tierVariable, s.environ)
	reasons, names := map[string]error{}, []string{}
	tiers := nativeTiers()
	if len(tiers) == 0 || only != "" {
		tiers = append(tiers, sandboxRuntime{s})
	}
	for _, t := range tiers {
		name := t.traits().name
		if names = append(names, name); only != "" && only != name {
			continue
		}
		if reasons[name] = s.probe(t); reasons[name] == nil {
			return t, nil
		}
		if missing, ok := errors.AsType[*pinned.Missing](reasons[name]); ok {
			return nil, fmt.Errorf("%w\nOr, to run agents and gates with all your rights, set `sandbox: false`", missing)
		}
	}
	names = slices.Compact(names)
	if only != "" && !slices.Contains(names, only) {
		return nil, fmt.Errorf("%s is %.60q, and must be one of: %s", tierVariable, only, strings.Join(names, ", "))
	}
	var why strings.Builder
	for _, name := range names {
		if reasons[name] != nil {
			fmt.Fprintf(&why, "\n  %s: %v", name, reasons[name])
		}
	}
	return nil, fmt.Errorf("this machine cannot confine agents and gates:%s\nTo run them with all your rights, set `sandbox: false`. To use a container of your own, set `sandbox: {wrap: …}`", why.String())
}
