package acp_test

import (
	"os"
	"testing"

	"github.com/symphony/symphony/internal/proc"
)

func TestMain(m *testing.M) {
	proc.Supervise()
	os.Exit(m.Run())
}
