package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/check"
)

func TestOnlyFilesThatGainTestsAreTried(t *testing.T) {
	needParsers(t)
	in := input(t, `== cart_test.go
 package cart
 func TestOld(t *testing.T) { run(t) }
+func TestNew(t *testing.T) { run(t) }
== helpers_test.go
+package cart
+func run(t *testing.T) {}
== test_tidied.py
 def test_old():
-    assert old() == True
+    assert old()
== tests/plain.js
+assert.ok(cart());
== tests/setup.js
+globalThis.now = 0;
== legacy/cart.test.ts
+it("works", () => expect(1).toBe(1));
`)
	c := checker(t, "checks: {waive: [{check: test-proof, paths: [legacy], reason: Pins old behaviour}]}")
	found, err := c.Prove(t.Context(), in, []string{"cart.go"}, func(tests, files []string) (check.Trial, error) {
		if got, want := strings.Join(files, " "), tests[0]+" helpers_test.go test_tidied.py tests/setup.js"; got != want {
			t.Errorf("tried %s, want %s", got, want)
		}
		return check.Trial{Pass: true}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	want(t, found, "cart_test.go:3 test-proof", "legacy/cart.test.ts:1 test-proof waived: Pins old behaviour", "tests/plain.js:1 test-proof")
}

func TestManyFilesOfTestsShareFiveTrials(t *testing.T) {
	needParsers(t)
	var sketch strings.Builder
	for i := range 23 {
		fmt.Fprintf(&sketch, "== test_%d.py\n+def test_it(): assert True\n", i)
	}
	trials := 0
	found, err := checker(t, "").Prove(t.Context(), input(t, sketch.String()), []string{"cart.py"}, func(_, _ []string) (check.Trial, error) {
		trials++
		return check.Trial{Pass: true}, nil
	})
	if err != nil || trials != 5 || len(found) != 23 {
		t.Errorf("%d trials found %d files: %v", trials, len(found), err)
	}
}

func TestCoverageIsReadFromTheUsualTools(t *testing.T) {
	for output, want := range map[string]float64{
		"ok  a 0.1s coverage: 50.0% of statements\nok  b 0.1s coverage: 100.0% of statements\n": 75,
		"coverage: 10.0% of statements\ntotal:\t(statements)\t81.3%\n":                          81.3,
		"web:test: \x1b[32mAll files\x1b[0m |   92.5 |  80 |\n":                                 92.5,
		"cart.py 10 1 90%\nTOTAL 200 50 75%\n":                                                  75,
		"Downloading 100%\n":                                                                    0,
	} {
		if got, ok := check.Coverage(output); got != want || ok != (want > 0) {
			t.Errorf("%q gives %v, %v", output, got, ok)
		}
	}
}
