package check

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// coverageTotals match the lines on which coverage tools print their totals, the most reliable first. A
// workspace runner may put a label before each line.
var coverageTotals = []func() *regexp.Regexp{
	lazyPattern(`\btotal:\s+\(statements\)\s+([\d.]+)%` + // go tool cover
		`|(?i:\ball files)\s*\|\s*([\d.]+)\s*\|` + // istanbul, c8, jest, vitest, node --test
		`|\bTOTAL(?:\s+\d+){2,4}\s+([\d.]+)%`), // coverage.py, pytest-cov
	lazyPattern(`\bStatements\s*:\s*([\d.]+)%`),
	lazyPattern(`\bcoverage: ([\d.]+)% of statements`),
}

// Coverage returns the percentage that a gate's output reports. If there are several, such as one for each
// package, it returns their unweighted mean.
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
