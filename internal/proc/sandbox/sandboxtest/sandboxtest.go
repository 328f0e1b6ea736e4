// Package sandboxtest runs Symphony on other kinds of machine than this one. The
// kernel really refuses what such a machine lacks, so Symphony finds that out as it would there.
package sandboxtest

import (
	"testing"

	"github.com/symphony/symphony/internal/proc/tooltest"
)

// Variable names the machine on which a test binary's symphony starts. Its value is a
// list of the words below, with commas between them. [Enter] reads it.
const Variable = "SANDBOXTEST_MACHINE"

// What a machine may differ in.
const (
	// Root and User run Symphony with every capability and with none. Both own the test's files.
	Root = "root"
	User = "user"
	// NoNamespaces is Ubuntu 24.04. With NoBorrowing too, it is a Docker container.
	NoNamespaces = "no-namespaces"
	NoBorrowing  = "no-pidfd-getfd"
	// NoLandlock is a kernel before 5.19. With NoMountAttributes too, it is one before 5.12.
	NoLandlock        = "no-landlock"
	NoMountAttributes = "no-mount-setattr"
)

// Machine is one kind of machine.
type Machine struct {
	// Tier is the one that Symphony should choose there.
	Tier string
	// Setting is the NAME=value that selects it.
	Setting string
}

// EachTier runs a subtest on each kind of machine that can confine, as root and as an ordinary user.
func EachTier(t *testing.T, test func(*testing.T, Machine)) {
	tooltest.Need(t, "landlock", "mounts")
	for _, kind := range []struct{ name, lacks, tier string }{
		{"recent", "", "namespaces"},
		{"old-kernel", NoLandlock, "namespaces"},
		{"no-namespaces", NoNamespaces, "landlock"},
		{"container", NoNamespaces + "," + NoBorrowing, "landlock"},
	} {
		for _, who := range []string{Root, User} {
			t.Run(kind.name+"-"+who, func(t *testing.T) { test(t, Machine{kind.tier, Variable + "=" + who + "," + kind.lacks}) })
		}
	}
}
