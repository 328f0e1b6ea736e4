package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/symphony/symphony/internal/engine"
)

// A total sums what was retrieved for many tasks.
type total struct {
	tasks int
	// bytes is the size of each of the sections.
	bytes [4]int
	// used counts the used interfaces that were listed. elsewhere counts only those from files that the commit
	// left alone. edited counts the edited files that an interface or an excerpt came from.
	used, elsewhere, edited share
}

type share struct{ found, of int }

func (s *share) count(found bool) {
	if s.of++; found {
		s.found++
	}
}

func (s share) String() string {
	return fmt.Sprintf("%d/%d %.0f%%", s.found, s.of, 100*float64(s.found)/float64(max(s.of, 1)))
}

func sections(r engine.Retrieved) []string {
	return []string{r.Packages, r.Interfaces, strings.Join(r.Fixtures, "\n"), r.Memories}
}

func (sum *total) add(t task, r engine.Retrieved) {
	sum.tasks++
	for i, text := range sections(r) {
		sum.bytes[i] += len(text)
	}
	interfaces := "\n" + r.Interfaces
	for _, i := range t.used {
		listed := strings.Contains(interfaces, fmt.Sprintf("\n%s:%d: %s", i.File, i.Line, i.Signature))
		if sum.used.count(listed); !slices.Contains(t.files, i.File) {
			sum.elsewhere.count(listed)
		}
	}
	for _, file := range t.edited {
		sum.edited.count(strings.Contains(interfaces, "\n"+file+":") || strings.Contains(r.Memories, " ("+file+":"))
	}
}

// describe prints a row for each scope. Sizes are the mean bytes for one task.
func describe(w io.Writer, totals []total) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "writes\tcommits\tpackages\tinterfaces\tfixtures\tmemory\tall bytes\tused interfaces\tfrom other files\tedited files")
	for i, sum := range totals {
		fmt.Fprintf(table, "%s\t%d\t", scopes[i].name, sum.tasks)
		all := 0
		for _, n := range sum.bytes {
			all += n
			fmt.Fprintf(table, "%d\t", n/sum.tasks)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\n", all/sum.tasks, sum.used, sum.elsewhere, sum.edited)
	}
	return table.Flush()
}
