package testlist

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// unstable matches what differs between two runs of a test.
var unstable = regexp.MustCompile(`0x[0-9a-fA-F]{6,}` + // a pointer
	`|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}` + // a UUID
	`|\d{4}-\d\d-\d\d[T _]\d\d:\d\d:\d\d[\d.]*(.*m=\+[\d.]+)?|\d{9,}` + // a time or a random seed
	`|(127\.0\.0\.1|localhost|\[::1?\]):\d{5}` + // a free port
	`|(\B|_)(/[\w.@-]+)*/(tmp|var/folders)/[^\s\])'"]*`) // a temporary path

// Limits on the memory that names take, in bytes.
const (
	maxName  = 1000
	maxNames = 64 << 20
	// entrySize is about what a map needs for an entry, besides its text.
	entrySize = 64
)

// tally counts how often each name was reported.
type tally struct {
	counts map[string]int
	size   int
}

func newTally() *tally { return &tally{counts: map[string]int{}} }

// add records a test. Another test may have the same name.
func (t *tally) add(parts ...string) {
	if name := join(parts); t.hasRoom(name) {
		t.counts[name]++
	}
}

// addUnique records a test whose runner never gives two tests the same name, so that a repeat is the same test again.
func (t *tally) addUnique(parts ...string) {
	if name := join(parts); t.counts[name] == 0 && t.hasRoom(name) {
		t.counts[name] = 1
	}
}

func (t *tally) hasRoom(name string) bool {
	t.size += len(name) + entrySize
	return t.size <= maxNames
}

// join returns a new string, so that a name does not keep its whole line in memory.
func join(parts []string) string {
	name := strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
	return strings.Clone(name[:min(len(name), maxName)])
}

// tests returns the sorted tests, without the root directory and all else that differs between runs.
func (t *tally) tests(root string) []Test {
	relative := strings.NewReplacer()
	if root = strings.TrimSuffix(root, "/"); root != "" {
		inGo := strings.ReplaceAll(root, " ", "_")
		relative = strings.NewReplacer(root+"/", "", root, ".", inGo+"/", "", inGo, ".")
	}
	seen := map[string]int{}
	var tests []Test
	for name, count := range t.counts {
		name = strings.ToValidUTF8(relative.Replace(name), "")
		name = strings.Join(strings.Fields(unstable.ReplaceAllString(name, "…")), " ")
		if name == "" {
			continue
		}
		for range count {
			if seen[name]++; seen[name] > 1 {
				tests = append(tests, Test(fmt.Sprintf("%s [#%d]", name, seen[name])))
			} else {
				tests = append(tests, Test(name))
			}
		}
	}
	slices.Sort(tests)
	return slices.Compact(tests)
}
