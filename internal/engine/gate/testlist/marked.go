package testlist

import (
	"encoding/hex"
	"strings"
)

// The helpers for pytest, jest and vitest print a marked line for each test: a
// marker, and then the test's name. The name is in hexadecimal, so that a gate that
// searches its output for a word such as "error" does not find the word in a name.
const (
	testMarker = "##symphony-test "
	// directoryMarker says where node's runner is about to run tests.
	directoryMarker = "##symphony-directory "
)

// cutMarker returns what a line has before a marker, and the decoded text after the marker.
func cutMarker(line, marker string) (before, text string, ok bool) {
	before, encoded, ok := strings.Cut(line, marker)
	if !ok {
		return "", "", false
	}
	decoded, err := hex.DecodeString(encoded)
	return before, string(decoded), err == nil
}
