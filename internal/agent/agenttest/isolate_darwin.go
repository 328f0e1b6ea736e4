package agenttest

import "testing"

// Isolated needs Linux. Here it skips the test, or fails it under CI.
func Isolated(t *testing.T) bool {
	t.Helper()
	unavailable(t, "agent programs are tested in a network namespace, which needs Linux")
	return false
}

func inNamespace() bool { return false }
