package testlist_test

import (
	"fmt"
	"math/rand"
	"slices"
	"testing"
	"testing/quick"

	"github.com/symphony/symphony/internal/engine/gate/testlist"
)

type tests = []testlist.Test

func TestMissing(t *testing.T) {
	for name, c := range map[string]struct {
		before, after tests
		removed       []string
		want          tests
	}{
		"dropped":                   {before: tests{"a > x", "a > y"}, after: tests{"a > y"}, want: tests{"a > x"}},
		"deleted":                   {before: tests{"a > x"}, removed: []string{"def x():"}, want: tests{"a > x"}},
		"one of two with a name":    {before: tests{"a > x", "a > x [#2]"}, after: tests{"a > x"}, want: tests{"a > x [#2]"}},
		"moved":                     {before: tests{"a > x", "a > x [#2]"}, after: tests{"a > x", "b > group > x"}},
		"two moved into one":        {before: tests{"a > x", "b > x"}, after: tests{"c > x"}, want: tests{"b > x"}},
		"its name was elsewhere":    {before: tests{"a > x", "b > x"}, after: tests{"b > x"}, want: tests{"a > x"}},
		"renamed":                   {before: tests{"a > x"}, after: tests{"a > y"}, removed: []string{"def x():"}},
		"renamed with its subtests": {before: tests{"a > X", "a > X > row"}, after: tests{"a > Y", "a > Y > row"}, removed: []string{"func X() {"}},
		"two renamed into one":      {before: tests{"a > x", "a > y"}, after: tests{"a > z"}, removed: []string{"x y"}, want: tests{"a > y"}},
		"dropped beside a new one":  {before: tests{"a > x"}, after: tests{"a > y"}, removed: []string{"return 1"}, want: tests{"a > x"}},
		"deleted, and new far away": {before: tests{"a > x"}, after: tests{"b > y"}, removed: []string{"def x():"}, want: tests{"a > x"}},
		"a move is not a rename":    {before: tests{"a > x", "b > y"}, after: tests{"a > y"}, removed: []string{"x y"}, want: tests{"a > x"}},
	} {
		if got := testlist.Missing(c.before, c.after, c.removed); !slices.Equal(got, c.want) {
			t.Errorf("%s: missing %q, want %q", name, got, c.want)
		}
	}
}

func TestMissingAllowsNoMoreThanWasAdded(t *testing.T) {
	// Each bit of a set stands for one of four names in one of four files.
	list := func(set uint16) (list tests) {
		for i := range 16 {
			if set>>i&1 == 1 {
				list = append(list, testlist.Test(fmt.Sprintf("file%d > test%d", i/4, i%4)))
			}
		}
		return list
	}
	holds := func(before, after uint16, removed uint8) bool {
		lines := []string{fmt.Sprintf("def test%d():", removed%8), fmt.Sprintf("def test%d():", removed/8%8)}
		gone, added := list(before&^after), list(after&^before)
		missing := testlist.Missing(list(before), list(after), lines)
		reversed := list(before)
		slices.Reverse(reversed)
		return !slices.ContainsFunc(missing, func(test testlist.Test) bool { return !slices.Contains(gone, test) }) &&
			len(missing) >= len(gone)-len(added) &&
			slices.Equal(missing, testlist.Missing(reversed, list(after), lines)) &&
			slices.Equal(gone, testlist.Missing(list(before), list(before&after), lines))
	}
	if err := quick.Check(holds, &quick.Config{MaxCount: 1000, Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func TestNamedIn(t *testing.T) {
	for _, c := range []struct {
		test testlist.Test
		line string
		want bool
	}{
		{"shop > TestLimit", "func TestLimit(t *testing.T) {", true},
		{"shop > TestLimit", "func TestLimits(t *testing.T) {", false},
		{"shop > TestLimit > at_most_3#01", `{name: "at most 3"},`, true},
		{"shop > TestLimit > at_most_3", "func TestLimit(t *testing.T) {", false},
		{"test_api.py > test_row[a - b]", "def test_row(row):", true},
		{"shop.CartTest > addsUp()", "void addsUp() {", true},
		{"a.test.js > doesn't throw (ever) [#2]", `it('doesn\'t throw (ever)', () => {`, true},
	} {
		if got := c.test.NamedIn([]string{"", c.line}); got != c.want {
			t.Errorf("%q is named in %q: %t, want %t", c.test, c.line, got, c.want)
		}
	}
}
