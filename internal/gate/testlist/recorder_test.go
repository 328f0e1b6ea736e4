package testlist_test

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/gate/testlist"
)

var numbers = regexp.MustCompile(`[\d.]+`)

// record passes an output through a Recorder, and returns its tests and its log.
func record(t testing.TB, output, root string) ([]testlist.Test, string) {
	t.Helper()
	var log strings.Builder
	r := testlist.NewRecorder(&log, root)
	if _, err := io.WriteString(r, output); err != nil {
		t.Fatal(err)
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	return r.Tests(), log.String()
}
