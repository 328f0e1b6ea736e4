package agenttest

import (
	"testing"

	"github.com/symphony/symphony/internal/proc/tooltest"
)

// Isolated needs Linux. Here it skips the test, or fails it under CI.
func Isolated(t *testing.T) bool {
	t.Helper()
	tooltest.Unavailable(t, "agent programs are tested in a network namespace, which needs Linux")
	return false
}

func inNamespace() bool { return false }
