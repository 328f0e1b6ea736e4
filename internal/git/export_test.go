package git

import (
	"testing"
	"time"
)

// SetSigningTimeout must not be called from a parallel test.
func SetSigningTimeout(t *testing.T, d time.Duration) {
	old := signingTimeout
	signingTimeout = d
	t.Cleanup(func() { signingTimeout = old })
}
