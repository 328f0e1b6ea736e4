package sandbox

import (
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/proc/tooltest"
)

// Each tier is given only what an older kernel would offer it. Before version 9, Landlock does not cover sockets.
func TestTiersHoldWithEachVersionOfLandlock(t *testing.T) {
	tooltest.Need(t, "landlock", "mounts")
	s := newSandbox(t)
	for version := abiRefer; version <= landlockABI(); version++ {
		for _, tier := range []tier{namespaces{abi: version, user: true}, landlock{abi: version, guarded: true}} {
			if err := s.probe(tier); err != nil {
				t.Errorf("%T%+v: %v", tier, tier, err)
			}
		}
	}
}

// boastful claims to close the network, and has no guard to do it with.
type boastful struct{ landlock }

func (boastful) traits() traits { return traits{confinesNetwork: true} }

func TestTheProbeFailsATierThatDoesNotHold(t *testing.T) {
	tooltest.Need(t, "landlock")
	s := newSandbox(t)
	for want, tier := range map[string]tier{"could read a file": wrapper{`exec "$@"`, s}, "could connect to a server": boastful{landlock{abi: landlockABI()}}} {
		if err := s.probe(tier); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%T: %v, want %q", tier, err, want)
		}
	}
}
