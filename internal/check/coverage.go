package check

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// coverageTotals are the lines on which tools sum up, the more telling first.
// A runner of workspaces may put a label before each.
var coverageTotals = []func() *regexp.Regexp{
	lazyPattern(`\btotal:\s+\(statements\)\s+([\d.]+)%` + // go tool cover
		`|(?i:\ball files)\s*\|\s*([\d.]+)\s*\|` + // istanbul, c8, jest, vitest, node --test
		`|\bTOTAL(?:\s+\d+){2,4}\s+([\d.]+)%`), // coverage.py, pytest-cov
	lazyPattern(`\bStatements\s*:\s*([\d.]+)%`),
	lazyPattern(`\bcoverage: ([\d.]+)% of statements`),
}

// Coverage returns the percentage that a gate's output reports. Of several, as
// for each package of a module or a workspace, it returns the plain mean.
func Coverage(output string) (percent float64, ok bool) {
	var lines []string
	for line := range strings.Lines(output) {
		if strings.ContainsAny(line, "%|") {
			lines = append(lines, ansi.Strip(line))
		}
	}
	for _, total := range coverageTotals {
		sum, count := 0.0, 0
		for _, line := range lines {
			if m := total().FindStringSubmatch(line); m != nil {
				if figure, err := strconv.ParseFloat(strings.Join(m[1:], ""), 64); err == nil && figure <= 100 {
					sum, count = sum+figure, count+1
				}
			}
		}
		if count > 0 {
			return sum / float64(count), true
		}
	}
	return 0, false
}
