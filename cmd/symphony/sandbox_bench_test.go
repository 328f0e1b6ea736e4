package main

import (
	"slices"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// BenchmarkCommandStart runs `true` in a gate's workspace, confined and unconfined by
// turns. It reports the difference of the medians, and their ratio.
func BenchmarkCommandStart(b *testing.B) {
	tooltest.Need(b, "landlock", "mounts")
	for _, tier := range []string{"namespaces", "landlock"} {
		b.Run(tier, func(b *testing.B) {
			repo := gittest.New(b)
			repo.Write("file", "text")
			base := repo.Commit("")
			environ := []string{"HOME=" + b.TempDir(), "PATH=" + pathWithoutAgents(b), "SYMPHONY_SANDBOX=" + tier}
			loaded, err := app.Project{Dir: repo.Dir, Environ: environ}.Load(b.Context())
			if err != nil {
				b.Fatal(err)
			}
			defer loaded.Close()
			r, err := loaded.Engine().DryRun(b.Context(), base, nil)
			if err != nil {
				b.Fatal(err)
			}
			defer r.Close()
			if err := r.Prepare(b.Context(), nil); err != nil {
				b.Fatal(err)
			}
			confined, free := r.Place(), r.Place()
			free.Sandbox = nil
			timeIn := func(place proc.Place) time.Duration {
				began := time.Now()
				if exit, err := proc.Run(b.Context(), proc.Command{Place: place, Args: []string{"true"}}); err != nil || !exit.OK() {
					b.Fatal(exit, err)
				}
				return time.Since(began)
			}
			var with, without []time.Duration
			for b.Loop() {
				with, without = append(with, timeIn(confined)), append(without, timeIn(free))
			}
			slices.Sort(with)
			slices.Sort(without)
			middle := len(with) / 2
			b.ReportMetric((with[middle]-without[middle]).Seconds()*1000, "added-ms")
			b.ReportMetric(with[middle].Seconds()/without[middle].Seconds(), "confined/unconfined")
		})
	}
}
