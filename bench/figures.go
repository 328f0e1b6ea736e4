package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// reading is one round's value of a figure.
type reading struct {
	figure
	value float64
}

type figure struct {
	name, unit string
	goal       goal
}

// goal is a bound from above. The zero goal is none.
type goal struct {
	bound  float64
	strict bool
}

func atMost(bound float64) goal { return goal{bound: bound} }
func under(bound float64) goal  { return goal{bound: bound, strict: true} }

func (g goal) judge(value float64) string {
	relation, verdict := "at most", "MISSED"
	if g.strict {
		relation = "under"
	}
	if value < g.bound || value == g.bound && !g.strict {
		verdict = "met"
	}
	return fmt.Sprintf("goal: %s %g\t%s", relation, g.bound, verdict)
}

func ratio(name string, a, b time.Duration, g goal) reading {
	return reading{figure{name, "×", g}, a.Seconds() / b.Seconds()}
}

func seconds(name string, d time.Duration) reading {
	return reading{figure{name: name, unit: "s"}, d.Seconds()}
}

func milliseconds(name string, d time.Duration, g goal) reading {
	return reading{figure{name, "ms", g}, d.Seconds() * 1e3}
}

func megabytes(name string, bytes uint64, g goal) reading {
	return reading{figure{name, "MB", g}, float64(bytes) / 1e6}
}

// printFigures prints each figure once, and judges it by its median.
func printFigures(w io.Writer, readings []reading) {
	var figures []figure
	values := map[figure][]float64{}
	for _, r := range readings {
		if values[r.figure] == nil {
			figures = append(figures, r.figure)
		}
		values[r.figure] = append(values[r.figure], r.value)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range figures {
		v, digits := values[f], 1
		if f.unit == "×" {
			digits = 3
		}
		fmt.Fprintf(table, "  %s\t%8.*f %s\t%.*f to %.*f\t", f.name, digits, median(v), f.unit, digits, slices.Min(v), digits, slices.Max(v))
		if f.goal != (goal{}) {
			fmt.Fprint(table, f.goal.judge(median(v)))
		}
		fmt.Fprintln(table)
	}
	table.Flush()
}

func median[T float64 | time.Duration](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
