package git

import (
	"testing"
	"time"
)

// SetSigningDeadline must not be called from a parallel test.
func SetSigningDeadline(t *testing.T, d time.Duration) {
	old := signingDeadline
	signingDeadline = d
	t.Cleanup(func() { signingDeadline = old })
}
