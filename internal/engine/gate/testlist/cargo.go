package testlist

import (
	"regexp"
	"strings"
)

var (
	// cargoBinary matches "Running unittests src/lib.rs (target/debug/deps/shop-1a2b3c4d5e6f7a8b)".
	cargoBinary = regexp.MustCompile(`^Running (?:unittests )?(.+) \(.*/([^/]+)-[0-9a-f]{16}\)$`)
	// cargoDocTest matches "src/lib.rs - add (line 5)". Documentation of a whole crate has no item.
	cargoDocTest = regexp.MustCompile(`^(.+?) - (.*?) ?\(line \d+\)`)
	// nextestResult matches "PASS [   0.004s] (1/3) shop::api tests::limit".
	nextestResult = regexp.MustCompile(`^(?:TRY \d+ )?(?:PASS|FAIL|LEAK) \[ *[\d.]+s\] (?:\([^)]*\) )?(\S+) (\S+)$`)
)

// cargoParser reads the output of `cargo test` and `cargo nextest`, which name their tests without being asked.
type cargoParser struct {
	tally *tally
	// binary names the program whose tests are running.
	binary string
}

func (c *cargoParser) read(text string) {
	body := strings.TrimLeft(text, " ")
	switch {
	case strings.HasPrefix(text, "test "):
		// With --nocapture, what a test prints comes before its "ok". So every test counts unless it is ignored.
		if name, result, ok := strings.Cut(text[len("test "):], " ... "); ok && !strings.HasPrefix(result, "ignored") {
			c.addTest(name)
		}
	case strings.HasPrefix(body, "Doc-tests "):
		c.binary = body
	case strings.HasPrefix(body, "Running "):
		if m := cargoBinary.FindStringSubmatch(body); m != nil {
			c.binary = m[1] + " (" + m[2] + ")"
		}
	case strings.Contains(body, "s] "):
		if m := nextestResult.FindStringSubmatch(body); m != nil {
			c.tally.addUnique(m[1], strings.ReplaceAll(m[2], "::", separator))
		}
	}
}

func (c *cargoParser) addTest(name string) {
	if m := cargoDocTest.FindStringSubmatch(name); m != nil {
		c.tally.add(c.binary, m[1], strings.ReplaceAll(m[2], "::", separator))
	} else if name = strings.TrimSpace(strings.TrimSuffix(name, " - should panic")); !strings.Contains(name, " ") {
		c.tally.add(c.binary, strings.ReplaceAll(name, "::", separator))
	}
}
